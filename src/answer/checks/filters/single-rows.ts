import { searchWords } from '../../../core/words.ts';
import { isCall, literalOf } from '../../../sql/query/expression.ts';
import { knownFrom, requiredOf } from '../../../sql/query/grain.ts';
import { fieldsOf, isSameValue, originOf, unwrapped } from '../../../sql/query/lineage.ts';
import type { Expression, Scope } from '../../../sql/query/tree.ts';
import { carry, type Replacement, sqlOf } from '../../../sql/query/write-sql.ts';
import { columnLabel, rowsLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { groupBy, numbered, selectRows } from '../probe-sql.ts';
import { mentions } from '../wording.ts';

// WHERE tests one row at a time. "Customers who never bought tea" and "who bought both tea and milk" are tests of all
// of a customer's rows together. No other reading is offered, because it would need rows that the joins have dropped.

/** "Is not", "not counting" and "no later than" are left out, since they do speak of one row at a time. */
const HAS_NONE =
  /\b(never|without(?! (?:counting|including))|no(?! \w+ than)|(?:do|does|did|ha[sd]|have)(?: not|n['’]t))\b/i;

/** Finds `product <> 'tea'` for "never bought tea", which keeps everyone who has also bought something else. */
export async function* keptByOtherRows(subject: Subject): AsyncIterable<Finding> {
  const [before = '', negation, after = ''] = subject.question.split(HAS_NONE);
  if (!negation) return;
  for (const { condition, tested, origin, isNegated, values } of testsOfSingleRows(subject)) {
    if (!isNegated || !values.some((value) => isNamedIn(after, value))) continue;
    // In "prices of products that do not have a lid", it is the products that are tested, one at a time.
    if (!/never/i.test(negation) && mentions(before, origin.table)) continue;
    const passes = `CASE WHEN ${sqlOf(condition)} THEN 1 WHEN ${sqlOf(tested)} IS NOT NULL THEN 0 END`;
    if (!(await someThingHas(subject, condition, passes, '> 1', [[condition.span, '1 = 1']]))) continue;
    const rows = rowsLabel(origin.table);
    yield {
      kind: 'kept-by-other-rows',
      warning: `Some of these also have ${rows} with the ${columnLabel(origin)} that you ruled out. The query leaves out only those ${rows}.`,
      advice: `${sqlOf(condition)} drops single rows, so whatever also has another row stays in. To find what has no such row, use NOT EXISTS.`,
    };
  }
}

/** Finds `product IN ('tea', 'milk')` for "bought both tea and milk". */
export async function* eitherForBoth(subject: Subject): AsyncIterable<Finding> {
  const [, ...sides] = /\bboth\b(.+?)\band\b(.+)/is.exec(subject.question) ?? [];
  if (sides.length === 0) return;
  for (const { condition, tested, origin, isNegated, values, isToMany } of testsOfSingleRows(subject)) {
    const isPair = values.length === 2 && sides.every((side) => values.some((value) => isNamedIn(side, value)));
    if (isNegated || !isPair) continue;
    // "The prices of both tea and milk" asks for either. Where no join says otherwise, some thing has to have both.
    if (!isToMany && !(await someThingHas(subject, condition, sqlOf(tested), '> 1'))) continue;
    if (!(await someThingHas(subject, condition, sqlOf(tested), '= 1'))) continue;
    yield {
      kind: 'either-for-both',
      warning: `The question says "both", but the query takes either ${columnLabel(origin)}. Some of these have only one of the two.`,
      advice: `${sqlOf(condition)} is met by a row with either value. To find what has both, use INTERSECT, or a subquery for each.`,
    };
  }
}

function isNamedIn(text: string, value: string): boolean {
  const words = searchWords(text);
  return searchWords(value).some((word) => words.includes(word));
}

/** The conditions that compare a stored column with constants, where each thing in the result can have several values of it. */
function testsOfSingleRows({ query }: Subject) {
  const main = unwrapped(query.root);
  const things = thingsIn(main);
  if (things.length === 0) return [];
  const known = knownFrom(main, { values: things, presumed: new Set() });
  const rows = things.flatMap(fieldsOf).map(({ source }) => source);
  const knownFromRows = knownFrom(main, { leaves: rows, presumed: new Set() });
  return requiredOf(main).flatMap((condition) => {
    const test = testIn(condition);
    const origin = originOf(test?.tested);
    if (!test || !origin || known.has(test.tested)) return [];
    return { ...test, condition, origin, isToMany: !knownFromRows.has(test.tested) };
  });
}

/** The values that name what a query lists or counts. A query that works out any other figure has none. */
function thingsIn({ kind, outputs, groups, aggregates, isGrouped, having }: Scope): Expression[] {
  if (kind !== 'select' || having) return [];
  if (!isGrouped) return outputs.map(({ expression }) => expression);
  const [count, another] = aggregates;
  if (!count) return groups;
  return !another && groups.length === 0 && isCall(count, 'count') && count.isDistinct ? count.args : [];
}

/** `a <> 1`, `a IN (1, 2)`, `a = 1 OR a = 2` and the like. */
function testIn(condition: Expression) {
  const parts = condition.kind === 'or' ? condition.operands : [condition];
  const comparisons = parts.filter((part) => part.kind === 'comparison');
  const [first] = comparisons;
  if (!first || comparisons.length < parts.length) return undefined;
  const isPlain = comparisons.every(
    ({ operator, left, right, isNegated }) =>
      /^(=|in|i?like)$/.test(operator) &&
      isNegated === first.isNegated &&
      isSameValue(left, first.left) &&
      right.every(literalOf),
  );
  const values = comparisons.flatMap(({ right }) => right).map((value) => literalOf(value)?.value ?? '');
  return isPlain ? { tested: first.left, isNegated: first.isNegated, values } : undefined;
}

/** Whether some thing's rows have `howMany` different values of `value`, which is written in the scope of `condition`. */
function someThingHas(
  { query, data }: Subject,
  condition: Expression,
  value: string,
  howMany: '= 1' | '> 1',
  changes: Replacement[] = [],
) {
  const main = unwrapped(query.root);
  const things = thingsIn(main).map((thing) => sqlOf(thing));
  const { names, items } = numbered('thing', things);
  const carried = carry(value, 'askrows_tested', condition.scope, main);
  const list = [...items, `${carried.sql} AS askrows_value`].join(', ');
  const grouped = (rows: string) =>
    `SELECT 1 FROM (${rows}) AS askrows_rows ${groupBy(names)} HAVING count(DISTINCT askrows_value) ${howMany} LIMIT 1`;
  return data.finds(selectRows(main, list, [...changes, ...carried.replacements], grouped));
}
