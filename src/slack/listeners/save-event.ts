import { z } from 'zod';
import type { JobQueue } from '../../jobs/job-queue.ts';
import { submitQuestion } from '../../jobs/submit-question.ts';
import { decodeText } from '../decode-text.ts';
import { mentionKey } from '../question-keys.ts';
import type { SlackParts } from '../slack-parts.ts';

const eventSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('app_mention'),
    user: z.string(),
    channel: z.string(),
    ts: z.string(),
    thread_ts: z.string().optional(),
    text: z.string(),
    // Only what a person wrote: two bots could otherwise answer each other for ever.
    subtype: z.enum(['file_share', 'thread_broadcast']).optional(),
    bot_id: z.null().optional(),
  }),
  z.object({ type: z.literal('channel_id_changed'), old_channel_id: z.string(), new_channel_id: z.string() }),
]);

/** Runs before the event is acked. If it throws there is no ack, and Slack sends the event again. */
export async function saveEvent(parts: SlackParts & { queue: JobQueue }, payload: unknown): Promise<void> {
  const event = eventSchema.safeParse(payload).data;
  const { botUserId } = parts.workspace;
  if (event?.type === 'channel_id_changed') {
    await parts.store.bindings.move(event.old_channel_id, event.new_channel_id);
  } else if (event?.type === 'app_mention' && event.user !== botUserId) {
    // Saved even if it will only get a notice, so that a retry or an edit does not repeat the notice.
    await submitQuestion(parts, {
      key: mentionKey(event.channel, event.ts),
      channelId: event.channel,
      threadTs: event.thread_ts ?? event.ts,
      userId: event.user,
      text: decodeText(event.text, botUserId),
    });
  }
}
