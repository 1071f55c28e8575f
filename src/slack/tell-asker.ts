import { messageKey } from '../store/questions/questions.ts';
import type { Question } from '../store/store.ts';
import { schedulePaused } from './messages/notices.ts';
import { isDirectMessage } from './screen-question.ts';
import { lastingRefusal } from './slack-errors.ts';
import type { SlackParts } from './slack-parts.ts';

const TIMEOUT_MS = 10_000;

/** Shows a notice to the asker alone. Throws if it is worth trying again. */
export async function tellAsker(parts: SlackParts, question: Question, text: string): Promise<void> {
  // A command's response URL works where the bot cannot post, but only for half an hour.
  if (question.responseUrl && (await respondPrivately(question.responseUrl, text))) return;
  const { key, channelId, threadTs } = question;
  // Not in a thread that only the answer would have started.
  const thread = threadTs && key !== messageKey(channelId, threadTs) ? threadTs : undefined;
  await unlessRefused(parts, question, () => tell(parts, question.userId, channelId, text, thread));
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
  await unlessRefused(parts, run, async () =>
    tell(parts, run.userId, await openDirectMessage(parts, run.userId), schedulePaused(run.text, notice)),
  );
  // Last, as a paused schedule's run is not tried again, and its owner would never hear.
  await parts.store.schedules.pause(schedule.id, notice);
}

/** The id of the bot's own conversation with a person. */
export async function openDirectMessage({ workspace }: SlackParts, userId: string): Promise<string> {
  const { channel } = await workspace.posts.conversations.open({ users: userId });
  if (!channel?.id) throw new Error('conversations.open returned no channel');
  return channel.id;
}

/** An ephemeral message reaches only someone who is online, so in a direct message it is an ordinary one. */
export async function tell(parts: SlackParts, user: string, channel: string, text: string, threadTs?: string) {
  const { chat } = parts.workspace.posts;
  const message = { channel, text, thread_ts: threadTs, parse: 'none' } as const;
  if (isDirectMessage(channel)) await chat.postMessage({ ...message, unfurl_links: false, unfurl_media: false });
  else await chat.postEphemeral({ ...message, user });
}

async function unlessRefused({ logger }: SlackParts, question: Question, send: () => Promise<void>): Promise<void> {
  try {
    await send();
  } catch (error) {
    const code = lastingRefusal(error);
    if (!code) throw error;
    logger.warn({ questionId: question.id, code }, 'Could not tell an asker why there is no answer');
  }
}
