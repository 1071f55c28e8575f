import { later, type Period, readWallTime, startOf, type TimeUnit } from '../../../core/calendar.ts';
import { DAY_MS } from '../../../core/time.ts';
import { conjunctsOf, isCall } from '../../../sql/query/expression.ts';
import { equalSides, pathTo, rowsOf } from '../../../sql/query/grain.ts';
import { fieldsOf, inputsOf, type Origin, originOf, originsOf } from '../../../sql/query/lineage.ts';
import { outerJoinOf, scopesIn } from '../../../sql/query/scope.ts';
import { looksLikeTime, timeFormOf, withoutConversions } from '../../../sql/query/times.ts';
import type { Expression, Field, Source } from '../../../sql/query/tree.ts';
import { operandSql, withCtesOf } from '../../../sql/query/write-sql.ts';
import type { Subject } from '../check.ts';
import { fromAndWhere, sourcesIn } from '../joins/sources.ts';
import { storedRange } from './stored-range.ts';

// A query may set its period on a list of dates, and join the data to that list. The list is a stored date table, or a
// spine that the query makes itself with `generate_series` or a recursive CTE.

/** A period that is asked of a stored column. */
export interface Asked extends Period {
  origin: Origin;
  /** A date table's date and key, where the column holds that key and no date. */
  via?: { date: Origin; key: Origin };
  /** The result has a row of zeros for each date without data, even for one that has not come yet. */
  showsEveryDate?: boolean;
}

/** Such a table's name has no other noun, as in `dim_date` and `time_spine`. */
const isCalendar = (name: string) =>
  /^(dim|d|util|all)?(calendar|dates?|days?|time|periods?|months?)*(spine|dim|dimension|table)?$|spine|calendar$/.test(
    name.toLowerCase().replace(/[^a-z]/g, ''),
  );

/** The periods that are asked of the columns which the query matches with a list of dates. */
export async function askedThroughDates(subject: Subject, direct: Asked[]): Promise<Asked[]> {
  const matches = matchesIn(subject);
  return [...(await throughTables(subject, matches, direct)), ...(await throughSpines(subject, matches, direct))];
}

/** A stored column, `origin`, that the query reads as `other` and matches with `own`. */
interface Match {
  own: Expression;
  other: Expression;
  origin: Origin;
}

async function throughTables(subject: Subject, matches: Match[], direct: Asked[]): Promise<Asked[]> {
  const set = [...direct, ...periodsByParts(subject)];
  const asked: Asked[] = [];
  for (const { own, origin, other } of matches) {
    const key = originOf(timeIn(own));
    if (!key || !isCalendar(key.table.name) || origin.table === key.table) continue;
    const showsEveryDate = outerJoinOf(origin.source) !== undefined && !outerJoinOf(key.source);
    // Unless something ends it early, a result with a row for each date runs as far as the date table does.
    const runsToEnd = showsEveryDate && !mayEndEarly(subject, key);
    const whole = { from: Number.NEGATIVE_INFINITY, until: Number.POSITIVE_INFINITY, origin: key };
    const period =
      set.find((one) => one.origin.source === key.source) ?? (runsToEnd && looksLikeTime(own) ? whole : undefined);
    if (!period || isEndedByData(subject, key)) continue;
    const isByDate = key.field === period.origin.field || timeFormOf(other) !== undefined;
    const end = runsToEnd && !Number.isFinite(period.until) ? await storedRange(subject, period.origin) : period;
    const via = isByDate ? undefined : { date: period.origin, key };
    asked.push({ from: period.from, until: (end ?? period).until, origin, via, showsEveryDate });
  }
  return asked;
}

/** Whether the query ends a date table where some data ends, as `day <= (SELECT max(sold) FROM sale)` does. */
function isEndedByData(subject: Subject, { source }: Origin): boolean {
  return conditionsIn(subject).some((condition) => {
    if (condition.kind !== 'comparison' || !/^(<=?|between)$/.test(condition.operator)) return false;
    const isOwn = originsOf(condition.left).some((one) => one.source === source);
    return isOwn && condition.right.flatMap(inputsOf).some((part) => isCall(part, 'max'));
  });
}

/** Whether some condition may keep a date table from running to its end. A start, or a test of weekdays, does not. */
function mayEndEarly(subject: Subject, { source }: Origin): boolean {
  return conditionsIn(subject).some((condition) => {
    const isStart =
      condition.kind === 'comparison' &&
      /^>=?$/.test(condition.operator) &&
      originsOf(condition.left).some((one) => one.source === source);
    const read = originsOf(condition).filter((one) => one.source === source);
    const isJoin = equalSides(condition).filter(([side]) => fieldsOf(side).length > 0).length === 2;
    return !isStart && !isJoin && read.some(({ column }) => !/week(end|day)|holiday|work|business/i.test(column.name));
  });
}

async function throughSpines(subject: Subject, matches: Match[], direct: Asked[]): Promise<Asked[]> {
  const asked: Asked[] = [];
  for (const { own, origin, other } of matches) {
    const [field, second] = fieldsOf(own);
    if (!field || second || !isSpine(field.source)) continue;
    const isTime = timeFormOf(other)?.kind === 'period' || looksLikeTime(other);
    const hasOwnPeriod = direct.some((one) => one.origin.field === origin.field);
    if (!isTime || hasOwnPeriod) continue;
    const period = await spinePeriod(subject, own, field, other);
    if (period) asked.push({ ...period, origin, showsEveryDate: outerJoinOf(origin.source) !== undefined });
  }
  return asked;
}

const timeIn = (side: Expression) => timeFormOf(side)?.of ?? withoutConversions(side);

function conditionsIn({ query }: Subject): Expression[] {
  return [...new Set(query.scopes.flatMap((scope) => rowsOf(scope).conditions.map(({ expression }) => expression)))];
}

/** Each place where a stored column is matched with something: `own = other`, or `other >= own` as a range starts. */
function matchesIn(subject: Subject): Match[] {
  const pairs = conditionsIn(subject).flatMap((condition): [Expression, Expression][] => {
    const [start] = condition.kind === 'comparison' && condition.operator === '>=' ? condition.right : [];
    const isRange =
      start && condition.kind === 'comparison' && conditionsIn(subject).some((one) => endsRange(one, condition.left));
    return isRange ? [[start, condition.left]] : equalSides(condition);
  });
  return pairs.flatMap(([own, other]) => {
    const origin = originOf(timeIn(other));
    return origin ? { own, other, origin } : [];
  });
}

function endsRange(condition: Expression, value: Expression): boolean {
  const isUpperBound =
    condition.kind === 'comparison' && condition.operator === '<' && condition.right.flatMap(fieldsOf).length > 0;
  return isUpperBound && originOf(timeIn(condition.left))?.field === originOf(timeIn(value))?.field;
}

/** A spine makes many rows, and reads no table to do so. */
function isSpine({ call, query }: Source): boolean {
  if (!query) return call !== undefined;
  const readsTable = scopesIn(query).some(({ sources }) => sources.some(({ table }) => table));
  return !readsTable && (query.kind !== 'select' || query.outputs.some(({ expression }) => makesRows(expression)));
}

function makesRows(value: Expression): boolean {
  return inputsOf(value).some((part) => isCall(part, 'unnest', 'generate_series', 'range') || part.kind === 'combined');
}

/** The fewest days from one date of a spine to the next, for each unit that it may step by. */
const STEPS: [number, TimeUnit][] = [
  [365, 'year'],
  [89, 'quarter'],
  [28, 'month'],
  [7, 'week'],
];

/** Asks the database where a spine starts and ends, after the conditions that read nothing else. */
async function spinePeriod(
  subject: Subject,
  own: Expression,
  field: Field,
  other: Expression,
): Promise<Period | undefined> {
  const { scope } = own;
  const [source] = pathTo(field.source, scope);
  if (!source) return undefined;
  const conditions = conjunctsOf(scope.where).filter((one) => sourcesIn(one).every((read) => read === source));
  const value = operandSql(own);
  const ends = await subject.data.want(
    withCtesOf(
      scope,
      `SELECT min(${value}), max(${value}), count(DISTINCT ${value}) ${fromAndWhere([source], conditions)}`,
    ),
  );
  const [low, high, count] = ends?.rows[0]?.map((cell) => cell?.text ?? '') ?? [];
  const [first, last] = [low, high].map((text) => readWallTime(text ?? ''));
  if (!first || !last || Number(count) < 2) return undefined;
  // The last date stands for a step as long as the others.
  const days = (last.time - first.time) / DAY_MS / (Number(count) - 1);
  const unit = timeFormOf(other)?.unit === 'year' ? 'year' : (STEPS.find(([least]) => days >= least)?.[1] ?? 'day');
  // The week or month that is under way is not missing.
  const until = later(last.time, 1, unit);
  return {
    from: first.time,
    until: last.time <= subject.now ? Math.min(until, later(startOf('day', subject.now), 1, 'day')) : until,
  };
}

/** The periods that are set by a date table's own columns, as in `d.year = 2026 AND d.quarter = 4`. */
function periodsByParts(subject: Subject): Asked[] {
  const tests = conditionsIn(subject)
    .flatMap(equalSides)
    .flatMap(([side, constant]) => {
      const origin = originOf(side);
      const number = Number(constant.kind === 'literal' ? constant.value?.replace(/^Q/i, '') : Number.NaN);
      return origin && Number.isInteger(number) && !/fiscal/i.test(origin.column.name) ? { ...origin, number } : [];
    });
  return [...Map.groupBy(tests, ({ source }) => source)].flatMap(([source, own]) => {
    const part = (name: RegExp, low: number, high: number) =>
      own.find(({ column, number }) => name.test(column.name) && low <= number && number <= high)?.number;
    const [year, quarter, month] = [part(/year/i, 1900, 2999), part(/quarter|qtr/i, 1, 4), part(/month/i, 1, 12)];
    const field = source.fields.find(
      ({ type, name }) => type === 'date' || (type !== 'integer' && /date$/i.test(name)),
    );
    if (!year || !field?.column || !source.table) return [];
    const from = Date.UTC(year, month ? month - 1 : quarter ? 3 * quarter - 3 : 0);
    const until = later(from, 1, month ? 'month' : quarter ? 'quarter' : 'year');
    return { from, until, origin: { field, source, table: source.table, column: field.column } };
  });
}
