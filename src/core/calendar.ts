import { remembered } from './remembered.ts';
import { DAY_MS, UTC } from './time.ts';

/** A reading of the calendar and the clock in no particular zone, as milliseconds since 1970 began on that clock. */
export type WallTime = number;

/** The units of the calendar, from the shortest to the longest. */
export const TIME_UNITS = ['second', 'minute', 'hour', 'day', 'week', 'month', 'quarter', 'year'] as const;
export type TimeUnit = (typeof TIME_UNITS)[number];

const MILLISECONDS = { second: 1000, minute: 60_000, hour: 3_600_000, day: DAY_MS, week: 7 * DAY_MS };
const MONTHS = { month: 1, quarter: 3, year: 12 };
/** 1970 began on a Thursday, three days after a Monday. */
const FIRST_MONDAY = -3 * DAY_MS;

/** Where a database's weeks and fiscal years begin. */
export interface Calendar {
  /** From 1 for Monday to 7 for Sunday. */
  firstWeekday: number;
  /** From 1 for January to 12. */
  fiscalMonth: number;
}

export const USUAL_CALENDAR: Calendar = { firstWeekday: 1, fiscalMonth: 1 };

export function isShorterThanDay(unit: TimeUnit): boolean {
  return TIME_UNITS.indexOf(unit) < TIME_UNITS.indexOf('day');
}

/** From a time up to, and not including, another. An open end is infinite. */
export interface Period {
  from: WallTime;
  until: WallTime;
}

export function timeUnitNamed(word: string | undefined): TimeUnit | undefined {
  const name = word?.toLowerCase().replace(/s$/, '');
  return TIME_UNITS.find((unit) => unit === name || (name === 'mon' && unit === 'month'));
}

/** The start of the unit that holds a time. Weeks start on Monday. */
export function startOf(unit: TimeUnit, time: WallTime): WallTime {
  if (unit === 'month' || unit === 'quarter' || unit === 'year') {
    const date = new Date(time);
    return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() - (date.getUTCMonth() % MONTHS[unit]));
  }
  return Math.floor((time - FIRST_MONDAY) / MILLISECONDS[unit]) * MILLISECONDS[unit] + FIRST_MONDAY;
}

/** A time moved by some units. A month after 31 January is the last day of February. */
export function later(time: WallTime, count: number, unit: TimeUnit): WallTime {
  if (unit !== 'month' && unit !== 'quarter' && unit !== 'year') return time + count * MILLISECONDS[unit];
  const date = new Date(time);
  const month = date.getUTCMonth() + count * MONTHS[unit];
  const sameDay = Date.UTC(date.getUTCFullYear(), month, date.getUTCDate());
  return Math.min(sameDay, Date.UTC(date.getUTCFullYear(), month + 1, 0)) + time - startOf('day', time);
}

/** The whole unit that holds a time. */
export function periodAround(unit: TimeUnit, time: WallTime): Period {
  const from = startOf(unit, time);
  return { from, until: later(from, 1, unit) };
}

const ISO_TIME =
  /^([12]\d{3})(?:-(0[1-9]|1[0-2])(?:-([0-3]\d)(?:[ T](\d\d)(?::(\d\d)(?::(\d\d))?)?[\d.]*(?: ?(?:Z|UTC|[-+][\d:]+))?)?)?)?$/;

/** Reads ISO text from `2026` to `2026-03-01 09:30:00+01`, with the last unit that it gives. An offset is ignored. */
export function readWallTime(text: string): { time: WallTime; unit: TimeUnit } | undefined {
  const [, year, month, day, hour, minute = 0, second = 0] = ISO_TIME.exec(text.trim()) ?? [];
  if (!year) return undefined;
  const time = Date.UTC(
    Number(year),
    Number(month ?? 1) - 1,
    Number(day ?? 1),
    Number(hour ?? 0),
    Number(minute),
    Number(second),
  );
  return { time, unit: hour ? 'second' : day ? 'day' : month ? 'month' : 'year' };
}

/** Like `readWallTime`, except that it refuses a day such as 30 February, which that takes for one in March. */
export function readExistingTime(text: string): ReturnType<typeof readWallTime> {
  const read = readWallTime(text);
  return read && isoDate(read.time).startsWith(text.trim().slice(0, 10)) ? read : undefined;
}

export function yearOf(time: WallTime): number {
  return new Date(time).getUTCFullYear();
}

/** YYYY-MM-DD. */
export function isoDate(time: WallTime): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** The present on a zone's clock, but on the given date. */
export function wallClock({ date, timeZone }: { date: string; timeZone: string | null }): WallTime {
  return readWallTime(`${date} ${timeFormatIn(timeZone ?? UTC).format(new Date())}`)?.time ?? Number.NaN;
}

const timeFormatIn = remembered(
  (timeZone: string) => new Intl.DateTimeFormat('sv-SE', { timeZone, timeStyle: 'medium' }),
);
