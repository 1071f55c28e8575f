import { dayLabel, periodLabel } from '../answer/labels.ts';
import { periodName } from '../answer/why/report.ts';
import { later, type Period, readWallTime, startOf, type WallTime, yearOf } from '../core/calendar.ts';
import { MONTHS, monthName } from '../core/time.ts';
import type { Periods, Stretch } from '../sql/description.ts';
import type { Cell } from '../sql/result.ts';

// Dates, times and periods as people write them. Tables and charts take the short forms, and sentences the long ones.

/** The period that one row of a result stands for. */
export interface RowPeriod extends Period {
  /** As in "Mar 2026". */
  short: string;
  /** As in "in March 2026". */
  phrase: string;
  /** Set if the period is not all there, as in "so far" or "to 15 Feb". */
  mark?: string;
  /** It lies wholly after the present, or after the data stops. */
  isBeyond: boolean;
}

const TIMESTAMP = /^\d{4}-\d\d-\d\d(?:[ T](\d\d:\d\d)(:\d\d(?:\.\d+)?)?)?(?: ?(Z|[-+]\d\d(?::?\d\d)?))?$/;

export function rowPeriod({ unit, fiscalMonth, isInPart, covered }: Periods, cell: Cell): RowPeriod | undefined {
  const from = readWallTime(cell?.text ?? '')?.time;
  if (from === undefined) return undefined;
  const period = { from, until: later(from, 1, unit) };
  const isBeyond = from >= (covered.until ?? Number.POSITIVE_INFINITY);
  const { short, phrase: whole } = namesOf(unit, from, fiscalMonth);
  const phrase = isInPart ? whole.replace(/^\w+/, 'in the chosen part of') : whole;
  return { ...period, short, phrase, mark: markOf(period, covered), isBeyond };
}

/** As in "in March 2026", "in 2027 so far" or "from 6 October 2026 on". */
export function stretchPhrase({ from = -Infinity, until = Infinity, isRunning }: Stretch): string {
  const isWholeDays = [from, until].every((time) => Number.isFinite(time) && startOf('day', time) === time);
  const name = isWholeDays ? periodName({ from, until }) : '';
  const phrase = /^(\p{L}|\d{4}$)/u.test(name) ? `in ${name}` : periodLabel({ from, until });
  return isRunning && /^[io]n /.test(phrase) ? `${phrase} so far` : phrase;
}

/**
 * A column of ISO dates or times, as in "3 Mar 2026 14:05". Nothing is lost: seconds stay unless all are zero, and so
 * does the offset where it tells two equal readings of the clock apart. Undefined for any other column.
 */
export function timeTexts(cells: Cell[]): (string | undefined)[] | undefined {
  const read = cells.map((cell) => cell && TIMESTAMP.exec(cell.text));
  const times = read.filter((parts) => parts !== null);
  if (times.length === 0 || times.length !== cells.filter(Boolean).length) return undefined;
  if (!times.every(([text]) => readWallTime(text))) return undefined;
  const hasSeconds = times.some(([, , seconds = '']) => /[1-9]/.test(seconds));
  const hasClock = hasSeconds || times.some(([, clock = '']) => /[1-9]/.test(clock));
  // Text is not converted to the reporting zone, so its offset is all that says where its clock is.
  const isText = cells.some((cell) => cell?.type === 'text');
  const clocks = new Set(times.map(([text]) => readWallTime(text)?.time));
  const hasOffset = isText || clocks.size < new Set(times.map(([text]) => text.replace(/\.\d+/, ''))).size;
  return read.map((parts) => {
    if (!parts) return undefined;
    const [text, clock = '00:00', seconds = '', offset] = parts;
    const time = hasClock ? ` ${clock}${hasSeconds ? seconds : ''}` : '';
    return `${shortDate(readWallTime(text)?.time ?? 0)}${time}${hasOffset && offset ? ` ${offset}` : ''}`;
  });
}

export function shortDate(time: WallTime): string {
  return `${dayAndMonth(time)} ${yearOf(time)}`;
}

function namesOf(unit: Periods['unit'], from: WallTime, fiscalMonth = 1): Pick<RowPeriod, 'short' | 'phrase'> {
  if (unit === 'day') return { short: shortDate(from), phrase: `on ${dayLabel(from)}` };
  if (unit === 'week') return { short: shortDate(from), phrase: `in the week of ${dayLabel(from)}` };
  const month = new Date(from).getUTCMonth();
  if (unit === 'month')
    return { short: `${monthName(month)} ${yearOf(from)}`, phrase: `in ${MONTHS[month]} ${yearOf(from)}` };
  // A fiscal year is named for the year in which it ends.
  const moved = later(from, (13 - fiscalMonth) % 12, 'month');
  const year = `${fiscalMonth === 1 ? '' : 'FY'}${yearOf(moved)}`;
  const short = unit === 'year' ? year : `Q${Math.floor(new Date(moved).getUTCMonth() / 3) + 1} ${year}`;
  return { short, phrase: `in ${short}` };
}

function markOf(period: Period, { from, until, isRunning }: Stretch): string | undefined {
  const cuts = (time: WallTime | undefined): time is WallTime =>
    time !== undefined && period.from < time && time < period.until;
  // A period that runs to 23:59:59 is whole.
  const isCutShort = cuts(until) && (isRunning || later(until, 1, 'second') < period.until);
  const ends = [
    cuts(from) && `from ${dayAndMonth(from)}`,
    isCutShort && (isRunning ? 'so far' : `to ${dayAndMonth(later(until, -1, 'second'))}`),
  ].filter(Boolean);
  if (ends.length === 0) return undefined;
  return later(period.from, 1, 'day') === period.until && !isRunning ? 'in part' : ends.join(' ');
}

function dayAndMonth(time: WallTime): string {
  const date = new Date(time);
  return `${date.getUTCDate()} ${monthName(date.getUTCMonth())}`;
}
