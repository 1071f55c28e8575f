import { stopQuestion } from '../../app/decide-question.ts';
import type { ListenerParts } from '../slack-parts.ts';
import { ackOnceSaved, type Click, clickedQuestion, clickedValue, type Saving, UNKNOWN_QUESTION } from './click.ts';

export async function stopClick(parts: ListenerParts, click: Click): Promise<void> {
  await ackOnceSaved(parts, click, saveStop(parts, click));
}

async function saveStop(parts: ListenerParts, click: Click): Saving {
  const question = await clickedQuestion(parts, click, clickedValue(click));
  if (!question) return { notice: UNKNOWN_QUESTION };
  const { id: questionId, channelId } = question;
  const ts = click.body.message?.ts;
  // The click may be the first that is heard of a placeholder whose post got no reply.
  if (ts) await parts.store.questions.reportPlaceholder({ questionId, channelId, ts });
  const userId = click.body.user.id;
  if (userId !== question.userId && !(await parts.directory.isAdmin(userId))) {
    return { notice: `Only <@${question.userId}>, who asked, or an admin can stop that.` };
  }
  const isStopped = await stopQuestion(parts, question, userId);
  return isStopped ? { saved: true } : { notice: 'That is no longer running, so there was nothing to stop.' };
}
