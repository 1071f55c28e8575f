import { oneLine } from '../../core/text.ts';
import { minutesOf, monthIndex, monthName, unwound, weekdayIndex, weekdayName } from '../../core/time.ts';
import type { Cell } from '../../sql/result.ts';
import { hasWord, headWord, wordsOf } from '../column-names.ts';
import { type Column, displayCells, isTotalLabel } from '../format.ts';
import { rowPeriod } from '../periods.ts';

const MAX_STEPS = 1500;
// Dates sparser than this are a list of events, not a series.
const MIN_FILLED = 1 / 3;
const UNREAD_DATE = /^(\d{1,4}[-/.]\d\d?[-/.]\d|\d\d?:\d\d|\d{4}-\d\d$)/;

const DAY = 24 * 60;
const WEEKS = 54;

export interface Axis {
  name: string;
  kind: 'time' | 'steps' | 'categories';
  /** The labels in drawing order. A step that has no row still has a label. */
  labels: string[];
  /** For each row, the index of its label. */
  slots: number[];
  /** The indexes of the labels whose periods are not all there. */
  partial?: number[];
}

/** The axis that a column makes, or undefined where it cannot label a chart truthfully. */
export function axisOf(column: Column): Axis | undefined {
  const { label: name, cells, periods } = column;
  const axis = axisByValues(column);
  if (!axis || !periods) return axis && { ...axis, name };
  // Periods are named as the table names them.
  const [labels, shown] = [[...axis.labels], displayCells(column)];
  for (const [row, slot] of axis.slots.entries()) labels[slot] = shown[row]?.text ?? '';
  const partial = axis.slots.filter((_, row) => rowPeriod(periods, cells[row] ?? null)?.mark);
  return { ...axis, name, labels, partial: [...new Set(partial)] };
}

function axisByValues({ name, cells, kind }: Column): Axis | undefined {
  const texts = cells.map(labelOf);
  const present = texts.filter((_, row) => cells[row]);
  const scale = timeScale(name, present);
  // A row with no date has no place on a time line, and leaving it out would hide it.
  if (scale) return cells.includes(null) ? undefined : orderedAxis(name, scale);
  if (kind !== 'other' || cells.some((cell) => cell?.type === 'date' || cell?.type === 'binary')) return undefined;
  if (texts.some((text) => isTotalLabel(text) || UNREAD_DATE.test(text))) return undefined;
  // Values that differ only in their spaces would share a label.
  const labels = [...new Set(texts)];
  if (labels.length !== new Set(cells.map((cell) => cell?.text)).size) return undefined;
  const slots = new Map(labels.map((label, slot) => [label, slot]));
  return { name, kind: 'categories', labels, slots: texts.map((text) => slots.get(text) ?? 0) };
}

/** Joins a column of years and one of months, quarters or weeks into one column of periods. */
export function joinPeriod(columns: Column[]): Column[] {
  const year = columns.find(({ name }) => /^(year|yr)$/.test(headWord(name)) && !/fiscal/i.test(name));
  const part = columns.find(({ name }) => /^(month|quarter|week)$/.test(headWord(name)));
  const subject = ({ name }: Column) =>
    wordsOf(name)
      .filter((word) => word !== headWord(name))
      .join();
  if (!year || !part || subject(year) !== subject(part)) return columns;
  const cells = year.cells.map((cell, row): Cell => {
    const text = `${labelOf(cell)}-${labelOf(part.cells[row] ?? null)}`.replace(/\.0+\b/g, '');
    return { type: 'date', text };
  });
  const period: Column = { name: part.name, label: part.label, cells, kind: 'other' };
  return [period, ...columns.filter((column) => column !== year && column !== part)];
}

function labelOf(cell: Cell): string {
  if (cell === null) return '(null)';
  return oneLine(cell.text) || (cell.text ? '(blank)' : '(empty)');
}

function orderedAxis(name: string, { positions, step, label, isExpected, discrete }: Scale): Axis | undefined {
  const present = new Set(positions);
  const first = Math.min(...present);
  const count = (Math.max(...present) - first) / step + 1;
  if (!(count <= MAX_STEPS) || present.size < count * MIN_FILLED) return undefined;
  const steps = Array.from({ length: count }, (_, index) => first + index * step).filter(
    (at) => present.has(at) || (isExpected?.(at) ?? true),
  );
  const slots = new Map(steps.map((at, slot) => [at, slot]));
  return {
    name,
    kind: discrete ? 'steps' : 'time',
    labels: steps.map((at) => label(at)),
    slots: positions.map((at) => slots.get(at) ?? 0),
  };
}

/** Where each value lies on a line of equal steps. */
interface Scale {
  positions: number[];
  step: number;
  label: (position: number) => string;
  /** False for a position that need not exist, such as week 53. */
  isExpected?: (position: number) => boolean;
  /** True where the steps are not a passage of time, such as ratings. */
  discrete?: boolean;
}

/** The scale that all of a column's values lie on, if there is one. */
function timeScale(name: string, texts: string[]): Scale | undefined {
  const whole = texts.map((text) => text.replace(/^(\d+)\.0+$/, '$1'));
  for (const read of [weeks, years, quarters, months, dates, monthsOfYear, weekdays, clockHours, numbered]) {
    const scale = read(whole, name);
    if (scale?.positions.every(Number.isInteger)) return scale;
  }
  return undefined;
}

function weeks(texts: string[], name: string): Scale {
  // strftime's 2025-05 is a week or a month, and only the name can tell.
  const pattern = hasWord(name, /^((year)?week|wk|w|y+ww)$/) ? /^(\d{4})[- ]?W?(\d\d?)$/i : /^(\d{4})[- ]?W(\d\d?)$/i;
  return {
    positions: read(texts, pattern, (year, week) => (+week < WEEKS ? +year * WEEKS + +week : Number.NaN)),
    step: 1,
    label: (at) => `${Math.floor(at / WEEKS)}-W${pad(at % WEEKS)}`,
    isExpected: (at) => at % WEEKS >= 1 && at % WEEKS <= 52,
  };
}

function years(texts: string[], name: string): Scale {
  const pattern = hasWord(name, /^(year|yr|fy)$/) ? /^(\d{4})$/ : /^((?:19|20)\d\d)$/;
  return yearScale(read(texts, pattern, Number));
}

function yearScale(positions: number[]): Scale {
  // Censuses and elections skip years by design.
  const step = commonStep(positions);
  return { positions, step: step >= 4 ? step : 1, label: String };
}

function quarters(texts: string[], name: string): Scale {
  const pattern = hasWord(name, /^(quarter|qtr)$/) ? /^(\d{4})[- ]?Q?0?([1-4])$/i : /^(\d{4})[- ]?Q([1-4])$/i;
  const yearFirst = texts.map((text) => text.replace(/^(Q\d)[- ](\d{4})$/i, '$2-$1'));
  return {
    positions: read(yearFirst, pattern, (year, quarter) => +year * 4 + +quarter - 1),
    step: 1,
    label: (at) => `Q${(at % 4) + 1} ${Math.floor(at / 4)}`,
  };
}

function months(texts: string[]): Scale {
  const yearFirst = texts.map((text) => text.replace(/^(\p{L}+|\d\d?)[-/, ]+(\d{4})$/u, '$2-$1'));
  const positions = read(
    yearFirst,
    /^((?:19|20)\d\d)(?:[-/ ]|(?=\d\d$))(0?[1-9]|1[0-2]|\p{L}+)$/u,
    (year, month) => +year * 12 + (+month ? +month - 1 : monthIndex(month)),
  );
  return monthScale(positions, 1);
}

function monthScale(positions: number[], step: number): Scale {
  return { positions, step, label: (at) => `${monthName(at)} ${Math.floor(at / 12)}` };
}

function dates(texts: string[], name: string): Scale {
  const positions = texts.map(minutesOf);
  const dateAt = (at: number) => new Date(at * 60_000);
  const day = (at: number) => `${dateAt(at).getUTCDate()} ${monthName(dateAt(at).getUTCMonth())}`;
  const step = commonStep(positions);
  if (step % DAY !== 0) {
    const label = (at: number) => `${day(at)} ${dateAt(at).toISOString().slice(11, 16)}`;
    return { positions, step: hasWord(name, /^hour$/) ? gcd(step, 60) : step, label };
  }
  const allFirstOfMonth = (shift: number) => positions.every((at) => dateAt(at + shift).getUTCDate() === 1);
  if (allFirstOfMonth(0) || allFirstOfMonth(DAY)) {
    const inMonths = positions.map((at) => dateAt(at).getUTCFullYear() * 12 + dateAt(at).getUTCMonth());
    if (hasWord(name, /^month$/)) return monthScale(inMonths, 1);
    if (inMonths.every((at) => at % 12 === 0)) return yearScale(inMonths.map((at) => at / 12));
    return monthScale(inMonths, [12, 3].find((months) => commonStep(inMonths) % months === 0) ?? 1);
  }
  const isWeekly = step % (7 * DAY) === 0 && !hasWord(name, /^day$/);
  return { positions, step: isWeekly ? 7 * DAY : DAY, label: (at) => `${day(at)} ${dateAt(at).getUTCFullYear()}` };
}

function monthsOfYear(texts: string[], name: string): Scale {
  if (!/^(month|mon)$/.test(headWord(name)) || texts.some((text) => !/^(0?[1-9]|1[0-2])$/.test(text))) {
    return { positions: unwound(texts.map(monthIndex), 12), step: 1, label: monthName };
  }
  // Month 1 of a financial year or of a subscription is not January, so numbers stay numbers.
  const indexes = texts.map((text) => +text - 1);
  return { positions: unwound(indexes, 12), step: 1, label: (at) => String((at % 12) + 1) };
}

function weekdays(texts: string[]): Scale {
  return { positions: unwound(texts.map(weekdayIndex), 7), step: 1, label: weekdayName, discrete: true };
}

function clockHours(texts: string[]): Scale {
  const positions = read(texts, /^([01]?\d|2[0-3]):00(?::00)?$/, Number);
  return { positions: unwound(positions, 24), step: 1, label: (at) => `${pad(at % 24)}:00` };
}

function numbered(texts: string[], name: string): Scale | undefined {
  const head = headWord(name);
  if (texts.every((text) => /^Q[1-4]$/i.test(text))) {
    const positions = read(texts, /(\d)/, (quarter) => +quarter - 1);
    return { positions: unwound(positions, 4), step: 1, label: (at) => `Q${(at % 4) + 1}` };
  }
  const discrete = /^(age|rating|stars|weekday|dow)$/.test(head);
  if (!discrete && !/^(year|quarter|qtr|month|week|wk|day|hour|hr)$/.test(head)) return undefined;
  return { positions: read(texts, /^(\d{1,3})$/, Number), step: 1, label: String, discrete };
}

function read(texts: string[], pattern: RegExp, position: (first: string, second: string) => number): number[] {
  return texts.map((text) => {
    const [, first, second = ''] = pattern.exec(text) ?? [];
    return first === undefined ? Number.NaN : position(first, second);
  });
}

const commonStep = (positions: number[]) => positions.reduce((step, at) => gcd(step, at - (positions[0] ?? 0)), 0);
const gcd = (a: number, b: number): number => (b ? gcd(b, a % b) : Math.abs(a));
const pad = (number: number) => String(number).padStart(2, '0');
