import { Temporal } from 'temporal-polyfill';
import { remembered } from './remembered.ts';

/** Times outside these years are not moved. They are markers such as `9999-12-31`, or older than time zones. */
export const FIRST_YEAR = 1900;
export const END_YEAR = 2100;

/** From `start` on the first zone's clock, the second zone's clock is `shift` ahead. Both are in seconds. */
interface Step {
  /** Counted from 1970-01-01 00:00 on that clock. */
  start: number;
  shift: number;
}

const FIRST = Date.UTC(FIRST_YEAR, 0) / 1000;
export const END = Date.UTC(END_YEAR, 0) / 1000;

/**
 * How to turn a time on one zone's clock into the same moment on another's, in order of time. It serves the engines
 * that know no zones. A time that the first clock skips or repeats is read with the offset from before the change.
 */
export function shiftSteps(from: string, to: string): Step[] {
  return stepsFrom(from)(to);
}

const stepsFrom = remembered((from: string) => remembered((to: string) => listSteps(from, to)));

function listSteps(from: string, to: string): Step[] {
  const [source, target] = [offsetsOf(from), offsetsOf(to)];
  const onSourceClock = source.map(({ start, shift }, index) => ({
    start: start + Math.max(shift, source[index - 1]?.shift ?? shift),
    shift,
  }));
  const starts = [
    ...onSourceClock.map(({ start }) => start),
    ...target.map(({ start }) => start + shiftAt(source, start)),
  ];
  const all = [FIRST, ...starts.filter((start) => FIRST < start && start < END).sort((a, b) => a - b)].map((start) => {
    const offset = shiftAt(onSourceClock, start);
    return { start, shift: shiftAt(target, start - offset) - offset };
  });
  return [...all, { start: END, shift: 0 }].filter(({ shift }, index) => shift !== (all[index - 1]?.shift ?? 0));
}

/** The shift in force at a time, which is zero before the first step. */
export function shiftAt(steps: Step[], seconds: number): number {
  let [low, high] = [0, steps.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((steps[middle]?.start ?? Number.POSITIVE_INFINITY) <= seconds) low = middle + 1;
    else high = middle;
  }
  return steps[low - 1]?.shift ?? 0;
}

const ISO_TIMESTAMP =
  /^(\d{4}-\d\d-\d\d)[ T]([01]\d|2[0-3]):([0-5]\d)(:[0-5]\d(?:\.\d+)?)? ?(Z|UTC|([+-])(\d\d):?(\d\d)?)?$/i;
const DAY_SECONDS = 86_400;

/**
 * Rewrites an ISO timestamp as `YYYY-MM-DD HH:MM:SS` on the clock of `to`. Its own offset, if it has one, outranks
 * `from`. Any other text, such as a date without a time, gives undefined.
 */
export function convertTimestamp(text: string, from: string, to: string): string | undefined {
  const parts = ISO_TIMESTAMP.exec(text);
  if (!parts) return undefined;
  const [, day = '', hour, minute, second = ':00', zone, sign, zoneHours = 0, zoneMinutes = 0] = parts;
  const offset = (sign === '-' ? -60 : 60) * (Number(zoneHours) * 60 + Number(zoneMinutes));
  const midnight = midnightOf(day);
  const seconds = midnight + Number(hour) * 3600 + Number(minute) * 60 + Number(second.slice(1, 3)) - offset;
  if (!(FIRST <= seconds && seconds < END)) return undefined;
  const moved = seconds + shiftAt(shiftSteps(zone ? 'UTC' : from, to), seconds);
  const days = Math.floor(moved / DAY_SECONDS);
  const time = moved - days * DAY_SECONDS;
  const two = (number: number) => String(Math.floor(number)).padStart(2, '0');
  return `${dayAt(days)} ${two(time / 3600)}:${two((time / 60) % 60)}:${two(time % 60)}${second.slice(3)}`;
}

// SQLite calls `convertTimestamp` for every row, and `Date` would take most of the time, so each day is cached.
const midnightOf = remembered((day: string) => Date.parse(day) / 1000);
const dayAt = remembered((days: number) => new Date(days * DAY_SECONDS * 1000).toISOString().slice(0, 10));

/** A zone's offsets, as the steps from UTC to it. Listing them takes about 100 ms. */
const offsetsOf = remembered((zone: string) => {
  const steps: Step[] = [];
  let at: Temporal.ZonedDateTime | null = Temporal.Instant.from('1899-12-01T00:00Z').toZonedDateTimeISO(zone);
  for (; at && at.epochMilliseconds < END * 1000; at = at.getTimeZoneTransition('next')) {
    steps.push({ start: at.epochMilliseconds / 1000, shift: at.offsetNanoseconds / 1e9 });
  }
  return steps;
});
