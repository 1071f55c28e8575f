import { later, type Period, type WallTime } from '../../core/calendar.ts';
import { DAY_MS } from '../../core/time.ts';
import type { Comparison } from '../../metrics/language/comparison.ts';
import type { Segment } from './breakdown.ts';
import { totalsOf } from './figure.ts';

// A figure can change only because one period's data is not all there. That is ruled out before segments are compared.

/** Days without rows count as missing if the other period suggests that they should have had this many. */
const MIN_MISSING_ROWS = 10;
/** Between periods that end on different weekdays, a weekend may make a gap that is shorter than this. */
const MIN_GAP_DAYS = 3;

export function daysIn({ from, until }: Period): number {
  return Math.round((until - from) / DAY_MS);
}

/** The same periods, with the later one ending before `end`, and the earlier one after as many days. */
export function upTo([before, after]: Comparison, end: WallTime): Comparison {
  const until = Math.min(before.until, before.from + end - after.from);
  return [
    { from: before.from, until },
    { from: after.from, until: end },
  ];
}

/** The last day of a segment's rows, if they stop well before the end of the later period, and did not in the earlier. */
export function stopsOn(segment: Segment, periods: Comparison): WallTime | undefined {
  const [before, after] = segment.days;
  const stops = after.flatMap(({ last }, measure) => {
    const gapBefore = (day?: WallTime) => (period: Period) =>
      daysIn({ from: later(day ?? Number.NaN, 1, 'day'), until: period.until });
    const gap = gapBefore(last)(periods[1]) - gapBefore(before[measure]?.last)(periods[0]);
    const isAligned = daysIn({ from: periods[0].until, until: periods[1].until }) % 7 === 0;
    return last !== undefined && isMissing(gap, rowsPerDay(segment, periods, 0, measure), isAligned) ? last : [];
  });
  return stops.length > 0 ? Math.min(...stops) : undefined;
}

/** The first day of the rows, if that is well after the start of the earlier period, and was not in the later. */
export function startsOn(segment: Segment, periods: Comparison): WallTime | undefined {
  const [before, after] = segment.days;
  const starts = before.flatMap(({ first }, measure) => {
    const gap =
      ((first ?? Number.NaN) - periods[0].from - ((after[measure]?.first ?? Number.NaN) - periods[1].from)) / DAY_MS;
    const isAligned = daysIn({ from: periods[0].from, until: periods[1].from }) % 7 === 0;
    return first !== undefined && isMissing(gap, rowsPerDay(segment, periods, 1, measure), isAligned) ? first : [];
  });
  return starts.length > 0 ? Math.max(...starts) : undefined;
}

function isMissing(days: number, usualRows: number, isAligned: boolean): boolean {
  // A table with one row for each day has few rows, and is missing some all the same.
  return (
    days >= (isAligned ? 1 : MIN_GAP_DAYS) && (days * usualRows >= MIN_MISSING_ROWS || (usualRows > 0.9 && days >= 7))
  );
}

/** Rows of unequal values count as fewer, since the small ones say little. */
function rowsPerDay(segment: Segment, periods: Comparison, side: 0 | 1, measure: number): number {
  const { sum = 0, products = [] } = totalsOf(segment)[side][measure] ?? {};
  return sum ** 2 / (products[measure] ?? 0) / daysIn(periods[side]);
}
