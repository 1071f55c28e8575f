import { later, type Period, periodAround, readWallTime, startOf, type WallTime } from '../../core/calendar.ts';
import { DAY_MS } from '../../core/time.ts';
import type { BoundQuery } from '../../sql/bind/bind-query.ts';
import type { Periods, Stretch } from '../../sql/description.ts';
import { isOperation, textOf } from '../../sql/query/expression.ts';
import { grainOf, requiredOf, rowsOf } from '../../sql/query/grain.ts';
import { inputsOf, isSameValue, type Origin, originOf, originsOf, resolved } from '../../sql/query/lineage.ts';
import { type Limited, periodsOf } from '../../sql/query/periods.ts';
import { outerJoinOf } from '../../sql/query/scope.ts';
import { constantTime, timeFormOf } from '../../sql/query/times.ts';
import type { Expression, Output, Source } from '../../sql/query/tree.ts';
import type { Cell } from '../../sql/result.ts';
import { periodsIn } from '../checks/time/conditions.ts';
import { plainName } from '../labels.ts';
import { keepsSomeResults } from './ranking.ts';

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
 * The period that a query's figures are for. There is none if the query sets several, if it takes only some of that
 * time, or if it limits something else than the rows that it counts, as in "all revenue from those who joined in March".
 */
export function periodOfQuery(query: BoundQuery, now: WallTime): Period | undefined {
  const { scopes } = query;
  const required = requiredPeriods(query, now);
  const [period] = required;
  const isSame = ({ from, until }: Period) => from === period?.from && until === period.until;
  if (!period || !periodsIn({ query, now }).every(isSame) || !scopes.some(({ isGrouped }) => isGrouped))
    return undefined;
  const dates = required.flatMap(({ origin }) => origin ?? []);
  const keys = scopes.flatMap(({ groups, order }) => [...groups, ...order.map(({ expression }) => expression)]);
  const picksByDate = (date: Origin) => keepsSomeResults(query) && keys.some((key) => isMadeFrom(key, date));
  if (dates.some((date) => picksByDate(date) || takesPartOf(undefined, query, date, now))) return undefined;
  const dated = dates.map(({ source }) => source);
  return datesFigures(query, dated) ? period : undefined;
}

/** Whether a column is the time of the figures beside it. A list of all days is, and the date of a first order is not. */
export function isTimeOfFigures(query: BoundQuery, column: Expression | undefined, date: Origin | undefined): boolean {
  if (!date) return column !== undefined && !inputsOf(column).some((part) => part.kind === 'call' && part.isAggregate);
  const dated = query.sources.filter(({ table }) => table === date.table);
  return DATE_TABLE.test(plainName(date.table.name)) || datesFigures(query, dated);
}

/** Whether the rows which a query counts or adds up, if it does that at all, have their dates from these sources. */
function datesFigures({ scopes }: BoundQuery, dated: Source[]): boolean {
  // The lines of an order have no date of their own, so the order's is theirs.
  const takesDate = (one: Source) =>
    !one.fields.some(({ type, column }) => column && (type === 'date' || type === 'timestamp')) &&
    scopes
      .map((scope) => rowsOf(scope).leaves)
      .some((leaves) => leaves.includes(one) && dated.some((source) => leaves.includes(source)));
  return scopes.every((scope) => {
    const read = scope.aggregates.flatMap(originsOf).map((origin) => origin.source);
    if (read.length > 0 || !scope.isGrouped) return read.every((one) => dated.includes(one) || takesDate(one));
    // A count of joined rows takes in those that an outer join finds no date for.
    const grain = grainOf(scope).filter(({ table }) => table);
    return grain.every((one) => (dated.includes(one) ? !outerJoinOf(one) : takesDate(one)));
  });
}

/**
 * Whether a query has a condition on a date, besides its period, that leaves out part of each unit of time, as
 * `month(t) <= 6` does with years. With no unit, any such condition counts.
 */
export function takesPartOf(
  unit: Periods['unit'] | undefined,
  query: BoundQuery,
  date: Origin,
  now: WallTime,
): boolean {
  const timeOf = (constant: Expression) => constantTime(constant, now);
  function cuts(condition: Expression): boolean {
    if (condition.kind !== 'comparison') return condition.operands.some(cuts);
    const isMatch = condition.operands.every((side) => originsOf(side).length > 0) && condition.operator === '=';
    if (condition.operator === 'is' || isMatch || !isMadeFrom(condition.left, date)) return false;
    if (!unit) return true;
    const ends = periodsOf([condition], timeOf).flatMap(({ from, until }) => [from, until].filter(Number.isFinite));
    if (ends.length > 0) return ends.some((end) => startOf(unit, end) !== end);
    const form = timeFormOf(condition.left);
    const tested = /day/.test(form?.unit ?? '') ? 'day' : form?.unit;
    return form !== undefined && !(isPeriodUnit(tested) && UNITS.indexOf(tested) <= UNITS.indexOf(unit));
  }
  const ofPeriods = new Set<Expression>(requiredPeriods(query, now).flatMap(({ conditions }) => conditions));
  return query.scopes.flatMap(requiredOf).some((condition) => !ofPeriods.has(condition) && cuts(condition));
}

function isMadeFrom(value: Expression, date: Origin): boolean {
  return originsOf(value).some(({ field }) => field === date.field);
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
  hasYearBeside: boolean,
): { unit: Periods['unit']; date?: Origin } | undefined {
  const form = expression && timeFormOf(expression);
  const date = originOf(form?.of ?? expression);
  if (form?.kind === 'part') return hasYearBeside && isPeriodUnit(form.unit) ? { unit: form.unit, date } : undefined;
  const words = plainName(name);
  const named = UNITS.find((unit) => words.split(' ').includes(unit));
  if (/\b(fiscal|fy|ends?|ending|ended)\b/.test(words)) return undefined;
  const made = expression && resolved(form?.of ?? expression);
  // A fiscal year is often made by moving a date before it is cut, so its number says nothing of its days.
  const isCut = form && form.unit !== 'day';
  const isStored = !made || /^(column|combined)$/.test(made.kind);
  const unit = isStored ? (form ? form.unit : (named ?? 'day')) : isCut ? undefined : unitOfMoved(made, named);
  if (!isPeriodUnit(unit)) return undefined;
  return cells.some(Boolean) && cells.every((cell) => !cell || isStartOf(unit, cell.text)) ? { unit, date } : undefined;
}

/**
 * The unit of a date that the query has worked out in a way of its own, for which its name is the main clue. A year
 * that is made so is usually a fiscal one, and a date that is moved forward is usually the end of its period.
 */
function unitOfMoved(made: Expression, named: Periods['unit'] | undefined): Periods['unit'] | undefined {
  const isShifted = made.kind === 'operation' && !made.operands.some((operand) => resolved(operand).kind === 'call');
  if (!named || named === 'day') return named ?? (isShifted ? 'day' : undefined);
  const isMovedForward = isOperation(made, '+') || /^weekday /.test(textOf(made.operands.at(-1)) ?? '');
  return named === 'year' || isMovedForward ? undefined : named;
}

/** The place of the column that has the year, where this one has only the number of a month or a quarter. */
export function yearBeside(expression: Expression, outputs: (Output | undefined)[]): number | undefined {
  const part = timeFormOf(expression);
  if (part?.kind !== 'part' || (part.unit !== 'month' && part.unit !== 'quarter')) return undefined;
  const at = outputs.findIndex((output) => {
    const form = output && timeFormOf(output.expression);
    return form?.unit === 'year' && isSameValue(form.of, part.of);
  });
  return at !== -1 && originOf(part.of) ? at : undefined;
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
  // The present means nothing to a plan or a forecast.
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
