import type { TimeUnit } from '../core/calendar.ts';

export const DATE_PARTS = ['year', 'quarter', 'month', 'day', 'dow', 'doy'] as const;
/** `dow` is the day of the week, from 1 for Monday to 7, and `doy` is the day of the year. */
export type DatePart = (typeof DATE_PARTS)[number];

/** How an engine's SQL works with the calendar. Each function takes the SQL for a date or a timestamp. */
export interface DateSyntax {
  /** The start of the unit that holds a time: a date for a day or longer, or else a timestamp. Weeks start on Monday. */
  startOf(unit: TimeUnit, time: string): string;
  /**
   * A time moved by some units, where `count` is SQL for a whole number. A month after 31 January is the last day of
   * February. The result may be a date or a timestamp, so it goes through `startOf` before it is compared or shown.
   */
  add(time: string, count: string, unit: 'second' | 'day' | 'month'): string;
  /** A part of a date, as a whole number. */
  part(part: DatePart, time: string): string;
}
