import { searchWords } from '../../../core/words.ts';
import { entityOf, tableWords } from '../../../sql/keys.ts';
import { numberOf, partsOf } from '../../../sql/query/expression.ts';
import { grainOf, knownFrom, rowsOf } from '../../../sql/query/grain.ts';
import { fieldsOf, inlined, namesFor } from '../../../sql/query/lineage.ts';
import { isWithin } from '../../../sql/query/scope.ts';
import type { Call, Expression, Source } from '../../../sql/query/tree.ts';
import type { Table } from '../../../sql/schema.ts';
import type { Subject } from '../check.ts';
import { partitionOf } from '../probe-sql.ts';
import { nounOf, nounPhrase } from '../wording.ts';
import type { Taken } from './repeats.ts';
import { isTransaction, isUnitPrice, valueFields } from './summed-rows.ts';

/**
 * What a count is meant to count: what its name or the question says, or else the rows that its column is from. It is
 * wrong if all of these are repeated. There are none where it counts the joined rows themselves.
 */
export function countedRows(subject: Subject, call: Call): Taken[] {
  const { scope } = call;
  const [value] = call.args.filter((argument) => argument.kind !== 'row' && numberOf(argument) === undefined);
  if (call.name !== 'count' && !addsOnes(value ?? call)) return [];
  const words = countedWords(subject, call);
  const grain = grainOf(scope);
  const isCounted = (table: Table | undefined) => table !== undefined && nounOf(table) === words.at(-1);
  const finest = grain.length === 1 ? grain[0]?.table : undefined;
  if (finest && (isCounted(finest) || tableWords(finest).every((word) => words.includes(word)))) return [];

  const { leaves } = rowsOf(scope);
  const fixed = knownFrom(scope, { values: partitionOf(scope), presumed: new Set() });
  const count = (leaf: Source, more?: Partial<Taken>): Taken => ({ action: 'count', leaves: [leaf], value, ...more });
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
  if (field && !second && isWithin(field.source.scope, scope)) {
    // Counting a column of what is grouped by is a common way to count the rows that are joined to it.
    const grouping = partitionOf(scope).flatMap(fieldsOf);
    const needsSeveral = grouping.some(({ source }) => source === field.source);
    return fixed.hasField(field) ? [] : [count(field.source, { needsSeveral })];
  }

  // Rows of two tables that are paired with each other stand for neither. Pairs within one table are usually meant.
  const tables = leaves.flatMap(({ table }) => table ?? []);
  const isSelfJoin = new Set(tables).size < tables.length;
  const [one, other] = grain.filter((leaf) => !fixed.hasRow(leaf));
  return one && other && !isSelfJoin ? [count(one), count(other)] : [];
}

/** Whether a sum is a count in another form, as `sum(CASE WHEN total > 5 THEN 1 ELSE 0 END)` is. */
function addsOnes(value: Expression): boolean {
  return partsOf(inlined(value)).every((part) => (numberOf(part) ?? 0) <= 1 || part.parent?.kind === 'comparison');
}

const MEANS_COUNT = /^(count|cnt|n|num|number|no|of|total)$/;

/** The stems of the noun phrase for what is counted: from the count's alias, or else from the question. */
function countedWords({ query, question }: Subject, call: Call): string[] {
  const alias = call.scope.outputs.find(({ expression }) => expression === call)?.name ?? '';
  const named = searchWords(alias).filter((word) => !MEANS_COUNT.test(word));
  if (named.length > 0) return named;
  const counts = query.scopes.flatMap(({ aggregates }) => aggregates).filter(({ name }) => name === 'count');
  const isShown = namesFor(call).some((name) => query.root.outputs.some(({ expression }) => expression === name));
  return counts.length === 1 && isShown ? wordsAfterHowMany(question) : [];
}

const HOW_MANY = /\b(?:how many|number of|count(?: of)?(?: the)?(?! the| number))\s+(?=(.*))/gis;

/** The stems of the noun phrase that a question asks to count, if it asks for just one count. */
export function wordsAfterHowMany(question: string): string[] {
  const [first, second] = question.matchAll(HOW_MANY);
  return first && !second ? nounPhrase(first[1] ?? '').words : [];
}

/** "How many tracks did we sell?" counts each sale of a track. */
function countsUnits({ question }: Subject, table: Table): boolean {
  const isProduct = !isTransaction(table.name) && table.columns.some(({ name }) => isUnitPrice(name));
  return isProduct && /\b(sold|sell|bought|buy|purchas|order|ship|units|times|copies|stock)/i.test(question);
}
