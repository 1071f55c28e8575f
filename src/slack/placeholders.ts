import { z } from 'zod';
import type { Placeholder } from '../store/questions/questions.ts';
import type { Message } from './messages/message-forms.ts';
import type { Workspace } from './workspace.ts';

// When the reply to a post is lost, only Slack knows of the message. So a placeholder carries its question's id, and
// Slack's events bring that back. The bot need not read any channel's history for it.

/** manifest.yml subscribes to metadata of this type. */
const METADATA_TYPE = 'askrows_placeholder';
const BLOCK_PREFIX = 'question:';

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
export function marked(workspace: Workspace, questionId: string, message: Message) {
  const metadata = { event_type: METADATA_TYPE, event_payload: { question_id: questionId } };
  return {
    ...message,
    blocks: message.blocks.map((block, at) => (at === 0 ? { ...block, block_id: BLOCK_PREFIX + questionId } : block)),
    ...(workspace.hasScope('metadata.message:read') && { metadata }),
  };
}

/** The placeholder that an event tells of. Another app can copy the marks, so the poster must be this bot. */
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
