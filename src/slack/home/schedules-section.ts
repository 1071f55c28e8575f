import type { Button, KnownBlock } from '@slack/types';
import { clip } from '../../core/text.ts';
import type { Schedule } from '../../store/store.ts';
import { header, paragraph, plain, run, smallPrint } from '../messages/blocks.ts';
import { button } from '../messages/buttons.ts';
import { describeSchedule } from '../messages/schedules.ts';
import { isDirectMessage } from '../screen-question.ts';
import type { SlackParts } from '../slack-parts.ts';
import { noticeBlock, type Viewer } from './section.ts';

export const SCHEDULE_ACTION = /^schedule_(?:pause|resume|delete)$/;

const MAX_QUESTION_CHARS = 200;

export async function schedulesSection({ store }: SlackParts, { userId, open }: Viewer): Promise<KnownBlock[]> {
  const schedules = await store.schedules.listFor(userId);
  if (schedules.length > 0) return [header('Your schedules'), ...schedules.flatMap(scheduleBlocks)];
  if (open.length === 0) return [];
  return [header('Your schedules'), smallPrint('Click "Repeat this" on an answer to get it daily, weekly or monthly.')];
}

function scheduleBlocks(schedule: Schedule): KnownBlock[] {
  const { id, question, channelId, nextAt, fault } = schedule;
  const where = isDirectMessage(channelId)
    ? [run(' · by direct message')]
    : [run(' · '), { type: 'channel', channel_id: channelId } as const];
  const toggle = nextAt === null ? button('schedule_resume', 'Resume', id) : button('schedule_pause', 'Pause', id);
  return [
    paragraph(run(clip(question, MAX_QUESTION_CHARS), 'bold'), ...where, run(`\n${describeSchedule(schedule)}`)),
    ...(fault ? [noticeBlock(`⚠️ ${fault}`)] : []),
    { type: 'actions', elements: [toggle, deleteButton(id)] },
  ];
}

function deleteButton(id: string): Button {
  return {
    ...button('schedule_delete', 'Delete', id),
    style: 'danger',
    confirm: {
      title: plain('Delete this schedule?'),
      text: plain('Its earlier answers stay where they are.'),
      confirm: plain('Delete'),
      deny: plain('Keep'),
    },
  };
}
