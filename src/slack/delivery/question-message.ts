import { isDeepStrictEqual } from 'node:util';
import type { WebClient } from '@slack/web-api';
import { z } from 'zod';
import { tryLookup } from '../../app/access.ts';
import { scheduleZone, twinsOf } from '../../app/schedules.ts';
import { shareTarget } from '../../app/share.ts';
import {
  currentDoubt,
  mayShowAgain,
  savedDoubt,
  withDayTaken,
  withDoubt,
  withLaterOverrulings,
} from '../../app/show-answer.ts';
import { OPERATOR } from '../../store/examples/review-status.ts';
import type { Reply } from '../../store/outcome.ts';
import { isInDoubt, messageKey, type Placeholder, type Question } from '../../store/questions/questions.ts';
import type { PostedQuestion } from '../../worker/delivery.ts';
import type { Exchange } from '../messages/exchange.ts';
import { type LeftOut, type Message, messageForms, notification } from '../messages/message-forms.ts';
import { isInternalFailure, slackCode } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { AS_WRITTEN, type Workspace } from '../workspace.ts';

const FORM_REFUSALS = /^(invalid_blocks|invalid_blocks_format|msg_blocks_too_long|msg_too_long|invalid_attachments)$/;
const DUPLICATE_REFUSALS = /^duplicate_(channel|message)_not_found$/;

const NO_LONGER_SHOWN = 'Access to its data has changed here, so no result is shown. Ask again, or ask an admin.';

/** manifest.yml subscribes to metadata of this type. */
const METADATA_TYPE = 'askrows_placeholder';
const BLOCK_PREFIX = 'question:';

/** What a placeholder can say of the work on its question. */
export type Status = Pick<Exchange, 'progress' | 'waitsFor'>;

/** Posts the question's one message, and returns its ts. Its notification gives the gist of an answer that is `ready`. */
export async function postPlaceholder(parts: SlackParts, question: Question, ready?: Reply): Promise<string> {
  const { workspace } = parts;
  const mayTell = ready && (await tryLookup(parts, 'access', mayShowAgain(parts, { ...question, outcome: ready })));
  const post = (message: Message, key?: { client_msg_id: string }) =>
    workspace.posts.chat.postMessage({
      ...marked(workspace, question.id, message),
      ...(mayTell && { text: notification(exchangeOf(parts, question, ready)) }),
      ...key,
      channel: question.channelId,
      thread_ts: question.threadTs ?? undefined,
      ...AS_WRITTEN,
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

/** Makes the question's message show this outcome and its votes. A fresh outcome was made moments ago. */
export async function showOutcome(
  parts: SlackParts,
  question: PostedQuestion,
  outcome: Reply,
  { client = parts.workspace.updates, isFresh = false }: { client?: WebClient; isFresh?: boolean },
): Promise<LeftOut> {
  const { store, directory } = parts;
  // The verifier is named in plain text, since a mention would notify them of every reuse.
  const verifier = outcome.status === 'answered' && outcome.verifiedBy;
  const verifierName =
    verifier && verifier !== OPERATOR ? await tryLookup(parts, 'a name', directory.nameOf(verifier)) : undefined;
  const current = isFresh ? outcome : await withLaterOverrulings(parts, question, outcome);
  const dated = await withDayTaken(parts, question, current);
  const asked = await readRequested(parts, question, outcome);
  const readVerdicts = (isJustSaved = false) =>
    Promise.all([
      store.votes.tally(question.id),
      isJustSaved ? savedDoubt(outcome) : currentDoubt(parts, question, outcome),
    ]);
  let verdicts = await readVerdicts(isFresh);
  // Updates can overtake each other, so the votes and the doubt are read again after each one. If they have changed
  // meanwhile, this update may have replaced a newer one, and the message is written again.
  for (;;) {
    const [tally, doubt] = verdicts;
    const feedback = { up: tally.up, down: tally.down, saved: tally.example !== null };
    const exchange = { ...exchangeOf(parts, question, withDoubt(dated, doubt)), ...asked, verifierName, feedback };
    const send = (message: Message) => update(client, question, message);
    const { leftOut } = await sendInSomeForm(parts, exchange, send).catch((error) =>
      question.retries > 0 && isInternalFailure(error) ? sendPlainer(exchange, send, error) : Promise.reject(error),
    );
    verdicts = await readVerdicts();
    if (isDeepStrictEqual(verdicts, [tally, doubt])) return leftOut;
  }
}

/** What has become of a schedule or an alert that the question asks for in words. */
async function readRequested(parts: SlackParts, question: Question, outcome: Reply) {
  const requests = outcome.status === 'answered' ? outcome.requests : undefined;
  if (!requests?.repeat && !requests?.alert) return {};
  const [own, askerZone] = await Promise.all([
    parts.store.schedules.listFor(question.userId),
    tryLookup(parts, "the asker's time zone", scheduleZone(parts, question.userId, String(question.database))),
  ]);
  const schedule = own.find(({ id }) => id === question.id);
  return { schedule, twins: schedule && twinsOf(schedule, own), askerZone };
}

/** Makes a finished question's message show what the store now holds. */
export async function showAgain(
  parts: SlackParts,
  questionId: string,
  options: {
    /** Someone has just clicked on the message's result, so the result was not withheld. */
    isOnShow?: boolean;
    /** The message shows an admin's mark, which may since have been lifted. */
    wasMarked?: boolean;
    client?: WebClient;
  },
): Promise<void> {
  const { questions } = parts.store;
  let question = await questions.find(questionId);
  // Updates can overtake each other, so the message is written again if an admin's mark has changed meanwhile.
  while (question?.placeholderTs && question.outcome) {
    const { placeholderTs, recall, outcome: stored } = question;
    // An update would lose the rows that the store has erased, so only an admin's mark is worth one.
    if (hasExpired(question) && !recall && !options.wasMarked) return;
    const isAllowed = (options.isOnShow && !recall) || (await mayShowAgain(parts, question));
    if (!isAllowed && !recall) return;
    const outcome: Reply = isAllowed ? stored : { status: 'declined', message: NO_LONGER_SHOWN, usage: stored.usage };
    await showOutcome(parts, { ...question, placeholderTs }, outcome, { client: options.client });
    question = await questions.find(questionId);
    if (isDeepStrictEqual(question?.recall, recall)) return;
  }
}

/** Posts a copy of a question's answer in a channel. It has no files, and says nothing of the asker's schedules. */
export async function postCopy(parts: SlackParts, question: Question, channel: string): Promise<void> {
  const { outcome } = question;
  if (outcome?.status !== 'answered') return;
  const shown = withDoubt(
    { ...outcome, requests: undefined, showAs: { chart: outcome.showAs?.chart } },
    await currentDoubt(parts, question, outcome),
  );
  const own = exchangeOf(parts, question, await withDayTaken(parts, question, shown));
  const copy = {
    ...own,
    question: own.understood ?? own.question,
    understood: undefined,
    isCopy: true,
    isInView: false,
  };
  await sendInSomeForm(parts, { ...copy, mayChoose: false, mayUpload: false }, (message) =>
    parts.workspace.posts.chat.postMessage({ ...message, channel, ...AS_WRITTEN }),
  );
}

export function hasExpired({ outcome }: Question): boolean {
  return outcome?.status === 'answered' && outcome.isExpired === true;
}

export async function showPlaceholder(parts: SlackParts, question: PostedQuestion): Promise<void> {
  await sendInSomeForm(parts, exchangeOf(parts, question, null), (message) =>
    update(parts.workspace.updates, question, message),
  );
}

/** Tries once, with the richest form. It uses the client that never waits, so a rate limit holds nothing else up. */
export async function showStatus(parts: SlackParts, question: PostedQuestion, status: Status): Promise<void> {
  const [form] = messageForms({ ...exchangeOf(parts, question, null), ...status });
  if (form) await update(parts.workspace.posts, question, form.message);
}

function exchangeOf({ workspace }: SlackParts, question: Question, outcome: Reply | null): Exchange {
  const { id: questionId, userId, text, standalone, database, scheduleId, recall, hasFiles, chosenQuery } = question;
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
    isInView: question.key.startsWith(messageKey(question.channelId, '')),
    askedAgainFor: chosenQuery ? (chosenQuery.isOverruled ? 'overruling' : 'reading') : undefined,
    mayChoose: !isInDoubt(question),
    shareIn: shareTarget({ ...question, outcome }),
    // Without this scope, the owner of a schedule could not be told that it has failed.
    mayRepeat: scheduleId === null && !isInDoubt(question) && workspace.hasScope('im:write'),
    mayUpload: !recall && workspace.hasScope('files:write'),
  };
}

function update(client: WebClient, { channelId, placeholderTs }: PostedQuestion, message: Message) {
  return client.chat.update({ ...message, channel: channelId, ts: placeholderTs, parse: 'none' });
}

/** Tries the message's forms from the richest to the plainest, until Slack takes one. */
async function sendInSomeForm<Sent>(parts: SlackParts, exchange: Exchange, send: (message: Message) => Promise<Sent>) {
  let refusal: unknown;
  for (const { message, leftOut } of messageForms(exchange)) {
    try {
      return { reply: await send(message), leftOut };
    } catch (error) {
      const code = slackCode(error);
      if (!code || !FORM_REFUSALS.test(code)) throw error;
      parts.logger.warn({ questionId: exchange.questionId, code }, 'Slack turned down the form of a message');
      refusal = error;
    }
  }
  throw refusal;
}

/**
 * Sends the plainest blocks of a message on which Slack keeps failing with an internal error, as it can for a table.
 * If that works, the richer forms get another try, since the cause may have been an outage that has just ended.
 */
async function sendPlainer(exchange: Exchange, send: (message: Message) => Promise<unknown>, failure: unknown) {
  // Bare text is not tried. It has no buttons, and if the simplest blocks fail too, their form is not the cause.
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

// When the reply to a post is lost, only Slack knows of the message. So a placeholder carries its question's id, and
// Slack's events bring that back. The bot need not read any channel's history for it.

const metadataEvent = z.object({
  type: z.literal('message_metadata_posted'),
  bot_id: z.string(),
  channel_id: z.string(),
  message_ts: z.string(),
  metadata: z.object({ event_type: z.literal(METADATA_TYPE), event_payload: z.object({ question_id: z.string() }) }),
});

/** In a direct message, Slack sends the bot its own posts. That needs no scope for metadata. */
const messageEvent = z.object({
  type: z.literal('message'),
  bot_id: z.string(),
  channel: z.string(),
  ts: z.string(),
  blocks: z.tuple([z.object({ block_id: z.string().startsWith(BLOCK_PREFIX) })], z.unknown()),
});

/** The same message, marked as the placeholder of this question. */
function marked(workspace: Workspace, questionId: string, message: Message) {
  const metadata = { event_type: METADATA_TYPE, event_payload: { question_id: questionId } };
  return {
    ...message,
    blocks: message.blocks.map((block, at) => (at === 0 ? { ...block, block_id: BLOCK_PREFIX + questionId } : block)),
    ...(workspace.hasScope('metadata.message:read') && { metadata }),
  };
}

/** Finds the placeholder that an event reports. Another app can copy the marks, so the poster must be this bot. */
export function placeholderIn({ botId }: Workspace, event: unknown): Placeholder | undefined {
  const posted = metadataEvent.safeParse(event).data;
  if (posted?.bot_id === botId) {
    const { metadata, channel_id: channelId, message_ts: ts } = posted;
    return { questionId: metadata.event_payload.question_id, channelId, ts };
  }
  const message = messageEvent.safeParse(event).data;
  if (message?.bot_id !== botId) return undefined;
  const { blocks, channel: channelId, ts } = message;
  return { questionId: blocks[0].block_id.slice(BLOCK_PREFIX.length), channelId, ts };
}
