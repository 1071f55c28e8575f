import { WebAPIRequestError } from '@slack/web-api';
import { loggableError } from '../../core/errors.ts';
import type { OutboxTask } from '../../store/outbox.ts';
import type { Reply } from '../../store/outcome.ts';
import { messageKey, type Question } from '../../store/questions/questions.ts';
import type { PostedQuestion } from '../../worker/delivery.ts';
import { isDirectMessage } from '../directory.ts';
import { QUEUED, schedulePaused } from '../messages/notices.ts';
import { lastingRefusal, loggable, warnOf } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { AS_WRITTEN } from '../workspace.ts';

const TIMEOUT_MS = 10_000;

type Notification = Extract<OutboxTask, { kind: 'notify' }>;

// These texts hold nothing of the question or its data, so they need no check of who may read them.
const NEWS: Record<Notification['news'], string> = {
  answer: 'your answer is ready.',
  'no-answer': 'I could not answer your question. My reply to it says why.',
  'go-ahead': 'your question needs your go-ahead.',
  choice: 'your question needs a choice from you.',
};
const NEWS_OF_STATUS: Record<Reply['status'], Notification['news']> = {
  answered: 'answer',
  replied: 'answer',
  confirm: 'go-ahead',
  clarify: 'choice',
  choose: 'choice',
  declined: 'no-answer',
  refused: 'no-answer',
  failed: 'no-answer',
};

const QUEUED_AFTER_MS = 3000;
// A flood of questions must leave most of Slack's rate limits to their answers.
const QUEUED_NOTICES_PER_CHECK = 5;
const QUEUED_CHECK_MS = 1000;

/** Shows a notice to the asker alone. Throws if it is worth trying again. */
export async function tellAsker(parts: SlackParts, question: Question, text: string): Promise<void> {
  // A command's response URL works where the bot cannot post, but only for half an hour.
  if (question.responseUrl && (await respondPrivately(question.responseUrl, text))) return;
  const { key, channelId, threadTs, chosenQuery } = question;
  // Slack shows no private notice in a thread that has no replies. A mention outside a thread would have started one
  // with its answer, and so may a chosen reading. Their notices go in the channel.
  const thread = threadTs && !chosenQuery && key !== messageKey(channelId, threadTs) ? threadTs : undefined;
  await unlessRefused(parts, question, tell(parts, question.userId, channelId, text, thread));
}

/** Replies to a command or a click. False if its response URL is spent. Throws if it is worth trying again. */
export async function respondPrivately(responseUrl: string, text: string, isClick = false): Promise<boolean> {
  const response = await fetch(responseUrl, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    // A reply to a click would otherwise take the place of the message that was clicked.
    body: JSON.stringify({ response_type: 'ephemeral', text, ...(isClick && { replace_original: false }) }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  await response.body?.cancel();
  if (response.status === 429 || response.status >= 500) throw new Error(`A response URL gave ${response.status}`);
  return response.ok;
}

/** Pauses the schedule of a run, and tells its owner by direct message. Throws if it is worth trying again. */
export async function pauseSchedule(parts: SlackParts, run: Question, notice: string): Promise<void> {
  const schedule = run.scheduleId && (await parts.store.schedules.find(run.scheduleId));
  if (!schedule) return;
  await unlessRefused(parts, run, post(parts, run.userId, schedulePaused(run.text, notice)));
  // The pause comes last: a paused schedule's run is not tried again, so a failed notice would never be sent.
  await parts.store.schedules.pause(schedule.id, notice);
}

/** The id of the bot's own conversation with a person. */
export async function openDirectMessage({ workspace }: SlackParts, userId: string): Promise<string> {
  const { channel } = await workspace.posts.conversations.open({ users: userId });
  if (!channel?.id) throw new Error('conversations.open returned no channel');
  return channel.id;
}

/** Posts a message to a channel, or to a person's direct messages. */
export async function post(parts: SlackParts, to: string, text: string): Promise<void> {
  const channel = /^[UW]/.test(to) ? await openDirectMessage(parts, to) : to;
  await parts.workspace.posts.chat.postMessage({ channel, text, ...AS_WRITTEN });
}

/** Shows a text to one person. An ephemeral message is lost if they are offline, so a direct message gets a normal one. */
export async function tell(parts: SlackParts, user: string, channel: string, text: string, threadTs?: string) {
  const { chat } = parts.workspace.posts;
  const message = { channel, text, thread_ts: threadTs, parse: 'none' } as const;
  if (isDirectMessage(channel)) await chat.postMessage({ ...message, ...AS_WRITTEN });
  else await chat.postEphemeral({ ...message, user });
}

async function unlessRefused({ logger }: SlackParts, question: Question, sending: Promise<void>): Promise<void> {
  await sending.catch((error) => {
    const code = lastingRefusal(error);
    if (!code) throw error;
    logger.warn({ questionId: question.id, code }, 'Could not tell an asker why there is no answer');
  });
}

/**
 * An edit may notify nobody, so a reply that was slow, or that needs a go-ahead, is followed by a new message. Call it
 * once the reply is on show. It may be called again for the same reply, and then sends nothing.
 */
export async function notifyAsker(parts: SlackParts, question: PostedQuestion, reply: Reply): Promise<void> {
  const { store, limits, logger } = parts;
  const { id: questionId, waitingSince } = question;
  if (waitingSince === null || limits.notifyAfterMs === Number.POSITIVE_INFINITY) return;
  if (reply.status === 'declined' && reply.cause === 'stopped') return;
  if (reply.status !== 'confirm' && Date.now() - waitingSince < limits.notifyAfterMs) return;
  if (!(await store.questions.endWait(question))) return;
  const notification: Notification = { kind: 'notify', questionId, news: NEWS_OF_STATUS[reply.status] };
  await postNotification(parts, question, notification).catch(async (error) => {
    logger.warn({ questionId, error: loggable(error) }, 'Slack did not take a notification');
    if (!lastingRefusal(error)) await store.outbox.add([notification]);
  });
}

/** Retries a notification that Slack did not take. One that asks for a decision is dropped once that is made. */
export async function notifyAgain(parts: SlackParts, notification: Notification): Promise<void> {
  const question = await parts.store.questions.find(notification.questionId);
  const needsDecision = notification.news === 'go-ahead' || notification.news === 'choice';
  if (question && (!needsDecision || question.awaitedAt)) await postNotification(parts, question, notification);
}

/** Throws only if Slack said that it did not post the message. */
async function postNotification({ workspace, logger }: SlackParts, question: Question, { news }: Notification) {
  try {
    await workspace.posts.chat.postMessage({
      channel: question.channelId,
      thread_ts: question.threadTs ?? question.placeholderTs ?? undefined,
      text: `<@${question.userId}>, ${NEWS[news]}`,
      parse: 'none',
    });
  } catch (error) {
    if (!(error instanceof WebAPIRequestError)) throw error;
    logger.warn({ questionId: question.id, error: loggable(error) }, 'A notification may not have been posted');
  }
}

/**
 * Tells each asker, privately and once, that no worker has taken up their question yet. It runs in the listener, so that
 * it also works while there is no worker at all. Call `watch` whenever a question may have been queued: the store is
 * read only for a few seconds after that, or while notices are owed, so an idle listener leaves it alone.
 */
export function queuedNotices(parts: SlackParts): { watch(): void; stop(): Promise<void> } {
  const { store, limits, logger } = parts;
  let isOff = limits.notifyAfterMs === Number.POSITIVE_INFINITY;
  let watchUntil = 0;
  let timer: NodeJS.Timeout | undefined;
  let checking: Promise<void> | undefined;

  const sayQueued = (question: Question) =>
    tellAsker(parts, question, QUEUED).catch(warnOf(parts, 'Could not say that a question is queued', question.id));

  async function check(): Promise<void> {
    const startedAt = Date.now();
    let mayOweMore = false;
    try {
      // Reading first spares the store a write when nothing is owed.
      if (await store.questions.hasLongQueued(QUEUED_AFTER_MS)) {
        const queued = await store.questions.takeLongQueued(QUEUED_AFTER_MS, QUEUED_NOTICES_PER_CHECK);
        await Promise.all(queued.map(sayQueued));
        mayOweMore = true;
      }
    } catch (error) {
      logger.debug({ error: loggableError(error) }, 'Could not look for queued questions, and will try again');
      mayOweMore = true;
    }
    timer = undefined;
    if (mayOweMore || startedAt < watchUntil) checkSoon();
  }

  function checkSoon(): void {
    if (isOff) return;
    timer ??= setTimeout(() => {
      checking = check();
    }, QUEUED_CHECK_MS).unref();
  }

  return {
    watch() {
      watchUntil = Date.now() + QUEUED_AFTER_MS;
      checkSoon();
    },
    async stop() {
      isOff = true;
      clearTimeout(timer);
      await checking;
    },
  };
}
