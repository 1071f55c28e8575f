import { isDeepStrictEqual } from 'node:util';
import type { WebClient } from '@slack/web-api';
import type { Outcome } from '../answer/outcome.ts';
import type { Progress } from '../blend/blender.ts';
import type { PostedQuestion } from '../jobs/delivery.ts';
import type { Question, Tally } from '../store/store.ts';
import { type Message, messageForms } from './messages/message-forms.ts';
import { slackCode } from './slack-errors.ts';
import type { SlackParts } from './slack-parts.ts';

const FORM_REFUSALS = /^(invalid_blocks|invalid_blocks_format|msg_blocks_too_long|msg_too_long|invalid_attachments)$/;

/** Posts the question's one message, and returns its ts. */
export async function postPlaceholder(parts: SlackParts, question: Question & { database: string }): Promise<string> {
  const { ts } = await sendInSomeForm(parts, question, null, undefined, (message) =>
    parts.workspace.posts.chat.postMessage({
      ...message,
      channel: question.channelId,
      thread_ts: question.threadTs ?? undefined,
      parse: 'none',
      unfurl_links: false,
      unfurl_media: false,
    }),
  );
  if (!ts) throw new Error('chat.postMessage returned no ts');
  return ts;
}

/** Makes the question's message show this outcome and its votes. */
export async function showOutcome(parts: SlackParts, question: PostedQuestion, outcome: Outcome): Promise<void> {
  let shown: Tally | undefined;
  // Updates can overtake each other, so whoever finds that the votes have moved on writes again.
  for (;;) {
    const tally = await parts.store.votes.tally(question.id);
    if (isDeepStrictEqual(tally, shown)) return;
    await sendInSomeForm(parts, question, outcome, tally, (message) =>
      update(parts.workspace.updates, question, message),
    );
    shown = tally;
  }
}

export async function showPlaceholder(parts: SlackParts, question: PostedQuestion): Promise<void> {
  await sendInSomeForm(parts, question, null, undefined, (message) =>
    update(parts.workspace.updates, question, message),
  );
}

/** One call, in one form, and not on the client that answers use: a 429 would pause that. */
export async function showProgress(parts: SlackParts, question: PostedQuestion, progress: Progress): Promise<void> {
  const { id: questionId, userId, text, database } = question;
  const [message] = messageForms({ questionId, userId, question: text, database, outcome: null, progress });
  if (message) await update(parts.workspace.posts, question, message);
}

function update(client: WebClient, { channelId, placeholderTs }: PostedQuestion, message: Message) {
  return client.chat.update({ ...message, channel: channelId, ts: placeholderTs, parse: 'none' });
}

async function sendInSomeForm<Reply>(
  { logger, access }: SlackParts,
  { id: questionId, userId, text, database }: Question & { database: string },
  outcome: Outcome | null,
  tally: Tally | undefined,
  send: (message: Message) => Promise<Reply>,
): Promise<Reply> {
  const feedback = tally && { up: tally.up, down: tally.down, saved: tally.example !== null };
  // A name in plain text, since a mention would notify them of every reuse.
  const verifier = outcome?.status === 'answered' && outcome.verifiedBy;
  const verifierName = verifier ? await access.nameOf(verifier) : undefined;
  let refusal: unknown;
  for (const message of messageForms({
    questionId,
    userId,
    question: text,
    database,
    outcome,
    feedback,
    verifierName,
  })) {
    try {
      return await send(message);
    } catch (error) {
      const code = slackCode(error);
      if (!code || !FORM_REFUSALS.test(code)) throw error;
      logger.warn({ questionId, code }, 'Slack turned down the form of a message');
      refusal = error;
    }
  }
  throw refusal;
}
