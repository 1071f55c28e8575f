import { type Calendar, isoDate, later, startOf, TIME_UNITS, type TimeUnit, type WallTime } from '../core/calendar.ts';
import type { DatePart, DateSyntax } from '../sql/date-syntax.ts';
import { GRAINS, type Grain, type Window } from './definitions.ts';

/** Each unit as a number of the three units by which every engine can move a time. */
const STEPS: Record<TimeUnit, [size: number, unit: Parameters<DateSyntax['add']>[2]]> = {
  second: [1, 'second'],
  minute: [60, 'second'],
  hour: [3600, 'second'],
  day: [1, 'day'],
  week: [7, 'day'],
  month: [1, 'month'],
  quarter: [3, 'month'],
  year: [12, 'month'],
};

export function grainNamed(word: string | undefined): Grain | undefined {
  return GRAINS.find((grain) => grain === word?.toLowerCase());
}

export function unitOf(grain: Grain): TimeUnit {
  return grain === 'fiscal_quarter' ? 'quarter' : grain === 'fiscal_year' ? 'year' : grain;
}

export function isFiner(a: Grain, b: Grain): boolean {
  return TIME_UNITS.indexOf(unitOf(a)) < TIME_UNITS.indexOf(unitOf(b));
}

export function finestOf(grains: Grain[]): Grain | undefined {
  return grains.find((grain) => !grains.some((other) => isFiner(other, grain)));
}

/** Whether each period of `outer` is made of whole periods of `inner`. Weeks fit into nothing longer. */
export function fitsInto(inner: Grain, outer: Grain): boolean {
  if (inner === outer) return true;
  if (inner === 'week' || !isFiner(inner, outer)) return false;
  return unitOf(inner) !== 'quarter' || inner.startsWith('fiscal') === outer.startsWith('fiscal');
}

/** The number of months in a window that is counted in months, quarters or years. */
export function monthsIn({ count, unit }: Window): number | undefined {
  const [size, step] = STEPS[unit];
  return step === 'month' ? count * size : undefined;
}

export function backwards({ count, unit }: Window): Window {
  return { count: -count, unit };
}

/** Cuts time into a database's periods, both in SQL and for the dates that a query gives. */
export class Periods {
  readonly #syntax: DateSyntax;
  readonly #calendar: Calendar;

  constructor(syntax: DateSyntax, calendar: Calendar) {
    this.#syntax = syntax;
    this.#calendar = calendar;
  }

  /** The start of the period that holds a time. */
  startOf(grain: Grain, time: WallTime): WallTime {
    const { count, unit } = this.#lagOf(grain);
    return later(startOf(unitOf(grain), later(time, -count, unit)), count, unit);
  }

  /** The first start of a period at or after a time. */
  nextStart(grain: Grain, time: WallTime): WallTime {
    const start = this.startOf(grain, time);
    return start === time ? time : later(start, 1, unitOf(grain));
  }

  startSql(grain: Grain, time: string): string {
    const lag = this.#lagOf(grain);
    if (lag.count === 0) return this.#syntax.startOf(unitOf(grain), time);
    const usual = this.#syntax.startOf(unitOf(grain), this.movedSql(time, backwards(lag)));
    return this.#syntax.startOf('day', this.movedSql(usual, lag));
  }

  movedSql(time: string, { count, unit }: Window): string {
    const [size, step] = STEPS[unit];
    return this.#syntax.add(time, String(count * size), step);
  }

  partSql(part: DatePart, time: string): string {
    return this.#syntax.part(part, time);
  }

  /** A time as a literal, which every engine compares rightly with its dates and timestamps. */
  literal(time: WallTime): string {
    const clock = new Date(time).toISOString().slice(11, 19);
    return `'${isoDate(time)}${clock === '00:00:00' ? '' : ` ${clock}`}'`;
  }

  /** How much later this database's periods start than those that start on Mondays and in January. */
  #lagOf(grain: Grain): Window {
    if (grain === 'week') return { count: this.#calendar.firstWeekday - 1, unit: 'day' };
    return { count: grain.startsWith('fiscal') ? this.#calendar.fiscalMonth - 1 : 0, unit: 'month' };
  }
}
