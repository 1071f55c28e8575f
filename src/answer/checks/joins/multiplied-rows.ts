import { searchWords } from '../../../core/words.ts';
import { entityOf, identityOf, parentsOf, tableWords } from '../../../sql/keys.ts';
import { isCall, isOperation, numberOf, partsOf } from '../../../sql/query/expression.ts';
import { grainOf, knownFrom, rowsOf } from '../../../sql/query/grain.ts';
import { fieldsOf, inlined, namesFor, originOf } from '../../../sql/query/lineage.ts';
import { isWithin } from '../../../sql/query/scope.ts';
import type { Call, Expression, Field, Scope, Source } from '../../../sql/query/tree.ts';
import { carryField, sqlOf } from '../../../sql/query/write-sql.ts';
import type { Table } from '../../../sql/schema.ts';
import { rowLabel, rowsLabel } from '../../labels.ts';
import type { Finding, OtherReading, Subject } from '../check.ts';
import { counted } from '../effect.ts';
import { partitionOf } from '../probe-sql.ts';
import { hasAnyWord, mentions, nounOf, nounPhrase } from '../wording.ts';
import { findRepeats, type Taken } from './repeats.ts';
import { asFilter } from './sources.ts';

const EFFECTS = {
  sum: 'are added to the total more than once',
  avg: 'weigh more than the others in the average',
  count: 'are counted more than once',
};

/** Finds a sum, an average or a count that takes the same row several times, because a join repeats it. */
export async function* multipliedRows(subject: Subject): AsyncIterable<Finding> {
  const seen = new Set<Source>();
  for (const call of subject.query.scopes.flatMap(({ aggregates }) => aggregates)) {
    if (call.isDistinct || !isCall(call, 'sum', 'total', 'avg', 'count')) continue;
    for (const choices of takenBy(subject, call)) {
      const [taken] = choices;
      const [leaf] = taken?.leaves ?? [];
      if (!taken || !leaf || seen.has(leaf)) continue;
      const repeats: ({ count?: number } | undefined)[] = [];
      for (const choice of choices) if (repeats.every(Boolean)) repeats.push(await findRepeats(subject, call, choice));
      if (!repeats.every(Boolean)) continue;

      seen.add(leaf);
      const table = taken.entity ?? leaf.table;
      const count = repeats[0]?.count;
      const which = !table ? 'Some subtotals' : count && count > 1 ? counted(count, table) : `Some ${rowsLabel(table)}`;
      const finer = grainOf(call.scope).findLast((other) => other !== leaf || taken.entity)?.table;
      const cause =
        finer && finer !== table ? `once for each matching ${rowLabel(finer)}` : 'as each has several matches';
      const remedy =
        taken.action === 'count'
          ? 'Use COUNT(DISTINCT its key) to count each once.'
          : 'Drop a join that is not needed, filter with EXISTS or IN, or aggregate each table in a subquery before joining.';
      yield {
        kind: 'multiplied-rows',
        warning: `${which} ${EFFECTS[taken.action]}, ${cause}.`,
        advice: `Rows of ${table?.name ?? leaf.name?.text} are repeated under ${sqlOf(call)}. ${remedy}`,
        other: eachOnce(call, taken),
      };
    }
  }
}

/** For each thing that an aggregate should take once, the rows that must all be repeated for it to be wrong. */
function takenBy(subject: Subject, call: Call): Taken[][] {
  const { scope } = call;
  const [argument] = call.args;
  const terms = argument && call.name !== 'count' ? termsOf(argument) : [];
  const valued = terms.flatMap((term) => {
    const leaves = [...new Set(valueFields(term).map(({ source }) => source))].filter((leaf) =>
      isWithin(leaf.scope, scope),
    );
    return leaves.length > 0 ? { term, leaves } : [];
  });
  if (valued.length === 0) return call.name === 'avg' ? [] : [countedBy(subject, call)];

  const action = call.name === 'avg' ? 'avg' : 'sum';
  const fixed = knownFrom(scope, { values: partitionOf(scope) });
  return valued
    .filter(({ leaves }) => !(action === 'avg' && leaves.every(fixed.hasRow)))
    .filter(({ term, leaves }) => !knownFrom(scope, {}).has(term) && !isPerUnit(subject, scope, term, leaves))
    .map(({ term, leaves }) => [{ action, leaves, value: term }]);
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
function valueFields(written: Expression): Field[] {
  const value = inlined(written);
  if (value.kind === 'column') return fieldsOf(value);
  if (value.kind === 'comparison') return [];
  const parts =
    value.kind === 'case'
      ? [...value.branches.map(({ result }) => result), value.otherwise ?? []].flat()
      : value.operands;
  return parts.flatMap(valueFields);
}

const isUnitPrice = hasAnyWord('price cost rate fee msrp');
const isMeasureOfThing =
  hasAnyWord(`length duration runtime hours minutes seconds milliseconds bytes size weight distance
  credits capacity seats points calories`);
const isTotal = hasAnyWord('total amount subtotal');
const isTransaction = hasAnyWord(`order invoice payment sale purchase transaction booking shipment delivery subscription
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
  if (!table || another || !origin || leaves.some((leaf) => !leaf.table || isTransaction(leaf.table.name)))
    return false;
  const names = origins.map(({ column }) => column.name);
  if (names.some(isTotal)) return false;

  const ownWords = new Set(names.flatMap(searchWords));
  const isNamed = mentions(question, table) && !ownWords.has(nounOf(table)) && nounOf(table) !== nounOf(origin.table);
  const isChosen = isNamed || rowsOf(scope).leaves[0] === unit;
  if (!names.some(isUnitPrice)) return isChosen && names.some(isMeasureOfThing);
  const parents = parentsOf(query.schema, table);
  // The rows of a link table, such as the actors of a film, are no units of either side.
  const isLink = identityOf(table) === null && parents.length > 1;
  return isChosen || (parents.includes(origin.table) && !isLink);
}

/** What a count is meant to count: what its name or the question says, or else the rows that its column is from. */
function countedBy(subject: Subject, call: Call): Taken[] {
  const { scope } = call;
  const { leaves } = rowsOf(scope);
  const [value] = call.args.filter((argument) => argument.kind !== 'row' && numberOf(argument) === undefined);
  if (
    call.name !== 'count' &&
    !partsOf(inlined(value ?? call)).every((part) => (numberOf(part) ?? 0) <= 1 || part.parent?.kind === 'comparison')
  )
    return [];
  const grain = grainOf(scope);
  const words = countedWords(subject, call);
  const isCounted = (table: Table | undefined) => table !== undefined && nounOf(table) === words.at(-1);
  const isGrainNamed =
    grain.length === 1 && grain.some(({ table }) => table && tableWords(table).every((word) => words.includes(word)));
  const count = (leaf: Source, more?: Partial<Taken>): Taken => ({ action: 'count', leaves: [leaf], value, ...more });
  const fixed = knownFrom(scope, { values: partitionOf(scope), presumed: new Set() });
  if (isGrainNamed || grain.some(({ table }) => isCounted(table) && grain.length === 1)) return [];

  const named = leaves.find(({ table }) => isCounted(table));
  if (named?.table) return fixed.hasRow(named) || countsUnits(subject, named.table) ? [] : [count(named)];
  // The things may be counted in a table that only refers to them, as customers are in `orders.customer_id`.
  for (const field of leaves.flatMap(({ fields }) => fields)) {
    const { table } = field.source;
    const entity = table && field.column && entityOf(subject.query.schema, { table, column: field.column });
    if (entity && isCounted(entity) && !fixed.hasField(field) && !countsUnits(subject, entity))
      return [count(field.source, { key: field, entity })];
  }

  const [field, second] = call.name === 'count' && value ? valueFields(value) : [];
  // Counting a column of what is grouped by is a common way to count the rows that are joined to it.
  if (field && !second && isWithin(field.source.scope, scope)) {
    const isGrouped = partitionOf(scope)
      .flatMap(fieldsOf)
      .some(({ source }) => source === field.source);
    return fixed.hasField(field) ? [] : [count(field.source, { needsSeveral: isGrouped })];
  }
  // Rows of two tables that are paired with each other stand for neither. Pairs within one table are usually meant.
  const tables = leaves.flatMap(({ table }) => table ?? []);
  const paired = grain.filter((leaf) => !fixed.hasRow(leaf));
  return paired.length > 1 && new Set(tables).size === tables.length
    ? paired.slice(0, 2).map((leaf) => count(leaf))
    : [];
}

/** The stems of the noun phrase for what is counted: from the count's alias, or else from the question. */
function countedWords({ query, question }: Subject, call: Call): string[] {
  const alias = call.scope.outputs.find(({ expression }) => expression === call)?.name ?? '';
  const named = searchWords(alias).filter((word) => !/^(count|cnt|n|num|number|no|of|total)$/.test(word));
  if (named.length > 0) return named;
  const isOnlyCount =
    query.scopes.flatMap(({ aggregates }) => aggregates).filter(({ name }) => name === 'count').length === 1;
  const isShown = namesFor(call).some((name) => query.root.outputs.some(({ expression }) => expression === name));
  const [first, second] = question.matchAll(
    /\b(?:how many|number of|count(?: of)?(?: the)?(?! the| number))\s+(?=(.*))/gis,
  );
  return isOnlyCount && isShown && first && !second ? nounPhrase(first[1] ?? '').words : [];
}

/** "How many tracks did we sell?" counts each sale of a track. */
function countsUnits({ question }: Subject, table: Table): boolean {
  const isProduct = !isTransaction(table.name) && table.columns.some(({ name }) => isUnitPrice(name));
  return isProduct && /\b(sold|sell|bought|buy|purchas|order|ship|units|times|copies|stock)/i.test(question);
}

function eachOnce(call: Call, { action, leaves, value, key, entity }: Taken): OtherReading | undefined {
  const [leaf] = leaves;
  const table = entity ?? leaf?.table;
  const label = table ? `Count each ${rowLabel(table)} once` : 'Count each row once';
  const identity = key ?? leaf?.fields.find(({ column }) => column && leaf.table && column === identityOf(leaf.table));
  const [argument] = call.args;
  if (action !== 'count' || call.name !== 'count' || !identity || !argument) {
    const replacements = asFilter(call.scope, leaves);
    return replacements && { label, replacements };
  }
  const carried = carryField(identity, call.scope);
  const isKey = !value || originOf(value)?.field === identity;
  const distinct = isKey ? carried.sql : `CASE WHEN (${sqlOf(value)}) IS NOT NULL THEN ${carried.sql} END`;
  return { label, replacements: [...carried.replacements, [argument.outerSpan, `DISTINCT ${distinct}`]] };
}
