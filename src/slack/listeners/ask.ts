import type { SlackCommandMiddlewareArgs } from '@slack/bolt';
import { z } from 'zod';
import { asMember } from '../../app/access.ts';
import { screenQuestion, submitQuestion } from '../../app/ask.ts';
import { isStoreAway } from '../../store/backends/store-away.ts';
import { commandKey, messageKey } from '../../store/questions/questions.ts';
import { asksForHelp, decodeText } from '../decode-text.ts';
import { placeholderIn } from '../delivery/question-message.ts';
import { help } from '../help.ts';
import type { Receipt } from '../intake/intake.ts';
import { NOT_SAVED, refusalNotice } from '../messages/notices.ts';
import { loggable } from '../slack-errors.ts';
import type { ListenerParts } from '../slack-parts.ts';

export async function askCommand(parts: ListenerParts, args: SlackCommandMiddlewareArgs, { receivedAt }: Receipt) {
  const { command, ack, respond } = args;
  const question = {
    key: commandKey(command.trigger_id),
    channelId: command.channel_id,
    userId: command.user_id,
    text: decodeText(command.text, parts.workspace.botUserId),
    responseUrl: command.response_url,
    askedAt: new Date(receivedAt),
  };
  if (asksForHelp(question.text)) {
    // The ack comes first, since help reads a schema, which can be slow.
    await ack();
    await respond({ response_type: 'ephemeral', text: await help(parts, question) });
    return;
  }
  let notice: string | undefined;
  let isSent = false;
  try {
    const refusal = await screenQuestion(parts, question);
    isSent = !refusal;
    if (refusal) notice = refusalNotice(parts, refusal);
    else await submitQuestion(parts, asMember(question.userId), question);
  } catch (error) {
    if (isStoreAway(error)) throw error;
    // Slack does not retry a command, so the asker is told to.
    parts.logger.error({ error: loggable(error) }, 'Could not save a question');
    // A write whose reply was lost may have happened. If the store cannot say, there is no ack.
    if (!isSent || !(await parts.store.questions.has(question.key))) notice = NOT_SAVED;
  }
  await ack(notice);
}

export const writtenMessage = z.object({
  user: z.string(),
  channel: z.string(),
  ts: z.string(),
  thread_ts: z.string().optional(),
  text: z.string().default(''),
  files: z.array(z.unknown()).optional(),
  // Only what a person wrote is taken, or two bots could answer each other for ever.
  subtype: z.enum(['file_share', 'thread_broadcast']).optional(),
  bot_id: z.null().optional(),
});

const eventSchema = z.discriminatedUnion('type', [
  writtenMessage.extend({ type: z.literal('app_mention') }),
  writtenMessage.extend({ type: z.literal('message'), channel_type: z.literal('im') }),
  z.object({ type: z.literal('channel_id_changed'), old_channel_id: z.string(), new_channel_id: z.string() }),
]);

/** Saves what an event asks for, before the event is acked. It is safe to repeat. */
export async function saveEvent(parts: ListenerParts, payload: unknown, receivedAt: number): Promise<void> {
  const event = eventSchema.safeParse(payload).data;
  const placeholder = placeholderIn(parts.workspace, payload);
  if (placeholder) await parts.store.questions.reportPlaceholder(placeholder);
  else if (event?.type === 'channel_id_changed') {
    await parts.store.bindings.move(event.old_channel_id, event.new_channel_id);
    await parts.store.flush();
  } else if (event && event.user !== parts.workspace.botUserId) {
    // A direct message is answered beside it, where the answer shows without a click.
    const threadTs = event.thread_ts ?? (event.type === 'app_mention' ? event.ts : null);
    await submitMessage(parts, event, threadTs, receivedAt);
  }
}

/** Saves a message as a question, even one that will only get a notice, so that a retry or an edit does not repeat it. */
export async function submitMessage(
  parts: ListenerParts,
  message: z.infer<typeof writtenMessage>,
  threadTs: string | null,
  receivedAt: number,
): Promise<void> {
  await submitQuestion(parts, asMember(message.user), {
    key: messageKey(message.channel, message.ts),
    channelId: message.channel,
    threadTs,
    askedAt: new Date(receivedAt),
    text: decodeText(message.text, parts.workspace.botUserId),
    hasFiles: Boolean(message.files?.length) || message.subtype === 'file_share',
  });
}
