import type { Question } from '../store/questions/questions.ts';
import type { Audience } from '../store/settings/bindings.ts';
import type { VoteDirection } from '../store/tables.ts';
import { isAdmin, isPublicChannel, type Member, type MemberParts, type Refusal, tryLookup } from './access.ts';
import { checkAudience, findGrant, savedGrant } from './grants.ts';

export interface Ballot {
  direction: VoteDirection;
  /** Of two votes by one person on one answer, the later one holds, whichever is counted first. */
  clickedAt: number;
}

const MEMBERS_ONLY: Audience = { allowGuests: false, allowExternal: false };

/** Counts a vote on a question's answer, if the member may get that answer's data. It is safe to repeat. */
export async function castVote(
  parts: MemberParts,
  member: Member,
  question: Question,
  { direction, clickedAt }: Ballot,
): Promise<Refusal | undefined> {
  const [refusal, byAdmin, isPublic] = await Promise.all([
    checkVoter(parts, member, question),
    tryLookup(parts, 'whether a voter is an admin', isAdmin(parts, member)),
    isPublicChannel(parts, question.channelId),
  ]);
  if (refusal) return refusal;
  // An admin's vote means more than a member's, so a vote waits until the directory can tell them apart.
  if (byAdmin === undefined) return { kind: 'cannot-check' };
  const vote = { questionId: question.id, userId: member.userId, direction, clickedAt, isAdmin: byAdmin, isPublic };
  return (await parts.store.votes.cast(vote)) ? undefined : { kind: 'unknown-answer' };
}

async function checkVoter(parts: MemberParts, member: Member, question: Question): Promise<Refusal | undefined> {
  const { channelId, database } = question;
  if (parts.directory.isDirect(channelId)) {
    const found = await findGrant(parts, member, { channelId }, savedGrant(question));
    return 'refusal' in found ? found.refusal : undefined;
  }
  const binding = await parts.store.bindings.find(channelId);
  // The audience that was allowed for one database says nothing about an older answer from another.
  return checkAudience(parts, member, channelId, binding?.database === database ? binding : MEMBERS_ONLY);
}
