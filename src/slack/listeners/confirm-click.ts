import { decideQuestion } from '../../jobs/decide-question.ts';
import { isSameAdmission } from '../../jobs/delivery.ts';
import type { JobQueue } from '../../jobs/job-queue.ts';
import { readDecision } from '../messages/confirm-buttons.ts';
import { admitQuestion } from '../screen-question.ts';
import type { SlackParts } from '../slack-parts.ts';
import { ackOnceSaved, type Click } from './click.ts';

const NOT_WAITING = 'That has been decided already, so this click changed nothing.';
const UNKNOWN = "I don't know of that question in this channel. Ask it again.";
const REBOUND = 'This channel has been bound to other data since that query was written. Ask again.';

/** Only saves the decision. A worker changes the message, so that no update can overtake the answer. */
export async function confirmClick(parts: SlackParts & { queue: JobQueue }, click: Click): Promise<void> {
  await ackOnceSaved(parts, click, saveDecision(parts, click));
}

async function saveDecision(
  parts: SlackParts & { queue: JobQueue },
  { action, body }: Click,
): Promise<{ saved: true } | { notice: string }> {
  const decision = readDecision('value' in action ? action.value : undefined);
  const question = decision && (await parts.store.questions.find(decision.questionId));
  if (!decision || !question || question.channelId !== body.channel?.id) return { notice: UNKNOWN };
  if (question.userId !== body.user.id) return { notice: `Only <@${question.userId}>, who asked, can decide that.` };
  // Cancelling reads and shows no data, so it needs no access.
  if (decision.goAhead) {
    const admission = await admitQuestion(parts, question);
    if ('notice' in admission) return admission;
    if (!isSameAdmission(admission, question)) return { notice: REBOUND };
  }
  return (await decideQuestion(parts, question, decision)) ? { saved: true } : { notice: NOT_WAITING };
}
