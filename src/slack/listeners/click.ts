import type { BlockAction, SlackActionMiddlewareArgs } from '@slack/bolt';
import type { ModalView } from '@slack/types';
import { type Member, type Refusal, RefusedError } from '../../app/access.ts';
import { isStoreAway } from '../../store/backends/store-away.ts';
import type { Receipt } from '../intake/intake.ts';
import { NOT_SAVED, refusalNotice } from '../messages/notices.ts';
import { loggable, slackCode } from '../slack-errors.ts';
import type { ListenerParts, SlackParts } from '../slack-parts.ts';

const TOO_LATE = 'That took too long for Slack to open the form. Click again.';

/** A click, with the person who made it and the value of its button. */
export type Click = SlackActionMiddlewareArgs<BlockAction> & Receipt & { member: Member; value: string };

/** What to tell the person who clicked, if anything: a refusal, or a notice in Slack markup. */
export type Feedback = Refusal | string | undefined;

/** Makes the listener for a button on a message. The person who clicked is shown the feedback in private. */
export function messageClick(handle: (parts: ListenerParts, click: Click) => Promise<Feedback>) {
  return async (parts: ListenerParts, click: Click) => {
    const notice = await ackOnceDone(parts, click.ack, handle(parts, click));
    if (notice) await tellClicker(click, notice);
  };
}

/** Acks when `work` is done, and words its feedback. While the store is away it rejects, so that the click is kept. */
export async function ackOnceDone(parts: SlackParts, ack: () => Promise<void>, work: Promise<Feedback>) {
  const feedback = await work.catch((error) =>
    error instanceof RefusedError ? error.refusal : notSaved(parts, error),
  );
  await ack();
  return typeof feedback === 'object' ? refusalNotice(parts, feedback) : feedback;
}

export function notSaved({ logger }: SlackParts, error: unknown): string {
  if (isStoreAway(error)) throw error;
  logger.error({ error: loggable(error) }, 'Could not save a click');
  return NOT_SAVED;
}

export async function tellClicker({ respond, body }: Click, text: string): Promise<void> {
  await respond({ text, response_type: 'ephemeral', replace_original: false, thread_ts: body.message?.thread_ts });
}

/** A click can open one modal, within 3 s. Gives a notice if that time is over. */
export async function openModal({ workspace }: SlackParts, { body, isDelayed }: Click, view: ModalView) {
  if (isDelayed) return TOO_LATE;
  try {
    await workspace.posts.views.open({ trigger_id: body.trigger_id, view });
    return undefined;
  } catch (error) {
    if (slackCode(error) !== 'expired_trigger_id') throw error;
    return TOO_LATE;
  }
}

/** Undefined unless the click came from the question's own channel, which shows that the person is in that channel. */
export async function clickedQuestion({ store }: SlackParts, { body }: Click, questionId: string | undefined) {
  const question = questionId ? await store.questions.find(questionId) : undefined;
  return question && question.channelId === body.channel?.id ? question : undefined;
}
