import { later, type Period, startOf, type WallTime } from '../../core/calendar.ts';
import { DAY_MS } from '../../core/time.ts';
import type { Comparison } from '../../metrics/language/comparison.ts';
import type { Coverage, Segment } from './breakdown.ts';

// A figure can change only because one period's data is not all there. That is ruled out before segments are compared.

/** Days without rows count as missing if, at the pace of both periods, they would have had this many. */
const MIN_MISSING_ROWS = 10;
/** A period shows what is usual only if no more than this many rows seem to be missing at its own ends. */
const MAX_CHANCE_ROWS = 4;
/** A balance may be this many days older than the earlier period's was, as after a weekend. */
const MAX_BALANCE_LAG_DAYS = 2;

export function daysIn({ from, until }: Period): number {
  return Math.round((until - from) / DAY_MS);
}

/** The first days of both periods, as many of each, such that the later one ends before `end`. */
export function upTo([before, after]: Comparison, end: WallTime): Comparison {
  const length = Math.min(before.until - before.from, end - after.from);
  return [
    { from: before.from, until: before.from + length },
    { from: after.from, until: after.from + length },
  ];
}

/** The last day of a segment's rows, if they stop before the end of the later period, and fill the earlier one. */
export function stopsOn(segment: Segment, [before, after]: Comparison): WallTime | undefined {
  const stops = bothSides(segment).flatMap(([usual, own]) => {
    const end = later(own.last, 1, 'day');
    const [covered, gap] = [
      { from: after.from, until: end },
      { from: end, until: after.until },
    ];
    return isMissing(gap, [own, covered], [usual, before]) ? own.last : [];
  });
  return stops.length > 0 ? Math.min(...stops) : undefined;
}

/** The first day of the rows, if they start after the earlier period does, and fill the later one. */
export function startsOn(segment: Segment, [before, after]: Comparison): WallTime | undefined {
  const starts = bothSides(segment).flatMap(([own, usual]) => {
    const [gap, covered] = [
      { from: before.from, until: own.first },
      { from: own.first, until: before.until },
    ];
    return isMissing(gap, [own, covered], [usual, after]) ? own.first : [];
  });
  return starts.length > 0 ? Math.max(...starts) : undefined;
}

/** The last day of a segment that had many rows in one period, and has none in the very next. */
export function vanishesAfter(
  { coverage: [[earlier], now] }: Segment,
  [before, after]: Comparison,
): WallTime | undefined {
  const isGone = before.until === after.from && now.every((one) => !one);
  return isGone && earlier && earlier.rows >= MIN_MISSING_ROWS ? earlier.last : undefined;
}

/** The date of a balance, if it is older for the later period than it was for the earlier one. */
export function staleDate(segment: Segment, [before, after]: Comparison): WallTime | undefined {
  const stale = bothSides(segment).find(([usual, own]) => {
    const lag = Math.min(
      after.until - own.last - (before.until - usual.last),
      usual.last - before.from - (own.last - after.from),
    );
    return lag > MAX_BALANCE_LAG_DAYS * DAY_MS;
  });
  return stale?.[1].last;
}

/** The period in which one of a formula's tables has no rows at all, though it has some in the other. */
export function sideWithoutPart({ coverage }: Segment): 0 | 1 | undefined {
  return ([1, 0] as const).find((side) => coverage[side].some((one, measure) => !one && coverage[1 - side]?.[measure]));
}

/**
 * Whether a dimension's segments only follow each other in time, as those of a column of months do. Each such segment
 * comes or goes whatever the figure does.
 */
export function followsTime(segments: Segment[]): boolean {
  const spans = segments.map(({ coverage }) => {
    const days = coverage.flat().flatMap((one) => (one ? [one.first, one.last] : []));
    return { first: Math.min(...days), last: Math.max(...days) };
  });
  spans.sort((a, b) => a.first - b.first);
  return spans.length > 1 && spans.slice(1).every(({ first }, at) => first > (spans[at]?.last ?? first));
}

/** Whether the rows seem to be those of whole months, while a period ends inside a month. */
export function splitsMonths({ coverage }: Segment, periods: Comparison): boolean {
  const startsMonth = (time: WallTime) => startOf('month', time) === time;
  const isMonthly = coverage.flat().every((one) => !one || (startsMonth(one.first) && startsMonth(one.last)));
  return isMonthly && periods.some(({ until }) => !startsMonth(until) && !startsMonth(later(until, -1, 'day')));
}

/** The measures that have rows in both periods. */
function bothSides({ coverage: [before, after] }: Segment): [Coverage, Coverage][] {
  return before.flatMap((one, measure): [Coverage, Coverage][] =>
    one && after[measure] ? [[one, after[measure]]] : [],
  );
}

/** Whether a gap at one end of a period lacks rows, going by the rest of that period and by the other period. */
function isMissing(gap: Period, ...filled: [Coverage, Period][]): boolean {
  const paces = filled.map(([{ rows }, period]) => rows / daysIn(period));
  const pace = Math.min(...paces);
  const ends = filled.flatMap(([{ first, last }, { from, until }]) => [
    { from, until: first },
    { from: later(last, 1, 'day'), until },
  ]);
  // Rows that come once a week or once a month leave gaps in every period.
  if (ends.some((end) => workdaysIn(end) * pace > MAX_CHANCE_ROWS)) return false;
  const hasSameRowsEachDay = Number.isInteger(pace) && paces.every((one) => one === pace);
  return hasSameRowsEachDay ? daysIn(gap) > 0 : workdaysIn(gap) * pace >= MIN_MISSING_ROWS;
}

/** Many businesses have no rows at weekends. */
function workdaysIn(period: Period): number {
  const weekdays = Array.from({ length: daysIn(period) }, (_, at) =>
    new Date(later(period.from, at, 'day')).getUTCDay(),
  );
  return weekdays.filter((day) => day % 6 !== 0).length;
}
