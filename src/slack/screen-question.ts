import { MAX_QUESTION_CHARS } from '../answer/question-limit.ts';
import type { Binding } from '../store/store.ts';
import { databaseGone, help, ONLY_IN_CHANNELS, tooLong, unbound } from './messages/notices.ts';
import type { SlackParts } from './slack-parts.ts';

export function isDirectMessage(channelId: string): boolean {
  return channelId.startsWith('D');
}

/** The checks that need no call to Slack, and so are quick enough to come before an ack. */
export async function screenQuestion(
  { store, databases, access: { adminIds } }: SlackParts,
  { text, channelId }: { text: string; channelId: string },
): Promise<{ binding: Binding } | { notice: string }> {
  const binding = await store.bindings.find(channelId);
  if (/^(help)?$/i.test(text)) return { notice: help(binding?.database, adminIds) };
  if (!binding) return { notice: isDirectMessage(channelId) ? ONLY_IN_CHANNELS : unbound(adminIds) };
  if (!databases.names().includes(binding.database)) return { notice: databaseGone(binding.database, adminIds) };
  if (text.length > MAX_QUESTION_CHARS) return { notice: tooLong(text.length) };
  return { binding };
}

/** Those checks, and then what Slack says of the asker and the channel. */
export async function admitQuestion(
  parts: SlackParts,
  question: { text: string; channelId: string; userId: string },
): Promise<Binding | { notice: string }> {
  const screened = await screenQuestion(parts, question);
  if ('notice' in screened) return screened;
  const notice = await parts.access.refusal(question.userId, question.channelId, screened.binding);
  return notice ? { notice } : screened.binding;
}
