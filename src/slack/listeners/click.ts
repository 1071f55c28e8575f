import type { BlockAction, SlackActionMiddlewareArgs } from '@slack/bolt';
import type { ModalView } from '@slack/types';
import { asMember, type Member, type Refusal } from '../../app/access.ts';
import { isStoreAway } from '../../store/backends/store-away.ts';
import type { Question } from '../../store/questions/questions.ts';
import type { Receipt } from '../intake/intake.ts';
import { NOT_SAVED, refusalNotice } from '../messages/notices.ts';
import { loggable, slackCode } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';

const TOO_LATE = { notice: 'That took too long for Slack to open the form. Click again.' };

export const UNKNOWN_QUESTION: Refusal = { kind: 'unknown-question' };

export type Click = SlackActionMiddlewareArgs<BlockAction> & Receipt;
export type Saving<Saved = true> = Promise<{ saved: Saved } | { notice: string }>;

/** Acks when `work` is done, and gives its result. While the store is away it rejects, so that the click is kept. */
export async function ackOnceDone<Result>(
  parts: SlackParts,
  ack: () => Promise<void>,
  work: Promise<Result>,
): Promise<Result | { notice: string }> {
  const result = await work.catch((error) => notSaved(parts, error));
  await ack();
  return result;
}

export function notSaved({ logger }: SlackParts, error: unknown): { notice: string } {
  if (isStoreAway(error)) throw error;
  logger.error({ error: loggable(error) }, 'Could not save a click');
  return { notice: NOT_SAVED };
}

/** Acks a click on a message when `work` is done. If that ends in a notice, the person who clicked is shown it. */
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

/** Puts what `app/` made of a click into words. */
export async function saving(parts: SlackParts, request: Refusal | Promise<Refusal | undefined>): Saving {
  const refusal = await request;
  return refusal ? { notice: refusalNotice(parts, refusal) } : { saved: true };
}

export function clicker({ body }: Click): Member {
  return asMember(body.user.id);
}

export async function tellClicker({ respond, body }: Click, text: string): Promise<void> {
  await respond({ text, response_type: 'ephemeral', replace_original: false, thread_ts: body.message?.thread_ts });
}

/** A click can open one modal, within 3 s. */
export async function openModal({ workspace }: SlackParts, { body, isDelayed }: Click, view: ModalView): Saving {
  if (isDelayed) return TOO_LATE;
  try {
    await workspace.posts.views.open({ trigger_id: body.trigger_id, view });
    return { saved: true };
  } catch (error) {
    if (slackCode(error) !== 'expired_trigger_id') throw error;
    return TOO_LATE;
  }
}

export function clickedValue({ action }: Click): string | undefined {
  return 'value' in action ? action.value : undefined;
}

/** Undefined unless the click came from the question's own channel, which shows that the person is in that channel. */
export async function clickedQuestion(
  { store }: SlackParts,
  { body }: Click,
  questionId: string | undefined,
): Promise<Question | undefined> {
  const question = questionId ? await store.questions.find(questionId) : undefined;
  return question && question.channelId === body.channel?.id ? question : undefined;
}
