import { later, type Period, periodAround, readWallTime, startOf, type WallTime } from '../../core/calendar.ts';
import { DAY_MS } from '../../core/time.ts';
import type { BoundQuery } from '../../sql/bind/bind-query.ts';
import type { Periods, Stretch } from '../../sql/description.ts';
import { grainOf, requiredOf } from '../../sql/query/grain.ts';
import { inputsOf, type Origin, originOf, originsOf, resolved } from '../../sql/query/lineage.ts';
import { type Limited, periodsOf } from '../../sql/query/periods.ts';
import { constantTime, timeFormOf } from '../../sql/query/times.ts';
import type { Expression, Source } from '../../sql/query/tree.ts';
import type { Cell } from '../../sql/result.ts';
import { periodsIn } from '../checks/time/conditions.ts';
import { plainName } from '../labels.ts';

// The period that a result is for, and the periods that its rows stand for.

const UNITS: Periods['unit'][] = ['year', 'quarter', 'month', 'week', 'day'];
/** A period still counts as whole if it ends in this many days without data, as a weekend with two holidays does. */
const QUIET_DAYS = 4;
const WEEKEND_DAYS = 2;
const DATE_TABLE = /\b(spine|calendar|dates?)$/;

export function isPeriodUnit(unit: string | undefined): unit is Periods['unit'] {
  return UNITS.some((one) => one === unit);
}

export function stretchOf({ from, until }: Period, now: WallTime): Stretch | undefined {
  if (!Number.isFinite(from) && !Number.isFinite(until)) return undefined;
  return {
    from: Number.isFinite(from) ? from : undefined,
    until: Number.isFinite(until) ? until : undefined,
    isRunning: from <= now && now < until,
  };
}

/** The periods to which a query limits all its rows, each with the stored date that it limits. */
function requiredPeriods(query: BoundQuery, now: WallTime): (Limited & { origin?: Origin })[] {
  return query.scopes
    .flatMap((scope) => periodsOf(requiredOf(scope), (constant) => constantTime(constant, now)))
    .map((period) => ({ ...period, origin: originOf(period.subject) }));
}

/**
 * The period that a query's figures are for. There is none if the query sets several, or if it limits something else
 * than the rows that it counts, as in "all revenue from the customers who joined in March".
 */
export function periodOfQuery(query: BoundQuery, now: WallTime): Period | undefined {
  const [period] = requiredPeriods(query, now);
  const isSame = ({ from, until }: Period) => from === period?.from && until === period.until;
  if (!period?.origin || !periodsIn({ query, now }).every(isSame)) return undefined;
  return query.scopes.some(({ isGrouped }) => isGrouped) && datesFigures(query, period.origin) ? period : undefined;
}

/** Whether a column is the time of the figures beside it. A list of all days is, and the date of a first order is not. */
export function isTimeOfFigures(query: BoundQuery, column: Expression | undefined, date: Origin | undefined): boolean {
  if (date) return DATE_TABLE.test(plainName(date.table.name)) || datesFigures(query, date);
  return column !== undefined && !inputsOf(column).some((part) => part.kind === 'call' && part.isAggregate);
}

/** Whether a stored date is that of the rows which a query counts or adds up, if it does that at all. */
function datesFigures({ scopes }: BoundQuery, { source }: Origin): boolean {
  const counted = scopes.flatMap((scope) => {
    const read = scope.aggregates.flatMap(originsOf).map((origin) => origin.source);
    return read.length > 0 || !scope.isGrouped ? read : grainOf(scope);
  });
  // The lines of an order have no date of their own, so the order's is theirs.
  const takesDate = (one: Source) =>
    !one.fields.some(({ type, column }) => column && (type === 'date' || type === 'timestamp')) &&
    !(source.scope.reader && 'subquery' in source.scope.reader);
  return counted.every((one) => one.table === source.table || takesDate(one));
}

/** The period to which a query limits a stored date. */
export function periodOfDate(query: BoundQuery, date: Origin | undefined, now: WallTime): Period | undefined {
  return date && requiredPeriods(query, now).find(({ origin }) => origin?.field === date.field);
}

/** The unit of time that each of a column's values stands for, with the date that was cut to it. */
export function periodsOfColumn(
  expression: Expression | undefined,
  name: string,
  cells: Cell[],
): { unit: Periods['unit']; date?: Origin } | undefined {
  const form = expression && timeFormOf(expression);
  if (form?.kind === 'part') return undefined;
  const date = originOf(form?.of ?? expression);
  const named = UNITS.find((unit) => plainName(name).split(' ').includes(unit));
  // A fiscal year is often made by moving a date before it is cut, so its number says nothing of its days.
  const isMoved = form && form.unit !== 'day' && !/^(column|combined)$/.test(resolved(form.of).kind);
  if (/\b(fiscal|fy)\b/.test(plainName(name)) || isMoved) return undefined;
  const unit = isPeriodUnit(form?.unit) ? form.unit : form ? undefined : (named ?? 'day');
  return unit && cells.some(Boolean) && cells.every((cell) => !cell || isStartOf(unit, cell.text))
    ? { unit, date }
    : undefined;
}

function isStartOf(unit: Periods['unit'], text: string): boolean {
  const read = readWallTime(text);
  // `2026-05` may be the number of a week, and `2026` is no month.
  const isExact = read?.unit === unit || read?.unit === 'day' || read?.unit === 'second';
  return isExact && startOf(unit === 'week' ? 'day' : unit, read.time) === read.time;
}

/** The time that rows can be from: within the query's period, and neither after the present nor after the data stops. */
export function coveredBy(
  unit: Periods['unit'],
  { asked, lastDay, now, isForecast }: { asked?: Period; lastDay?: WallTime; now: WallTime; isForecast: boolean },
): Stretch {
  const from = asked && Number.isFinite(asked.from) ? asked.from : undefined;
  // Data that reaches into the future is a plan or a forecast, to which the present means nothing.
  const present = isForecast ? Number.POSITIVE_INFINITY : now;
  const until = Math.min(asked?.until ?? present, present, endOfData(unit, lastDay, now));
  return { from, until: Number.isFinite(until) ? until : undefined, isRunning: until === now };
}

function endOfData(unit: Periods['unit'], lastDay: WallTime | undefined, now: WallTime): WallTime {
  if (lastDay === undefined) return Number.POSITIVE_INFINITY;
  const { until } = periodAround(unit, lastDay);
  const next = later(lastDay, 1, 'day');
  const isCurrent = now - next <= QUIET_DAYS * DAY_MS;
  // A week may lack its weekend, and no other day.
  const isWhole = until - next <= (unit === 'week' ? WEEKEND_DAYS : QUIET_DAYS) * DAY_MS;
  if (isCurrent && (isWhole || now < until)) return Number.POSITIVE_INFINITY;
  return isWhole ? until : next;
}
