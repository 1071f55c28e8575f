import { Temporal } from 'temporal-polyfill';
import type { Recurrence } from '../store/questions/schedules.ts';

/**
 * The first time after `afterMs` at which it is due. A time that the clocks skip comes that much later, and one that
 * they pass twice counts the first time.
 */
export function nextRun(recurrence: Recurrence, afterMs: number): number {
  const { time, timeZone } = recurrence;
  const today = Temporal.Instant.fromEpochMilliseconds(afterMs).toZonedDateTimeISO(timeZone).toPlainDate();
  // Yesterday's run may have been pushed past midnight by the clocks.
  for (let date = today.subtract({ days: 1 }); ; date = date.add({ days: 1 })) {
    if (!fallsOn(recurrence, date)) continue;
    const { epochMilliseconds } = date.toZonedDateTime({ timeZone, plainTime: time });
    if (epochMilliseconds > afterMs) return epochMilliseconds;
  }
}

function fallsOn({ every, day = 1 }: Recurrence, date: Temporal.PlainDate): boolean {
  switch (every) {
    case 'day':
      return true;
    case 'weekday':
      return date.dayOfWeek <= 5;
    case 'week':
      return date.dayOfWeek === day;
    case 'month':
      return date.day === Math.min(day, date.daysInMonth);
  }
}
