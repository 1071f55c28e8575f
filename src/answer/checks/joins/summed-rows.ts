import { searchWords } from '../../../core/words.ts';
import { identityOf, parentsOf } from '../../../sql/keys.ts';
import { isCall, isOperation } from '../../../sql/query/expression.ts';
import { grainOf, knownFrom, rowsOf } from '../../../sql/query/grain.ts';
import { fieldsOf, inlined, inputsOf } from '../../../sql/query/lineage.ts';
import { isWithin } from '../../../sql/query/scope.ts';
import type { Call, Expression, Field, Scope, Source } from '../../../sql/query/tree.ts';
import type { Subject } from '../check.ts';
import { hasAnyWord, mentions, nounOf } from '../wording.ts';
import { groupsOf, type Taken } from './repeats.ts';

/** The rows that supply each amount of a sum or an average. Undefined if it takes no stored amount, as `sum(1)` does. */
export function summedRows(subject: Subject, call: Call): Taken[] | undefined {
  const { scope } = call;
  const action = call.name === 'avg' ? 'avg' : 'sum';
  const amounts = call.args
    .flatMap(termsOf)
    .map((value) => ({ value, leaves: suppliersOf(value).filter((leaf) => isWithin(leaf.scope, scope)) }))
    .filter(({ leaves }) => leaves.length > 0);
  if (amounts.length === 0) return undefined;

  const constant = knownFrom(scope, {});
  const sameInGroup = knownFrom(scope, { values: groupsOf(call) });
  const mayBeRepeated = (value: Expression, leaves: Source[]) =>
    constant.has(value) ||
    (action === 'avg'
      ? leaves.every(sameInGroup.hasRow) || isAskedOfUnits(subject, scope, leaves)
      : isSharedOut(value)) ||
    isPerUnit(subject, scope, value, leaves);
  return amounts.flatMap(({ value, leaves }) => (mayBeRepeated(value, leaves) ? [] : { action, leaves, value }));
}

function suppliersOf(value: Expression): Source[] {
  return [...new Set(valueFields(value).map(({ source }) => source))];
}

/** "The average latitude of all trips" is one over the trips, although the latitude is that of each one's station. */
function isAskedOfUnits({ question }: Subject, scope: Scope, leaves: Source[]): boolean {
  const [unit, another] = grainOf(scope);
  const isUnnamed = ({ table }: Source) => table && !isTransaction(table.name) && !mentions(question, table);
  return unit?.table !== undefined && !another && mentions(question, unit.table) && leaves.every(isUnnamed);
}

/** Whether an amount is divided by a count of other rows, as an order's total is to share it out among its lines. */
function isSharedOut(written: Expression): boolean {
  const value = inlined(written);
  const [amount, divisor] = isOperation(value, '/') ? value.operands : [];
  if (!amount || !divisor || !inputsOf(divisor).some((part) => isCall(part, 'count'))) return false;
  const isOwnCount = suppliersOf(divisor).some((leaf) => leaf.query && suppliersOf(amount).includes(leaf));
  return !isOwnCount;
}

/** The amounts that a value adds or subtracts. Each has to be taken once, whatever the others are. */
function termsOf(written: Expression): Expression[] {
  const value = inlined(written);
  const isAmount = value.type !== 'interval' && value.operands.every(({ type }) => !/date|time|text/.test(type));
  const isBetweenTimes = value.operands.some((operand) =>
    isCall(operand, 'julianday', 'unixepoch', 'extract', 'strftime'),
  );
  return isOperation(value, '+', '-') && isAmount && !isBetweenTimes ? value.operands.flatMap(termsOf) : [written];
}

/** The fields that supply a value. Those that only choose a branch of a CASE supply none. */
export function valueFields(written: Expression): Field[] {
  const value = inlined(written);
  if (value.kind === 'column') return fieldsOf(value);
  if (value.kind === 'comparison') return [];
  const parts =
    value.kind === 'case'
      ? [...value.branches.map(({ result }) => result), value.otherwise ?? []].flat()
      : value.operands;
  return parts.flatMap(valueFields);
}

export const isUnitPrice = hasAnyWord('price cost rate fee msrp');
const isMeasureOfThing =
  hasAnyWord(`length duration runtime hours minutes seconds milliseconds bytes size weight distance
  credits capacity seats points calories`);
const isTotal = hasAnyWord('total amount subtotal');
export const isTransaction =
  hasAnyWord(`order invoice payment sale purchase transaction booking shipment delivery subscription
  bill contract deal opportunity claim project trip ticket`);

/**
 * Whether a value belongs to each unit of a thing, as a film's price does to each copy of it, and the query's rows are
 * those units. An order's total beside each of its lines has the same keys, so only the names can tell them apart.
 */
function isPerUnit({ query, question }: Subject, scope: Scope, term: Expression, leaves: Source[]): boolean {
  const [unit, another] = grainOf(scope);
  const origins = valueFields(term).flatMap(({ source, column }) =>
    source.table && column ? { table: source.table, column } : [],
  );
  const [origin] = origins;
  const table = unit?.table;
  if (!table || another || !origin) return false;
  const names = origins.map(({ column }) => column.name);
  const areThings = leaves.every((leaf) => leaf.table && !isTransaction(leaf.table.name));
  if (!areThings || names.some(isTotal)) return false;

  // A noun that the value or its own table has too says nothing about the units.
  const ownWords = [...names.flatMap(searchWords), nounOf(origin.table)];
  const isNamed = mentions(question, table) && !ownWords.includes(nounOf(table));
  const isChosen = isNamed || rowsOf(scope).leaves[0] === unit;
  if (!names.some(isUnitPrice)) return isChosen && names.some(isMeasureOfThing);
  const parents = parentsOf(query.schema, table);
  // The rows of a link table, such as the actors of a film, are no units of either side.
  const isLink = identityOf(table) === null && parents.length > 1;
  return isChosen || (parents.includes(origin.table) && !isLink);
}
