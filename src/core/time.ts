import { UserError } from './errors.ts';
import { remembered } from './remembered.ts';

export const DAY_MS = 86_400_000;

/** The default for both of a database's zones. */
export const UTC = 'UTC';

/** A database's two zones, by their IANA names. */
export interface Zones {
  /** The reporting zone: days begin at its midnight, and times are shown on its clock. */
  timeZone: string;
  /** The zone of the timestamps that are stored without one. */
  storedIn: string;
}

/** YYYY-MM-DD, which is how Swedish dates are written. */
export function dateIn(timeZone: string, moment: Date): string {
  return dateFormatIn(timeZone).format(moment);
}

/** Throws a `RangeError` if there is no such zone. Making a format takes some fifty times as long as using it. */
const dateFormatIn = remembered((timeZone: string) => new Intl.DateTimeFormat('sv-SE', { timeZone }));

/** Whether a text names a zone by its place, or is UTC. Abbreviations do not count, since Intl takes BST for Dhaka. */
export function isZoneName(name: string): boolean {
  if (!/^(utc|gmt|[a-z]+\/[\w/+-]+)$/i.test(name)) return false;
  try {
    dateFormatIn(name);
    return true;
  } catch (error) {
    if (error instanceof RangeError) return false;
    throw error;
  }
}

/** The IANA name for what an admin typed. */
export function readTimeZone(typed: string): string {
  const name = typed.trim();
  // A name with a number misleads: Etc/GMT+5 is five hours behind, not ahead.
  if (/\d/.test(name) || !isZoneName(name)) {
    throw new UserError('Give a time zone by its IANA name, such as Europe/Berlin, America/New_York or UTC.');
  }
  const { timeZone } = dateFormatIn(name).resolvedOptions();
  // Intl gives the older name of a renamed zone, such as Asia/Calcutta. A name that was typed properly is kept.
  const isRenamed = timeZone !== UTC && timeZone.toLowerCase() !== name.toLowerCase();
  return isRenamed && /^[A-Z].*\/[A-Z]/.test(name) ? name : timeZone;
}

export const MONTHS = 'January February March April May June July August September October November December'.split(
  ' ',
);
export const WEEKDAYS = 'Monday Tuesday Wednesday Thursday Friday Saturday Sunday'.split(' ');

/** The place of a month's name in the year, counted from 0, or NaN. Its first three letters or more are enough. */
export const monthIndex = (text: string) => nameIndex(MONTHS, text);
export const weekdayIndex = (text: string) => nameIndex(WEEKDAYS, text);

export const monthName = (index: number) => MONTHS[index % 12]?.slice(0, 3) ?? '';
export const weekdayName = (index: number) => WEEKDAYS[index % 7]?.slice(0, 3) ?? '';

function nameIndex(names: string[], text: string): number {
  const start = text.toLowerCase().replace(/\.$/, '');
  const index = names.findIndex((name) => start.length >= 3 && name.toLowerCase().startsWith(start));
  return index === -1 ? Number.NaN : index;
}

/** Minutes since 1970 on the clock as written, whatever its offset and our own time zone, or NaN. */
export function minutesOf(text: string): number {
  const [, year, month, day, time = '00:00'] =
    /^(\d{4})[-/]?(\d\d)[-/]?(\d\d)(?:[ T](\d\d:\d\d)(?::00(?:\.0+)?)?(?:Z|[+-]\d\d(?::?\d\d)?)?)?$/.exec(text) ?? [];
  const date = new Date(`${year}-${month}-${day}T${time}Z`);
  return date.getUTCDate() === Number(day) ? date.getTime() / 60_000 : Number.NaN;
}

/**
 * Makes months or weekdays that run past the end of their cycle keep ascending: Nov, Dec, Jan (10, 11, 0) become 10,
 * 11, 12. Indexes in any other order are returned as they are.
 */
export function unwound(indexes: number[], cycle: number): number[] {
  const [first = 0] = indexes;
  const shifted = indexes.map((index) => (index < first ? index + cycle : index));
  const distinct = [...new Set(shifted)];
  const span = (positions: number[]) => Math.max(...positions) - Math.min(...positions);
  const ascends = distinct.every((at, row) => at > (distinct[row - 1] ?? -1));
  return ascends && span(shifted) <= span(indexes) ? shifted : indexes;
}

/** A wait in words, such as "5 minutes". It is rounded up, so that someone who waits that long is not refused again. */
export function waitWords(waitMs: number): string {
  const minutes = Math.max(Math.ceil(waitMs / 60_000), 1);
  if (minutes > 90) return `${Math.ceil(minutes / 60)} hours`;
  return minutes === 1 ? 'a minute' : `${minutes} minutes`;
}
