import { isoDate, later, type Period, periodAround, yearOf } from '../../core/calendar.ts';
import { clip, oneLine } from '../../core/text.ts';
import { MONTHS } from '../../core/time.ts';
import type { Cell, QueryResult } from '../../sql/result.ts';
import type { Change, ChangedSegment } from '../../store/change.ts';
import type { Warning } from '../../store/outcome.ts';
import { dayLabel } from '../labels.ts';
import { daysIn } from './coverage.ts';

// The table, the warnings and the names in an answer that explains a change.

const MAX_NAME_CHARS = 120;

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
    'monthly-rows':
      change.splitsMonths &&
      'The data is dated the first of each month. If that stands for the whole month, parts of months cannot be compared.',
    'part-missing':
      sideWithoutPart !== undefined &&
      `One of the things that this figure is made from has no data for ${periodName(periods[sideWithoutPart])}, and is taken as zero. It may be missing.`,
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

/** Says how many of the first driver's rows a condition leaves out, where that changed much. It claims no cause. */
export function leftOutSentence({ leftOut, periods }: Change): string | undefined {
  if (!leftOut) return undefined;
  const [before, after] = ([0, 1] as const).map((side) => {
    const [rows, of] = [leftOut.rows[side], leftOut.of[side]].map((count) => count.toLocaleString('en-US'));
    const when = `${daysIn(periods[side]) === 1 ? 'on' : 'in'} ${periodName(periods[side])}`;
    return `${rows} of ${of} ${when}`;
  });
  const which = clip(oneLine(segmentName({ conditions: [leftOut.condition] })), MAX_NAME_CHARS);
  return `The figure leaves out records with ${which}. In that segment, those were ${after}, against ${before}.`;
}

/** As in `account region "EMEA" with plan name "Business"`. */
export function segmentName({ conditions }: Pick<ChangedSegment, 'conditions'>): string {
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
