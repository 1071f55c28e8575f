import { setTimeout as sleep } from 'node:timers/promises';
import type { BlockAction, SlackActionMiddlewareArgs } from '@slack/bolt';
import type { ModalView } from '@slack/types';
import type { Question } from '../../store/store.ts';
import { NOT_SAVED } from '../messages/notices.ts';
import { loggable, slackCode } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';

// A click is saved before its ack, but only once Slack has said who is clicking. If that is slow, the ack goes
// first, well within Slack's 3 s.
export const ACK_BY_MS = 1000;

export const UNKNOWN_QUESTION = "I don't know of that question in this channel. Ask it again.";

export type Click = SlackActionMiddlewareArgs<BlockAction>;
export type Saving<Saved = true> = Promise<{ saved: Saved } | { notice: string }>;

/** Acks when `work` is done or has taken too long, and gives its result. */
export async function ackOnceDone<Result>(
  parts: SlackParts,
  ack: () => Promise<void>,
  work: Promise<Result>,
): Promise<Result | { notice: string }> {
  const saving = work.catch((error) => {
    parts.logger.error({ error: loggable(error) }, 'Could not save a click');
    return { notice: NOT_SAVED };
  });
  await Promise.race([saving, sleep(ACK_BY_MS)]);
  await ackClick(parts, ack);
  return saving;
}

/** What was clicked still holds if the socket has dropped meanwhile. */
export function ackClick({ logger }: SlackParts, ack: () => Promise<void>): Promise<void> {
  return ack().catch((error) => logger.warn({ error: loggable(error) }, 'Could not ack a click'));
}

/** For a click on a message. Where `work` ends in a notice, the person is told that. */
export async function ackOnceSaved<Saved>(
  parts: SlackParts,
  click: Click,
  work: Saving<Saved>,
): Promise<Saved | undefined> {
  const result = await ackOnceDone(parts, click.ack, work);
  if ('saved' in result) return result.saved;
  await tellClicker(click, result.notice);
  return undefined;
}

export async function tellClicker({ respond, body }: Click, text: string): Promise<void> {
  await respond({ text, response_type: 'ephemeral', replace_original: false, thread_ts: body.message?.thread_ts });
}

/** A click can open one modal, within 3 s. */
export async function openModal({ workspace }: SlackParts, { body }: Click, view: ModalView): Saving {
  try {
    await workspace.posts.views.open({ trigger_id: body.trigger_id, view });
    return { saved: true };
  } catch (error) {
    if (slackCode(error) !== 'expired_trigger_id') throw error;
    return { notice: 'That took too long for Slack to open the form. Click again.' };
  }
}

export function clickedValue({ action }: Click): string | undefined {
  return 'value' in action ? action.value : undefined;
}

/** Undefined unless the click came from the question's own channel. */
export async function clickedQuestion(
  { store }: SlackParts,
  { body }: Click,
  questionId: string | undefined,
): Promise<Question | undefined> {
  const question = questionId ? await store.questions.find(questionId) : undefined;
  return question && question.channelId === body.channel?.id ? question : undefined;
}
