import type { BoundQuery } from '../../../sql/bind/bind-query.ts';
import { isNamedAsId } from '../../../sql/keys.ts';
import { isCall, isNumeric, numberOf } from '../../../sql/query/expression.ts';
import { isUniqueBeforeLimit } from '../../../sql/query/grain.ts';
import {
  inputsOf,
  isSameValue,
  mayBeNull,
  namesFor,
  orderOf,
  originsOf,
  resolved,
  unwrapped,
} from '../../../sql/query/lineage.ts';
import type { Scope } from '../../../sql/query/tree.ts';
import { after, carry, merged, operandSql, type Replacement, sqlOf } from '../../../sql/query/write-sql.ts';
import type { Cell, QueryResult } from '../../../sql/result.ts';
import { columnLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { counted } from '../effect.ts';
import { selectWhole, tiesOf } from '../probe-sql.ts';
import { numbersIn } from '../wording.ts';

/** Tied rows that look the same as the last one shown are no loss, so a few more are read. */
const ROWS_AHEAD = 20;
const MAX_RANKED = 1000;

const texts = (cells: Cell[] | undefined) => JSON.stringify(cells?.map((cell) => cell?.text));

/** How to read a sorted and limited scope a little past its limit, with its sort keys as its last columns. */
function readingAhead(
  scope: Scope,
  rowsAhead = ROWS_AHEAD,
): { replacements: Replacement[]; count: number; keys: number } | undefined {
  const { limit, clauses, outputs } = scope;
  const order = orderOf(scope);
  if (
    !limit?.count ||
    limit.count > MAX_RANKED ||
    limit.keepsTies ||
    !clauses.limit ||
    !clauses.list ||
    order.length === 0
  )
    return undefined;
  const keys = order.map(({ expression }) => expression);
  const isUnknown =
    keys.flatMap(inputsOf).some((part) => isCall(part, 'random', 'rand')) ||
    keys.some(({ kind }) => kind === 'unknown');
  // Selecting more would change which rows are distinct.
  const changesRows =
    scope.isDistinct &&
    !keys.every((key) => outputs.some(({ expression }) => isSameValue(resolved(key), resolved(expression))));
  if (isUnknown || changesRows || clauses.list.from === clauses.list.to) return undefined;

  const carried = keys.map((key, at) => carry(operandSql(key), `askrows_rank${at}`, key.scope, scope));
  const added = carried.map(({ sql }, at) => `, ${sql} AS askrows_key${at}`).join('');
  const isTakenByStar = keys[0]?.scope !== scope && outputs.some(({ expression }) => expression.impliedSql);
  const replacements: Replacement[] = [
    ...carried.flatMap((one) => one.replacements),
    ...(isTakenByStar ? [] : [[after(clauses.list), added] satisfies Replacement]),
    [clauses.limit, `LIMIT ${limit.count + rowsAhead}${limit.offset ? ` OFFSET ${limit.offset}` : ''}`],
  ];
  return { replacements, count: limit.count, keys: keys.length };
}

/**
 * The same query, changed to give what `cutTie` needs as well, so that it need not be run twice. `restore` cuts its
 * result back to that of the query as it was written.
 */
export function lookAhead(query: BoundQuery): { sql: string; restore(result: QueryResult): QueryResult } | undefined {
  const main = unwrapped(query.root);
  const ahead = readingAhead(main, rowsAheadOf(main));
  const isByStars = (scope: Scope): boolean =>
    scope === unwrapped(scope) ||
    (scope.outputs.every(({ expression }) => expression.impliedSql) &&
      scope.sources.every((source) => source.query && !source.columnList && isByStars(source.query)));
  if (!ahead || !isByStars(query.root) || query.root.kind !== 'select') return undefined;
  const { count, keys } = ahead;
  return {
    sql: query.text(query.all, merged(ahead.replacements)),
    restore: (result) => ({
      ...result,
      columns: result.columns.slice(0, -keys),
      rows: result.rows.slice(0, count).map((row) => row.slice(0, -keys)),
      truncated: result.truncated && result.rows.length < count,
    }),
  };
}

/** An index may give the rows one at a time, and each further one then costs time. All groups are worked out anyway. */
function rowsAheadOf({ isGrouped, limit }: Scope): number {
  return isGrouped ? ROWS_AHEAD : Math.min(limit?.count ?? 1, ROWS_AHEAD);
}

/** Finds a limit that falls among rows which rank the same, or whose first rows have no value to rank by. */
export async function* cutTie(subject: Subject): AsyncIterable<Finding> {
  const { query, result, data } = subject;
  for (const scope of query.scopes) {
    const ahead = readingAhead(scope);
    const isMain = scope === unwrapped(query.root);
    const order = orderOf(scope);
    const keys = order.map(({ expression }) => expression);
    const [first] = order;
    const isTotalOrder = keys.every((key) => key.scope === scope) && isUniqueBeforeLimit(scope, keys, new Set());
    const showsOnlyKeys = scope.outputs.every(({ expression }) =>
      keys.some((key) => isSameValue(resolved(key), resolved(expression))),
    );
    if (
      !ahead ||
      !first ||
      !scope.clauses.limit ||
      tiesOf(scope).length > 0 ||
      (isMain && result.rows.length < ahead.count)
    )
      continue;
    let rows = isMain ? subject.ahead?.rows : undefined;
    if ((isTotalOrder || showsOnlyKeys) && !rows && !(data.isQuick && mayBeNull(first.expression))) continue;
    const rank = (row: Cell[] | undefined) => row?.slice(-ahead.keys);
    const endsInTie = (read: Cell[][]) => texts(rank(read.at(-1))) === texts(rank(read[ahead.count - 1]));
    const isShort =
      rows?.length === ahead.count + rowsAheadOf(scope) && rowsAheadOf(scope) < ROWS_AHEAD && endsInTie(rows);
    const rowsAhead = rows && !(isShort && data.isQuick) ? rowsAheadOf(scope) : ROWS_AHEAD;
    if (!rows || (isShort && data.isQuick))
      rows = (await data.need(selectWhole(scope, ahead.replacements)))?.rows ?? [];

    if (rank(rows[0])?.[0] === null && !first.nulls && rows.length > ahead.count) {
      const [origin] = originsOf(first.expression);
      const name = origin ? columnLabel(origin) : 'value to rank by';
      const blanksLast = `${operandSql(first.expression)} IS NULL, ${query.text(first.whole)}`;
      yield {
        kind: 'blanks-first',
        warning: `Rows with no ${name} are ranked first, ahead of all those that have one.`,
        advice: `NULL values of ${sqlOf(first.expression)} sort first here. Leave them out, or sort them last.`,
        other: { label: 'Rank the blanks last', replacements: [[first.whole, blanksLast]] },
      };
      continue;
    }
    const last = rows[ahead.count - 1];
    const tied = rows.slice(ahead.count).filter((row) => texts(rank(row)) === texts(rank(last)));
    if (tied.every((row) => texts(row) === texts(last))) continue;
    const isAll = tied.length < rowsAhead;
    const place = ahead.count === 1 && !scope.limit?.offset ? 'first place' : 'the last place kept';
    const limit = `LIMIT ${ahead.count + tied.length}${scope.limit?.offset ? ` OFFSET ${scope.limit.offset}` : ''}`;
    yield {
      kind: 'cut-tie',
      warning: `There is a tie for ${place}: ${isAll ? '' : 'at least '}${tied.length} more ${tied.length === 1 ? 'row ranks the same and was' : 'rows rank the same and were'} left out.`,
      other: isAll ? { label: 'Include the tied rows', replacements: [[scope.clauses.limit, limit]] } : undefined,
    };
  }
  yield* numberedTies(subject);
}

/** Finds the top rows by `row_number()`, which parts rows with the same figure by chance. */
function* numberedTies({ query }: Subject): Iterable<Finding> {
  for (const call of query.expressions.filter((part) => isCall(part, 'row_number'))) {
    const [key, second] = call.window?.order ?? [];
    const isCut = namesFor(call).some(
      ({ parent }) => parent?.kind === 'comparison' && /^(=|<=?)$/.test(parent.operator) && numberOf(parent.right[0]),
    );
    if (
      !key ||
      second ||
      !isCut ||
      !isNumeric(key.expression.type) ||
      originsOf(key.expression).some(
        ({ column }) => isNamedAsId(column) && !inputsOf(key.expression).some((part) => isCall(part, 'count')),
      )
    )
      continue;
    yield {
      kind: 'cut-tie',
      warning: 'Some rows that rank the same as those shown were left out by chance.',
      other: {
        label: 'Include the tied rows',
        replacements: [[{ from: call.span.from, to: call.span.from + 1 }, 'RANK']],
        isOnlyProof: true,
      },
    };
  }
}

const ASKS_FOR_ANY = /\b(any|some|sample|samples|examples?|random\w*|a few|preview)\b/i;
const ASKS_FOR_RANK = /(?<!\bat )\b(top|bottom|best|worst|most|least|first|last|recent|\w{3,}est)\b/i;

/** Finds a limit with nothing to say which rows it keeps. */
export async function* unorderedLimit({ query, question, result, data }: Subject): AsyncIterable<Finding> {
  for (const scope of query.scopes) {
    const { limit, clauses, reader } = scope;
    const isMain = scope === unwrapped(query.root);
    const isExistence = reader && 'subquery' in reader && reader.subquery.kind === 'exists';
    if (!limit?.count || !Number.isFinite(limit.count) || !clauses.limit || orderOf(scope).length > 0 || isExistence)
      continue;
    const isAskedFor =
      !ASKS_FOR_RANK.test(question) &&
      (ASKS_FOR_ANY.test(question) || numbersIn(question).some(({ value }) => value === limit.count));
    if (
      isAskedFor ||
      (isMain && result.rows.length < limit.count) ||
      isUniqueBeforeLimit(scope, []) ||
      tiesOf(scope).length > 0
    )
      continue;
    const more = await data.need(
      selectWhole(scope, [[clauses.limit, `LIMIT ${ROWS_AHEAD + 1} OFFSET ${(limit.offset ?? 0) + limit.count - 1}`]]),
    );
    const [last, ...cut] = more?.rows ?? [];
    if (cut.every((row) => texts(row) === texts(last))) continue;
    yield {
      kind: 'unordered-limit',
      warning: `This keeps ${counted(limit.count, undefined)} and leaves out the others, with no order to say which. The choice is by chance.`,
      advice: `${query.text(clauses.limit)} has no ORDER BY, so it keeps arbitrary rows. Sort first, or drop the limit.`,
      other:
        isMain && !ASKS_FOR_RANK.test(question)
          ? { label: 'Show all rows', replacements: [[clauses.limit, '']] }
          : undefined,
    };
  }
}

const HIGHEST = /\b(top|most(?! recent)|highest|largest|biggest|greatest|longest)\b/i;
const LOWEST = /(?<!\bat )\b(bottom|least|fewest|lowest|smallest|shortest|cheapest)\b/i;

/** Finds a "top five" that is sorted from the lowest total or count, and the other way round. */
export function* backwardsRanking({ query, question }: Subject): Iterable<Finding> {
  const [scope, another] = query.scopes.filter(({ limit }) => limit);
  const [key] = scope ? orderOf(scope) : [];
  const wantsHighest = HIGHEST.test(question.replace(/\bat most\b/gi, ''));
  if (!key || another || wantsHighest === LOWEST.test(question) || key.isDescending === wantsHighest) return;
  if (
    !isCall(resolved(key.expression), 'count', 'sum') ||
    /\b(\w{3,}est|first|last|worst)\b/i.test(question.replace(HIGHEST, '').replace(LOWEST, ''))
  )
    return;
  const [asked, given] = wantsHighest ? ['highest', 'lowest'] : ['lowest', 'highest'];
  yield {
    kind: 'backwards-ranking',
    warning: `This keeps the ${given} figures, but the question seems to ask for the ${asked}.`,
    advice: `The ORDER BY puts the ${given} first, and the question seems to ask for the ${asked}.`,
    other: {
      label: `Show the ${asked}`,
      replacements: [[key.whole, `${query.text(key.written)} ${wantsHighest ? 'DESC' : 'ASC'}`]],
    },
  };
}
