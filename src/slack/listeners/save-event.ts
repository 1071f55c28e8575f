import { z } from 'zod';
import { submitQuestion } from '../../app/submit-question.ts';
import { messageKey } from '../../store/questions/questions.ts';
import { decodeText } from '../decode-text.ts';
import { placeholderIn } from '../placeholders.ts';
import type { ListenerParts } from '../slack-parts.ts';

const written = z.object({
  user: z.string(),
  channel: z.string(),
  ts: z.string(),
  thread_ts: z.string().optional(),
  text: z.string().default(''),
  files: z.array(z.unknown()).optional(),
  // Only what a person wrote: two bots could otherwise answer each other for ever.
  subtype: z.enum(['file_share', 'thread_broadcast']).optional(),
  bot_id: z.null().optional(),
});

const eventSchema = z.discriminatedUnion('type', [
  written.extend({ type: z.literal('app_mention') }),
  // Anywhere else, a message without a mention is people's own talk.
  written.extend({ type: z.literal('message'), channel_type: z.literal('im') }),
  z.object({ type: z.literal('channel_id_changed'), old_channel_id: z.string(), new_channel_id: z.string() }),
]);

/** Runs before the event is acked. It can be repeated. */
export async function saveEvent(parts: ListenerParts, payload: unknown, receivedAt: number): Promise<void> {
  const event = eventSchema.safeParse(payload).data;
  const { botUserId } = parts.workspace;
  const placeholder = placeholderIn(parts.workspace, payload);
  if (placeholder) await parts.store.questions.reportPlaceholder(placeholder);
  else if (event?.type === 'channel_id_changed') {
    await parts.store.bindings.move(event.old_channel_id, event.new_channel_id);
    await parts.store.flush();
  } else if (event && event.user !== botUserId) {
    // Saved even if it will only get a notice, so that a retry or an edit does not repeat the notice.
    await submitQuestion(parts, {
      key: messageKey(event.channel, event.ts),
      channelId: event.channel,
      // A direct message is answered beside it, where the answer shows without a click.
      threadTs: event.thread_ts ?? (event.type === 'app_mention' ? event.ts : null),
      userId: event.user,
      askedAt: new Date(receivedAt),
      text: decodeText(event.text, botUserId),
      hasFiles: Boolean(event.files?.length) || event.subtype === 'file_share',
    });
  }
}
