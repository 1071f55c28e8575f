import { MAX_QUESTION_CHARS } from '../core/text.ts';
import type { Binding } from '../store/store.ts';
import { databaseGone, tooLong, unbound } from './messages/notices.ts';
import type { SlackParts } from './slack-parts.ts';

// These checks need no call to Slack, and so are quick enough to come before an ack.

export function isDirectMessage(channelId: string): boolean {
  return channelId.startsWith('D');
}

export function asksForHelp(text: string): boolean {
  return /^(help)?$/i.test(text);
}

/** Why the question can get no answer, as a notice. */
export async function screenQuestion(
  parts: SlackParts,
  { text, channelId }: { text: string; channelId: string },
): Promise<string | undefined> {
  const bound = isDirectMessage(channelId) ? undefined : await channelBinding(parts, channelId);
  if (bound && 'notice' in bound) return bound.notice;
  return text.length > MAX_QUESTION_CHARS ? tooLong(text.length) : undefined;
}

export async function channelBinding(
  { store, databases, directory: { adminIds } }: SlackParts,
  channelId: string,
): Promise<Binding | { notice: string }> {
  const binding = await store.bindings.find(channelId);
  if (!binding) return { notice: unbound(adminIds) };
  return databases.names().includes(binding.database) ? binding : { notice: databaseGone(binding.database, adminIds) };
}
