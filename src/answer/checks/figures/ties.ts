import { isNamedAsId } from '../../../sql/keys.ts';
import { isCall, isNumeric, numberOf } from '../../../sql/query/expression.ts';
import { isUniqueBeforeLimit, outerFieldsOf } from '../../../sql/query/grain.ts';
import { inputsOf, mayBeNull, namesFor, orderOf, originsOf, unwrapped } from '../../../sql/query/lineage.ts';
import type { Call, Expression, Scope, SortKey } from '../../../sql/query/tree.ts';
import { after, operandSql, type Replacement, sqlOf } from '../../../sql/query/write-sql.ts';
import type { Cell } from '../../../sql/result.ts';
import { columnLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { areSameCells, homeOf, isFilter, resultsDiffer, selectWhole } from '../probe-sql.ts';
import { placeOf, type ReadingAhead, ROWS_AHEAD, readingAhead, rowsAheadOf, withLimit } from './look-ahead.ts';

const BY_CHANCE: Finding = {
  kind: 'cut-tie',
  warning: 'Some rows that rank the same as those shown were left out by chance.',
};

/** Finds a limit that falls among rows which rank the same, or whose first rows have no value to rank by. */
export async function* cutTie(subject: Subject): AsyncIterable<Finding> {
  const { scopes, expressions } = subject.query;
  for (const scope of scopes.filter(({ limit }) => limit)) {
    const isCorrelated = outerFieldsOf(scope).length > 0;
    const finding = await (isCorrelated ? tieInSubquery(subject, scope) : tieAtLimit(subject, scope));
    if (finding) yield finding;
  }
  for (const call of expressions.filter((part) => isCall(part, 'row_number'))) {
    const finding = await tieInNumbering(subject, call);
    if (finding) yield finding;
  }
}

async function tieAtLimit(subject: Subject, scope: Scope): Promise<Finding | undefined> {
  const ahead = readingAhead(scope, ROWS_AHEAD);
  const [first] = orderOf(scope);
  const read = ahead && first && (await readPastLimit(subject, scope, ahead, first));
  if (!ahead || !first || !read) return undefined;
  const { rows, rowsAhead } = read;
  const [top, last] = [rows[0], rows[ahead.count - 1]];
  const cut = rows.slice(ahead.count);
  if (!top || !last || cut.length === 0) return undefined;
  if (ahead.keysOf(top)[0] === null && !first.nulls) return blanksFirst(first);

  const tied = cut.filter((row) => areSameCells(ahead.keysOf(row), ahead.keysOf(last)));
  if (tied.every((row) => areSameCells(row, last))) return undefined;
  const hasAll = tied.length < rowsAhead;
  const place = ahead.count === 1 && !scope.limit?.offset ? 'first place' : 'the last place kept';
  const others =
    tied.length === 1 ? '1 more row ranks the same and was' : `${tied.length} more rows rank the same and were`;
  const replacements = withLimit(scope, ahead.count + tied.length);
  return {
    kind: 'cut-tie',
    warning: `There is a tie for ${place}: ${hasAll ? '' : 'at least '}${others} left out.`,
    other: hasAll && !isSingleValue(scope) ? { label: 'Include the tied rows', replacements } : undefined,
  };
}

/** Whether a scope's row is used as one value, where more rows would be an error or be ignored. */
function isSingleValue(scope: Scope): boolean {
  const { reader } = homeOf(scope);
  return reader !== undefined && 'subquery' in reader && !isFilter(scope);
}

/** A scope's rows up to `rowsAhead` past its limit. Undefined where they would show nothing, or cannot be read. */
async function readPastLimit(
  subject: Subject,
  scope: Scope,
  ahead: ReadingAhead,
  first: SortKey,
): Promise<{ rows: Cell[][]; rowsAhead: number } | undefined> {
  const { query, result, data } = subject;
  const isMain = scope === unwrapped(query.root);
  if (isMain && result.rows.length < ahead.count) return undefined;

  if (isMain && subject.ahead) {
    const { rows } = subject.ahead;
    const rowsAhead = rowsAheadOf(scope);
    const [last, end] = [rows[ahead.count - 1], rows[ahead.count + rowsAhead - 1]];
    const tieGoesOn = last && end && areSameCells(ahead.keysOf(last), ahead.keysOf(end));
    if (!tieGoesOn || rowsAhead === ROWS_AHEAD || !data.isQuick) return { rows, rowsAhead };
  } else {
    const looksForBlanks = data.isQuick && mayBeNull(first.expression);
    if (!mayLoseTiedRows(scope) && !looksForBlanks) return undefined;
  }
  const probed = await data.need(selectWhole(scope, ahead.replacements));
  return probed && { rows: probed.rows, rowsAhead: ROWS_AHEAD };
}

/** No row is lost if keys rule out a tie, or if tied rows look alike because only their sort keys are selected. */
function mayLoseTiedRows(scope: Scope): boolean {
  const keys = orderOf(scope).map(({ expression }) => expression);
  const isTotalOrder = scope.order.length > 0 && isUniqueBeforeLimit(scope, keys, new Set());
  const places = keys.map((key) => placeOf(key, scope));
  return !isTotalOrder && !scope.outputs.every((_, place) => places.includes(place));
}

function blanksFirst({ expression, whole }: SortKey): Finding {
  const [origin] = originsOf(expression);
  const name = origin ? columnLabel(origin) : 'value to rank by';
  const blanksLast = `${operandSql(expression)} IS NULL, ${expression.scope.statement.text(whole)}`;
  return {
    kind: 'blanks-first',
    warning: `Rows with no ${name} are ranked first, ahead of all those that have one.`,
    advice: `NULL values of ${sqlOf(expression)} sort first here. Leave them out, or sort them last.`,
    other: { label: 'Rank the blanks last', replacements: [[whole, blanksLast]] },
  };
}

/** A correlated subquery cannot run by itself, so the whole query is run with its ties broken in both directions. */
async function tieInSubquery(subject: Subject, scope: Scope): Promise<Finding | undefined> {
  const key = onlyFigureIn(scope.order);
  if (!key || scope.limit?.keepsTies || !mayLoseTiedRows(scope)) return undefined;
  const thenBy = (direction: string): Replacement[] => [
    [after(key.whole), scope.outputs.map((_, place) => `, ${place + 1} ${direction}`).join('')],
  ];
  const matters = await resultsDiffer(subject, thenBy('ASC'), thenBy('DESC'));
  return matters ? BY_CHANCE : undefined;
}

/** Finds the top rows by `row_number()`, which parts rows with the same figure by chance. */
async function tieInNumbering(subject: Subject, call: Call): Promise<Finding | undefined> {
  const { query, result, data } = subject;
  const names = namesFor(call);
  const [cut] = names.flatMap((name) => placesKeptBy(name.parent) ?? []);
  if (!cut || !onlyFigureIn(call.window?.order ?? [])) return undefined;
  const replacements: Replacement[] = [[{ from: call.span.from, to: call.span.from + 1 }, 'RANK']];
  // After a tie for first place `rank()` has no second, so there it proves the tie but is no other reading.
  if (cut === 'later') return (await resultsDiffer(subject, [], replacements)) ? BY_CHANCE : undefined;

  // A tie among the rows that are kept changes the places that are shown, but loses nothing.
  const showsPlace = query.root.outputs.some(({ expression }) => names.includes(expression));
  const ranked = showsPlace && data.isQuick ? await data.want(query.text(query.all, replacements)) : undefined;
  if (ranked && !ranked.truncated && ranked.rows.length === result.rows.length) return undefined;
  return { ...BY_CHANCE, other: { label: 'Include the tied rows', replacements, isOnlyProof: true } };
}

/** `place <= 3` and `place = 1` keep the first places, and `place = 2` keeps a later one. */
function placesKeptBy(test: Expression | undefined): 'first' | 'later' | undefined {
  if (test?.kind !== 'comparison' || test.isNegated || !/^(=|<=?)$/.test(test.operator)) return undefined;
  const bound = numberOf(test.right[0]);
  if (!bound) return undefined;
  return test.operator === '=' && bound > 1 ? 'later' : 'first';
}

/** The one key of an order that ranks by an amount or a count. An order by a time or an id only picks a row. */
function onlyFigureIn([key, second]: SortKey[]): SortKey | undefined {
  if (!key || second || !isNumeric(key.expression.type)) return undefined;
  const isCount = inputsOf(key.expression).some((part) => isCall(part, 'count'));
  const isId = originsOf(key.expression).some(({ column }) => isNamedAsId(column));
  return isCount || !isId ? key : undefined;
}
