import type { OutboxTask } from '../store/outbox.ts';
import type { Question } from '../store/store.ts';
import { admissionOf, findBinding } from './admission.ts';
import { NOBODY_EXTRA } from './directory.ts';
import { CANNOT_CHECK } from './messages/notices.ts';
import { isPublicChannel } from './readable.ts';
import { isDirectMessage } from './screen-question.ts';
import type { SlackParts } from './slack-parts.ts';

export type ClickedVote = Extract<OutboxTask, { kind: 'vote' }>;

export const NOT_AN_ANSWER = "I don't know of that answer in this channel.";

/** Counts the vote, if its voter may vote there. Otherwise resolves to why not, as a notice. It can be repeated. */
export async function countVote(parts: SlackParts, question: Question, vote: ClickedVote): Promise<string | undefined> {
  const [notice, isAdmin, isPublic] = await Promise.all([
    refusal(parts, question, vote.userId),
    parts.directory.isAdmin(vote.userId).catch(() => undefined),
    isPublicChannel(parts, question.channelId),
  ]);
  if (notice) return notice;
  // An admin's vote means more than a member's, so it waits until Slack can tell them apart.
  if (isAdmin === undefined) return CANNOT_CHECK;
  return (await parts.store.votes.cast({ ...vote, isAdmin, isPublic })) ? undefined : NOT_AN_ANSWER;
}

export function notCounted(notice: string): string {
  return `Your vote was not counted. ${notice}`;
}

async function refusal(parts: SlackParts, question: Question, userId: string): Promise<string | undefined> {
  const { channelId, database } = question;
  if (isDirectMessage(channelId)) {
    const verdict = await findBinding(parts, { userId, channelId }, admissionOf(question));
    return 'notice' in verdict ? verdict.notice : undefined;
  }
  const binding = await parts.store.bindings.find(channelId);
  // What was allowed for one database says nothing about an older answer from another.
  return parts.directory.refusal(userId, channelId, binding?.database === database ? binding : NOBODY_EXTRA);
}
