import type { Question } from '../store/store.ts';
import { askersThread } from './question-keys.ts';
import { lastingRefusal } from './slack-errors.ts';
import type { SlackParts } from './slack-parts.ts';

const TIMEOUT_MS = 10_000;

/** Shows a notice to the asker alone. Throws if it is worth trying again. */
export async function tellAsker({ workspace, logger }: SlackParts, question: Question, text: string): Promise<void> {
  // A command's response URL works where the bot cannot post, but only for half an hour.
  if (question.responseUrl) {
    const response = await fetch(question.responseUrl, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ response_type: 'ephemeral', text }),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    await response.body?.cancel();
    if (response.ok) return;
    if (response.status === 429 || response.status >= 500) throw new Error(`A response URL gave ${response.status}`);
  }
  try {
    const { channelId: channel, userId: user } = question;
    await workspace.posts.chat.postEphemeral({ channel, user, text, thread_ts: askersThread(question) });
  } catch (error) {
    const code = lastingRefusal(error);
    if (!code) throw error;
    logger.warn({ questionId: question.id, code }, 'Could not tell an asker why there is no answer');
  }
}
