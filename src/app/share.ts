import type { Question } from '../store/questions/questions.ts';
import type { Member, MemberParts, Refused } from './access.ts';
import { openBindings } from './grants.ts';
import { mayShowAgain } from './show-answer.ts';

/** The channel in which a question's asker may share an answer that came to them alone, if there is one. */
export function shareTarget({ outcome, bindingId, channelId, recall }: Question): string | undefined {
  const isShareable = outcome?.status === 'answered' && outcome.isPersonal && !outcome.isExpired && !recall;
  return isShareable && bindingId && bindingId !== channelId ? bindingId : undefined;
}

/** Checks that a member may share their answer, has `post` do that, and records it in the audit trail. */
export async function shareAnswer(
  parts: MemberParts,
  member: Member,
  question: Question,
  post: (channelId: string) => Promise<void>,
): Promise<Refused | { channelId: string }> {
  const { id, userId, database, outcome } = question;
  const channelId = shareTarget(question);
  if (member.userId !== userId) return { refusal: { kind: 'only-asker-decides', askerId: userId } };
  if (!channelId || !database || outcome?.status !== 'answered') return { refusal: { kind: 'cannot-share' } };
  const open = await openBindings(parts, member);
  if ('refusal' in open) return open;
  const binding = open.find((one) => one.channelId === channelId && one.database === database);
  if (!binding || binding.directOnly || !(await mayShowAgain(parts, question)))
    return { refusal: { kind: 'cannot-share' } };
  await parts.store.audit.add({
    who: userId,
    action: 'share',
    channelId,
    database,
    questionId: id,
    detail: outcome.sql,
  });
  await post(channelId);
  return { channelId };
}
