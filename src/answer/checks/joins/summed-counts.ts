import { entityOf } from '../../../sql/keys.ts';
import { ancestorsOf, isCall, isOperation } from '../../../sql/query/expression.ts';
import { knownFrom, rowsOf } from '../../../sql/query/grain.ts';
import { inlined, namesFor, originOf } from '../../../sql/query/lineage.ts';
import type { Call, Expression } from '../../../sql/query/tree.ts';
import { operandSql, sqlOf } from '../../../sql/query/write-sql.ts';
import { rowsLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { groupBy, numbered, selectRows, tiesOf } from '../probe-sql.ts';
import { nounOf } from '../wording.ts';
import { wordsAfterHowMany } from './counted-rows.ts';

/** Finds a sum of distinct counts, such as each month's customers, where the question asks how many customers there are. */
export async function* summedCounts({ query, question, data }: Subject): AsyncIterable<Finding> {
  for (const sum of query.scopes.flatMap(({ aggregates }) => aggregates)) {
    const count = isCall(sum, 'sum') && takesAllGroups(sum) ? outputBehind(sum.args[0]) : undefined;
    if (!isCall(count, 'count') || !count.isDistinct || isInDivision(sum)) continue;
    const [thing] = count.args;
    const origin = originOf(thing);
    const entity = origin && entityOf(query.schema, origin);
    if (!thing || !entity || wordsAfterHowMany(question).at(-1) !== nounOf(entity)) continue;

    const kept = sum.scope.groups.flatMap((group) => outputBehind(group) ?? []);
    if (kept.length < sum.scope.groups.length || !takesAllRows(count)) continue;
    const known = knownFrom(count.scope, { values: [thing, ...kept] });
    if (count.scope.groups.every(known.has) || !(await data.finds(overlapSql(count, thing, kept)))) continue;
    yield {
      kind: 'summed-counts',
      warning: `This adds up separate counts of ${rowsLabel(entity)}, and some ${rowsLabel(entity)} are in more than one of them.`,
      advice: `${sqlOf(sum)} adds up ${sqlOf(count)} over groups that overlap. Take one COUNT(DISTINCT …) over all their rows.`,
    };
  }
}

/** What a column of a grouped subquery is inside that subquery. */
function outputBehind(value: Expression | undefined): Expression | undefined {
  const column = value && inlined(value);
  return column?.kind === 'column' ? column.field?.output?.expression : undefined;
}

/** Whether a sum reads one subquery and leaves out none of its rows. Otherwise an overlap might lie among those. */
function takesAllGroups({ scope, filter }: Call): boolean {
  const { leaves, conditions } = rowsOf(scope);
  return leaves.length === 1 && conditions.length === 0 && !filter;
}

function takesAllRows({ scope, filter }: Call): boolean {
  return !filter && !scope.having && !scope.limit && !scope.qualify && tiesOf(scope).length === 0;
}

/** A sum of daily counts is rightly divided by the days, or used to weigh an average. */
function isInDivision(sum: Call): boolean {
  return namesFor(sum).some((name) => ancestorsOf(name).some((user) => isOperation(user, '/')));
}

/** Gives a row if one thing is in several of the groups that go into the same sum. */
function overlapSql({ scope }: Call, thing: Expression, kept: Expression[]): string {
  const named = (prefix: string, values: Expression[]) =>
    numbered(
      prefix,
      values.map((value) => operandSql(value)),
    );
  const { names, items } = named('shared', [thing, ...kept]);
  const list = `DISTINCT ${[...items, ...named('group', scope.groups).items].join(', ')}`;
  const repeated = `WHERE ${names[0]} IS NOT NULL ${groupBy(names)} HAVING count(*) > 1`;
  return selectRows(scope, list, [], (rows) => `SELECT 1 FROM (${rows}) AS part ${repeated} LIMIT 1`);
}
