import { later, type Period, type WallTime } from '../../core/calendar.ts';
import { DAY_MS } from '../../core/time.ts';
import type { Comparison } from '../../metrics/language/comparison.ts';
import type { Segment } from './breakdown.ts';
import { totalsOf } from './figure.ts';

// A figure can change only because one period's data is not all there. That is ruled out before segments are compared.

/** Days without rows count as missing if, at the pace of both periods, they would have had this many. */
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
export function stopsOn(segment: Segment, [before, after]: Comparison): WallTime | undefined {
  const stops = segment.days[1].flatMap(({ last = Number.NaN }, measure) => {
    const gap = after.until - last - (before.until - (segment.days[0][measure]?.last ?? Number.NaN));
    const rowsPerDay = slowerPace(segment, measure, [before, { from: after.from, until: later(last, 1, 'day') }]);
    return isMissing(gap, rowsPerDay, after.until - before.until) ? last : [];
  });
  return stops.length > 0 ? Math.min(...stops) : undefined;
}

/** The last day of a segment that had many rows in one period, and has none in the very next. */
export function vanishesAfter(segment: Segment, [before, after]: Comparison): WallTime | undefined {
  const isGone = before.until === after.from && segment.days[1].every(({ last }) => last === undefined);
  return isGone && rowsOf(segment, 0, 0) >= MIN_MISSING_ROWS ? segment.days[0][0]?.last : undefined;
}

/** The first day of the rows, if that is well after the start of the earlier period, and was not in the later. */
export function startsOn(segment: Segment, [before, after]: Comparison): WallTime | undefined {
  const starts = segment.days[0].flatMap(({ first = Number.NaN }, measure) => {
    const gap = first - before.from - ((segment.days[1][measure]?.first ?? Number.NaN) - after.from);
    const rowsPerDay = slowerPace(segment, measure, [{ from: first, until: before.until }, after]);
    return isMissing(gap, rowsPerDay, after.from - before.from) ? first : [];
  });
  return starts.length > 0 ? Math.max(...starts) : undefined;
}

/** `gapMs` is how much longer one period goes without rows than the other, and `apartMs` how far apart they are. */
function isMissing(gapMs: number, rowsPerDay: number, apartMs: number): boolean {
  const days = gapMs / DAY_MS;
  const hasSameWeekdays = (apartMs / DAY_MS) % 7 === 0;
  return days >= (hasSameWeekdays ? 1 : MIN_GAP_DAYS) && days * rowsPerDay >= MIN_MISSING_ROWS;
}

/** The rows on an average day, in whichever period has fewer. */
function slowerPace(segment: Segment, measure: number, [before, after]: Comparison): number {
  return Math.min(rowsOf(segment, 0, measure) / daysIn(before), rowsOf(segment, 1, measure) / daysIn(after));
}

/** Rows of unequal values count as fewer, since the small ones say little. */
function rowsOf(segment: Segment, side: 0 | 1, measure: number): number {
  const { sum = 0, products = [] } = totalsOf(segment)[side][measure] ?? {};
  return sum ** 2 / (products[measure] ?? 0);
}
