import { nextRun } from '../../worker/schedules/next-run.ts';
import { findBinding } from '../admission.ts';
import { publishHome } from '../home/publish-home.ts';
import { noLongerOpen } from '../messages/notices.ts';
import type { SlackParts } from '../slack-parts.ts';
import { ackOnceDone, type Click, clickedValue } from './click.ts';

/** A click in the Home tab, which has no channel to reply in, so a notice goes at the top of the tab. */
export async function scheduleClick(parts: SlackParts, click: Click): Promise<void> {
  const result = await ackOnceDone(parts, click.ack, changeSchedule(parts, click));
  await publishHome(parts, click.body.user.id, result?.notice);
}

async function changeSchedule(parts: SlackParts, click: Click): Promise<{ notice: string } | undefined> {
  const { schedules } = parts.store;
  const schedule = await schedules.find(clickedValue(click) ?? '');
  if (schedule?.userId !== click.body.user.id) return { notice: 'You have no such schedule.' };
  const { id } = schedule;
  if (click.action.action_id === 'schedule_pause') await schedules.pause(id);
  else if (click.action.action_id === 'schedule_delete') await schedules.remove(id);
  else {
    const verdict = await findBinding(parts, { ...schedule, scheduleId: id }, schedule);
    if (!('database' in verdict)) {
      return { notice: `It stays paused. ${'notice' in verdict ? verdict.notice : noLongerOpen(schedule.database)}` };
    }
    await schedules.resume(id, nextRun(schedule.recurrence, Date.now()));
  }
  return undefined;
}
