import { isShorterThanDay, later, type Period, readExistingTime } from '../../core/calendar.ts';
import { metricError } from './calls.ts';

/** The two periods between which a metric changed. */
export type Comparison = [before: Period, after: Period];

/** Throws a `QueryError` unless both can be read, and the first is over before the second starts. */
export function readComparison(before: string, after: string): Comparison {
  const periods: Comparison = [readPeriod(before), readPeriod(after)];
  if (periods[0].until > periods[1].from) throw metricError(`${before} must end before ${after} starts.`);
  return periods;
}

/** Reads `2026`, `2026-Q1`, `2026-03`, `2026-03-05`, or `FROM..TO` with any of those at each end. Both ends are inclusive. */
function readPeriod(text: string): Period {
  const ends = text.split('..').map(readWholeUnit);
  const [first, last] = [ends[0], ends.at(-1)];
  if (!first || !last || ends.length > 2)
    throw metricError(`${text} is not a period such as 2026, 2026-Q1, 2026-03 or 2026-03-01..2026-03-15.`);
  if (first.from >= last.until) throw metricError(`${text} ends before it starts.`);
  return { from: first.from, until: last.until };
}

/** Reads one year, quarter, month or day. */
export function readWholeUnit(text: string): Period | undefined {
  const [, year, quarter] = /^\s*([12]\d{3})[- ]?Q([1-4])\s*$/i.exec(text) ?? [];
  if (year) {
    const from = Date.UTC(Number(year), (Number(quarter) - 1) * 3);
    return { from, until: later(from, 1, 'quarter') };
  }
  const read = readExistingTime(text);
  if (!read || isShorterThanDay(read.unit)) return undefined;
  return { from: read.time, until: later(read.time, 1, read.unit) };
}
