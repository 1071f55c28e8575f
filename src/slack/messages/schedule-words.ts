import { WEEKDAYS } from '../../core/time.ts';
import type { Recurrence, Schedule } from '../../store/schedules.ts';
import type { PostsWhen } from '../../store/tables.ts';

const SHORTEST_MONTH_DAYS = 28;

export const POSTS_WHEN: Record<PostsWhen, string> = {
  always: 'Every time',
  rows: 'Only when there are rows',
  changed: 'Only when the result has changed',
};

export function describeDays({ every, day = 1 }: Pick<Recurrence, 'every' | 'day'>): string {
  switch (every) {
    case 'day':
      return 'Daily';
    case 'weekday':
      return 'Daily, Monday to Friday';
    case 'week':
      return `Weekly, on ${WEEKDAYS[day - 1]}`;
    case 'month':
      return `Monthly, on day ${day}${day > SHORTEST_MONTH_DAYS ? " (or a shorter month's last)" : ''}`;
  }
}

export function describeSchedule(schedule: Pick<Schedule, 'recurrence' | 'postsWhen' | 'nextAt'>): string {
  const { recurrence, postsWhen, nextAt } = schedule;
  const { time, timeZone } = recurrence;
  const condition = postsWhen === 'always' ? '' : `, ${POSTS_WHEN[postsWhen].toLowerCase()}`;
  const next = nextAt && new Date(nextAt).toLocaleDateString('en-GB', { timeZone, dateStyle: 'full' });
  return `${describeDays(recurrence)} at ${time} (${timeZone})${condition}. ${next ? `Next on ${next}.` : 'Paused.'}`;
}
