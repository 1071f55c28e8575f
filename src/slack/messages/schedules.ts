import type { ModalView, PlainTextOption } from '@slack/types';
import { z } from 'zod';
import { WEEKDAYS } from '../../core/time.ts';
import { thresholdWords } from '../../present/alerts.ts';
import type { Recurrence, Schedule } from '../../store/questions/schedules.ts';
import type { PostsWhen } from '../../store/tables.ts';
import { input, paragraph, plain, run, smallPrint } from './blocks.ts';

export const REPEAT_FORM = 'repeat_form';

const SHORTEST_MONTH_DAYS = 28;

const POSTS_WHEN: Record<PostsWhen, string> = {
  always: 'Every time',
  rows: 'Only when there are rows',
  changed: 'Only when the result has changed',
};

type Days = Pick<Recurrence, 'every' | 'day'>;

const upTo = (last: number, every: Days['every']) => Array.from({ length: last }, (_, at) => ({ every, day: at + 1 }));
// One menu holds every choice of days, since a modal cannot show or hide a field without a round trip.
const DAYS = new Map<string, Days>(
  ([{ every: 'day' }, { every: 'weekday' }, ...upTo(7, 'week'), ...upTo(31, 'month')] as Days[]).map((days) => [
    [days.every, days.day].filter(Boolean).join(':'),
    days,
  ]),
);

const selected = <Value extends z.ZodType>(value: Value) => z.object({ selected_option: z.object({ value }) });
const valuesSchema = z.object({
  days: z.object({ days: selected(z.string()) }),
  time: z.object({ time: z.object({ selected_time: z.iso.time({ precision: -1 }) }) }),
  posts: z.object({ posts: selected(z.enum(['always', 'rows', 'changed'])) }),
});

export function repeatForm(questionId: string, question: string, timeZone: string): ModalView {
  const days = Array.from(DAYS, ([value, choice]) => option(describeDays(choice), value));
  const posts = Object.entries(POSTS_WHEN).map(([value, label]) => option(label, value));
  return {
    type: 'modal',
    callback_id: REPEAT_FORM,
    private_metadata: questionId,
    title: plain('Repeat this'),
    submit: plain('Schedule'),
    close: plain('Cancel'),
    blocks: [
      paragraph(run(question, 'bold')),
      input('How often', { type: 'static_select', action_id: 'days', options: days, initial_option: days[0] }),
      input(`Time (${timeZone})`, { type: 'timepicker', action_id: 'time', initial_time: '09:00' }),
      input('Post', { type: 'radio_buttons', action_id: 'posts', options: posts, initial_option: posts[0] }),
      smallPrint(
        'Answers are posted in this conversation, for as long as you can ask this here. ' +
          '"Last week" means the week before each run.',
      ),
    ],
  };
}

export function readRepeatForm(values: unknown): (Days & { time: string; postsWhen: PostsWhen }) | undefined {
  const form = valuesSchema.safeParse(values).data;
  const days = form && DAYS.get(form.days.days.selected_option.value);
  return days && { ...days, time: form.time.time.selected_time, postsWhen: form.posts.posts.selected_option.value };
}

function option(label: string, value: string): PlainTextOption {
  return { text: plain(label), value };
}

function describeDays({ every, day = 1 }: Days): string {
  return {
    day: 'Daily',
    weekday: 'Daily, Monday to Friday',
    week: `Weekly, on ${WEEKDAYS[day - 1]}`,
    month: `Monthly, on day ${day}${day > SHORTEST_MONTH_DAYS ? " (or a shorter month's last)" : ''}`,
  }[every];
}

export function describeTiming(recurrence: Recurrence): string {
  return `${describeDays(recurrence)} at ${recurrence.time} (${recurrence.timeZone})`;
}

export function describeSchedule(schedule: Omit<Schedule, 'fault'>): string {
  const { recurrence, postsWhen, alert, nextAt, repeats } = schedule;
  const file = repeats.showAs?.file && `, with ${repeats.showAs.file === 'csv' ? 'a CSV' : 'an Excel'} file`;
  const { timeZone } = recurrence;
  const condition = alert
    ? `, only when it goes ${thresholdWords(alert)}`
    : postsWhen !== 'always' && `, ${POSTS_WHEN[postsWhen].toLowerCase()}`;
  const next = nextAt && new Date(nextAt).toLocaleDateString('en-GB', { timeZone, dateStyle: 'full' });
  return `${describeTiming(recurrence)}${file ?? ''}${condition || ''}. ${next ? `Next on ${next}.` : 'Paused.'}`;
}
