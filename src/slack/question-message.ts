import { isDeepStrictEqual } from 'node:util';
import type { WebClient } from '@slack/web-api';
import type { Reply } from '../answer/outcome.ts';
import { DOUBT_WARNINGS, knownDoubt } from '../knowledge/examples/known-doubt.ts';
import { OPERATOR } from '../store/examples/review-status.ts';
import { isInDoubt } from '../store/questions/questions.ts';
import type { Question, Tally } from '../store/store.ts';
import type { PostedQuestion } from '../worker/delivery.ts';
import { withDayTaken } from './asker-day.ts';
import { type LeftOut, type Message, messageForms } from './messages/message-forms.ts';
import type { Exchange } from './messages/outline.ts';
import { marked } from './placeholders.ts';
import { isInternalFailure, slackCode } from './slack-errors.ts';
import type { SlackParts } from './slack-parts.ts';

const FORM_REFUSALS = /^(invalid_blocks|invalid_blocks_format|msg_blocks_too_long|msg_too_long|invalid_attachments)$/;
const DUPLICATE_REFUSALS = /^duplicate_(channel|message)_not_found$/;

/** What a placeholder can say of the work on its question. */
export type Status = Pick<Exchange, 'progress' | 'waitsFor'>;

/** Posts the question's one message, and returns its ts. */
export async function postPlaceholder(parts: SlackParts, question: Question): Promise<string> {
  const { workspace } = parts;
  const post = (message: Message, key?: { client_msg_id: string }) =>
    workspace.posts.chat.postMessage({
      ...marked(workspace, question.id, message),
      ...key,
      channel: question.channelId,
      thread_ts: question.threadTs ?? undefined,
      parse: 'none',
      unfurl_links: false,
      unfurl_media: false,
    });
  // Slack's reference suggests, but does not promise, that a post with a known `client_msg_id` gives the first message.
  const { reply } = await sendInSomeForm(parts, exchangeOf(parts, question, null), (message) =>
    post(message, { client_msg_id: question.id }).catch((error) =>
      DUPLICATE_REFUSALS.test(slackCode(error) ?? '') ? post(message) : Promise.reject(error),
    ),
  );
  if (!reply.ts) throw new Error('chat.postMessage returned no ts');
  return reply.ts;
}

/** Makes the question's message show this outcome and its votes. */
export async function showOutcome(
  parts: SlackParts,
  question: PostedQuestion,
  outcome: Reply,
  client = parts.workspace.updates,
): Promise<LeftOut> {
  const { store, directory } = parts;
  // A name in plain text, since a mention would notify them of every reuse.
  const verifier = outcome.status === 'answered' && outcome.verifiedBy;
  const verifierName = verifier && verifier !== OPERATOR ? await directory.nameOf(verifier) : undefined;
  const dated = await withDayTaken(parts, question, outcome);
  const readVerdicts = () => Promise.all([store.votes.tally(question.id), withCurrentDoubt(parts, question, dated)]);
  let verdicts = await readVerdicts();
  // Updates can overtake each other, so whoever finds that the votes have moved on writes again.
  for (;;) {
    const [tally, current] = verdicts;
    const exchange = { ...exchangeOf(parts, question, current), verifierName, feedback: feedbackOf(tally) };
    const send = (message: Message) => update(client, question, message);
    const { leftOut } = await sendInSomeForm(parts, exchange, send).catch((error) =>
      question.retries > 0 && isInternalFailure(error) ? sendPlainer(exchange, send, error) : Promise.reject(error),
    );
    verdicts = await readVerdicts();
    if (isDeepStrictEqual(verdicts, [tally, current])) return leftOut;
  }
}

/** An answer warns of what people hold against its query now, and not of what they held when it was made. */
async function withCurrentDoubt({ store }: SlackParts, asked: Question, outcome: Reply): Promise<Reply> {
  if (outcome.status !== 'answered' || !asked.database) return outcome;
  const pair = { question: outcome.understood ?? asked.standalone ?? asked.text, sql: outcome.sql };
  // An admin's mark says the same, and more.
  const doubt = isInDoubt(asked) ? undefined : await knownDoubt(store.examples, asked.database, pair);
  const others = outcome.warnings.filter((warning) => !DOUBT_WARNINGS.includes(warning));
  return { ...outcome, warnings: doubt ? [doubt, ...others] : others };
}

export async function showPlaceholder(parts: SlackParts, question: PostedQuestion): Promise<void> {
  await sendInSomeForm(parts, exchangeOf(parts, question, null), (message) =>
    update(parts.workspace.updates, question, message),
  );
}

/** One call, in one form, and not on the client that answers use: a 429 would pause that. */
export async function showStatus(parts: SlackParts, question: PostedQuestion, status: Status): Promise<void> {
  const [form] = messageForms({ ...exchangeOf(parts, question, null), ...status });
  if (form) await update(parts.workspace.posts, question, form.message);
}

function exchangeOf({ workspace }: SlackParts, question: Question, outcome: Reply | null): Exchange {
  const { id: questionId, userId, text, standalone, database, scheduleId, recall, hasFiles } = question;
  return {
    questionId,
    userId,
    question: text,
    understood: (outcome && 'understood' in outcome && outcome.understood) || (standalone ?? undefined),
    database,
    outcome,
    recall,
    hasFiles,
    isScheduled: scheduleId !== null,
    // Without this scope, the owner of a schedule could not be told that it has failed.
    mayRepeat: scheduleId === null && !isInDoubt(question) && workspace.hasScope('im:write'),
    mayUpload: !recall && workspace.hasScope('files:write'),
  };
}

function feedbackOf({ up, down, example }: Tally): Exchange['feedback'] {
  return { up, down, saved: example !== null };
}

function update(client: WebClient, { channelId, placeholderTs }: PostedQuestion, message: Message) {
  return client.chat.update({ ...message, channel: channelId, ts: placeholderTs, parse: 'none' });
}

async function sendInSomeForm<Sent>(
  { logger }: SlackParts,
  exchange: Exchange,
  send: (message: Message) => Promise<Sent>,
): Promise<{ reply: Sent; leftOut: LeftOut }> {
  let refusal: unknown;
  for (const { message, leftOut } of messageForms(exchange)) {
    try {
      return { reply: await send(message), leftOut };
    } catch (error) {
      const code = slackCode(error);
      if (!code || !FORM_REFUSALS.test(code)) throw error;
      logger.warn({ questionId: exchange.questionId, code }, 'Slack turned down the form of a message');
      refusal = error;
    }
  }
  throw refusal;
}

/**
 * For a message on which Slack keeps breaking, as it has been known to for a table. If it takes a plainer form, the
 * richer ones get another try, since the cause may have been an outage that has just ended.
 */
async function sendPlainer(exchange: Exchange, send: (message: Message) => Promise<unknown>, failure: unknown) {
  // Bare text has no buttons, and a failure on the simplest blocks is no fault of their form.
  const forms = [...messageForms(exchange)].filter(({ message }) => message.blocks.length > 0);
  const plainest = forms.pop();
  if (!plainest) throw failure;
  await send(plainest.message);
  for (const form of forms) {
    try {
      await send(form.message);
      return form;
    } catch (error) {
      if (!isInternalFailure(error) && !FORM_REFUSALS.test(slackCode(error) ?? '')) throw error;
    }
  }
  return plainest;
}
