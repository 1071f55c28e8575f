import { isoDate, later, type Period, periodAround, yearOf } from '../../core/calendar.ts';
import { MONTHS } from '../../core/time.ts';
import type { Cell, QueryResult } from '../../sql/result.ts';
import type { Change, ChangedSegment } from '../../store/change.ts';
import type { Warning } from '../../store/outcome.ts';
import { dayLabel } from '../labels.ts';
import { daysIn } from './coverage.ts';

// The table, the warnings and the names in an answer that explains a change.

/** A row for each driver, one for everything else, and one for the whole. */
export function changeTable({ kind, periods, whole, drivers, rest }: Change): QueryResult {
  const number = (value: number | null): Cell => (value === null ? null : { type: 'number', text: String(value) });
  const row = (label: string, { before, after, contribution }: Change['whole']): Cell[] => [
    { type: 'text', text: label },
    ...[before, after, contribution].map(number),
  ];
  const parts = [...drivers.map((driver) => row(segmentName(driver), driver)), row('everything else', rest)];
  return {
    columns: ['segment', ...periods.map(periodName), kind === 'ratio' ? 'part of the change' : 'change'],
    rows: [...(drivers.length > 0 ? parts : []), row('all', whole)],
    truncated: false,
    kinds: [null, 'quantity', 'quantity', 'quantity'],
  };
}

/** The reasons to doubt that a change is real. */
export function changeWarnings(change: Change): Warning[] {
  const { periods, isBalance, isUnfinished, firstDay, lastDay, sideWithoutPart, drivers } = change;
  const days = daysIn(periods[1]);
  const compared = isBalance
    ? 'so its figure is the latest that there is'
    : `so only the first ${days === 1 ? 'day of each period is' : `${days} days of each period are`} compared`;
  const texts = {
    'unfinished-period':
      isUnfinished && (isBalance || lastDay === undefined) && `The later period is not over, ${compared}.`,
    'data-stops':
      lastDay !== undefined &&
      (isBalance
        ? `The later figure is that of ${dayLabel(lastDay)}.`
        : `The data stops on ${dayLabel(lastDay)}, ${compared}. A load may have stopped.`),
    'data-starts':
      firstDay !== undefined &&
      `The earlier period has no data before ${dayLabel(firstDay)}, so it may not be all there.`,
    'part-missing':
      sideWithoutPart !== undefined &&
      `One of the things that this metric is made from has no data for ${periodName(periods[sideWithoutPart])}, and is taken as zero. It may be missing.`,
  };
  const stopped = drivers.flatMap((driver) =>
    driver.lastDay === undefined
      ? []
      : `There is no data for ${segmentName(driver)} after ${dayLabel(driver.lastDay)}. Unless it really ended then, a load has stopped and this is missing data.`,
  );
  return [
    ...Object.entries(texts).flatMap(([check, text]): Warning[] => (text ? [{ kind: 'check', check, text }] : [])),
    ...stopped.map((text): Warning => ({ kind: 'check', check: 'data-stops', text })),
  ];
}

/** As in `account region "EMEA" with plan name "Business"`. */
export function segmentName({ conditions }: ChangedSegment): string {
  return conditions.map(({ label, value }) => (value === null ? `no ${label}` : `${label} “${value}”`)).join(' with ');
}

/** As in "March 2026", "Q1 2026" or "1–15 March 2026". */
export function periodName(period: Period): string {
  const { from, until } = period;
  const month = new Date(from).getUTCMonth();
  const names = { year: '', quarter: `Q${month / 3 + 1} `, month: `${MONTHS[month]} ` };
  const unit = (['year', 'quarter', 'month'] as const).find((one) => {
    const whole = periodAround(one, from);
    return whole.from === from && whole.until === until;
  });
  if (unit) return `${names[unit]}${yearOf(from)}`;
  const last = later(until, -1, 'day');
  if (last === from) return dayLabel(from);
  const isOneMonth = isoDate(from).slice(0, 7) === isoDate(last).slice(0, 7);
  return `${isOneMonth ? `${new Date(from).getUTCDate()}–` : `${dayLabel(from)} – `}${dayLabel(last)}`;
}
