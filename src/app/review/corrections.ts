import { columnsBehind } from '../../answer/answer-question.ts';
import { describeAnswer } from '../../answer/describe/describe-answer.ts';
import { saysWhatToChange } from '../../answer/drafts/from-correction.ts';
import { answerGiven } from '../../answer/parts.ts';
import { isBlendSql } from '../../blend/parse/read-ingredients.ts';
import { UserError } from '../../core/errors.ts';
import { DAY_MS } from '../../core/time.ts';
import type { Database } from '../../database/database.ts';
import type { Grant } from '../../database/grant.ts';
import { dayOf } from '../../prompt/wording.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Answered, Outcome } from '../../store/outcome.ts';
import { sqlKey } from '../../store/pair-keys.ts';
import { type Question, thumbsDownKey } from '../../store/questions/questions.ts';
import {
  type AppParts,
  isAdmin,
  isPublicChannel,
  type Member,
  memberParts,
  type Principal,
  RefusedError,
  readableBy,
  requireAdmin,
  requireOperator,
  tryLookup,
  userIdOf,
} from '../access.ts';
import { type QueueParts, submitQuestion } from '../ask.ts';
import { findGrant, savedGrant } from '../grants.ts';
import { withReader } from '../readers.ts';

export const MAX_COMMENT_CHARS = 1000;

const MAX_LISTED = 100;
const RECENT_RECALL_MS = 7 * DAY_MS;
const RECALLS_LOOKED_AT = 20;

/** An answer that `openAnswer` has found a principal may correct, with what they may read to do so. */
interface OpenAnswer {
  question: Question;
  outcome: Outcome & Answered;
  principal: Principal;
  isAdmin: boolean;
  grant: Grant;
  isPublic?: boolean;
}

/** What came of a correction. `right` is the outcome of its SQL, if it had any. */
type Corrected = { right?: Outcome & Answered } & (
  | { kind: 'unconfirmed' | 'recalled' }
  /** The answer, or the member's vote on it, has changed since it was opened. */
  | { kind: 'overtaken' }
  /** A member's reason was saved, for an admin to review. */
  | { kind: 'reason-saved' }
  /** A member's SQL was saved too. It does not teach if an admin has retired it before. */
  | { kind: 'sql-saved'; isRetired: boolean }
);

/** The latest answers from a database that were posted in Slack. */
export async function listAnswers({ store }: AppParts, principal: Principal, database: string) {
  requireOperator(principal);
  const questions = await store.questions.answersFrom(database, MAX_LISTED);
  return questions.flatMap(({ outcome, ...question }) =>
    outcome?.status === 'answered' ? { ...question, outcome } : [],
  );
}

/**
 * Finds an answer to correct, or returns undefined if there is none. A member must be able to read its conversation, and
 * still get its database there, since a form can stay open long after the click that opened it.
 */
export async function openAnswer(parts: AppParts, principal: Principal, id: string): Promise<OpenAnswer | undefined> {
  const question = await parts.store.questions.find(id);
  const [saved, outcome] = [savedGrant(question), question?.outcome];
  if (!question || !saved || outcome?.status !== 'answered') return undefined;
  // The corrected result goes where the answer went, so it is worked out with the rows that may be shown there.
  const forItsReaders = (grant: Grant) => (outcome.isPersonal ? withReader(parts, grant, question.userId) : grant);
  if (principal.kind === 'operator')
    return { question, outcome, principal, isAdmin: true, grant: await forItsReaders(saved) };

  const { channelId } = question;
  const forMember = memberParts(parts);
  const isPublic = await isPublicChannel(forMember, channelId);
  const [found, admin] = await Promise.all([
    findGrant(forMember, principal, { channelId }, saved),
    isAdmin(parts, principal),
  ]);
  if ('refusal' in found) throw new RefusedError(found.refusal);
  const isOpen = 'grant' in found && found.grant.database === saved.database;
  if (isOpen && (isPublic || (await readableBy(forMember, principal.userId))(question))) {
    return { question, outcome, principal, isAdmin: admin, grant: await forItsReaders(found.grant), isPublic };
  }
  throw new RefusedError({ kind: 'no-longer-open', database: saved.database });
}

/**
 * Runs the correction's SQL, if it has any. Once that is confirmed, an admin's correction recalls the answer, and
 * anyone else's is saved with their thumbs-down, for an admin to review.
 */
export async function correctAnswer(
  { store, databases }: AppParts,
  { question, outcome, principal, isAdmin, grant, isPublic }: OpenAnswer,
  { comment, sql, isConfirmed }: { comment: string; sql?: string; isConfirmed: boolean },
): Promise<Corrected> {
  const { sql: wrongSql, usage, understood, used } = outcome;
  const [questionId, userId] = [question.id, userIdOf(principal)];
  const vote = userId && !isAdmin ? { questionId, userId, isPublic } : undefined;
  // A member's reason is kept even if their SQL is never confirmed.
  if (vote && !(await store.votes.explain(vote, { comment }))) return { kind: 'overtaken' };
  if (vote && sql === undefined) return { kind: 'reason-saved' };
  if (sql !== undefined && sqlKey(sql) === sqlKey(wrongSql))
    throw new UserError('That is the query that the answer already has.');
  const right = sql === undefined ? undefined : await tryCorrection(databases.get(grant.database), grant, sql);
  if (!isConfirmed) return { kind: 'unconfirmed', right };
  if (vote) {
    await store.votes.explain(vote, { comment, rightSql: sql });
    const pair = { question: question.standalone ?? question.text, sql: sql ?? '' };
    return { kind: 'sql-saved', right, isRetired: await store.examples.isRetired(grant.database, pair) };
  }
  const replacement = right && { ...right, usage, understood, used, isPersonal: outcome.isPersonal };
  const correction = { questionId, wrongSql, comment, adminId: userId, right: replacement, isPublic };
  return { kind: (await store.recalls.recall(correction)) ? 'recalled' : 'overtaken', right };
}

/**
 * Asks a question again in its thread, with a member's reason for a thumbs-down as the follow-up. Returns false, and
 * asks nothing, if the reason does not say what to change.
 */
export async function answerWithReason(parts: QueueParts, member: Member, { question }: OpenAnswer, reason: string) {
  if (!saysWhatToChange(reason)) return false;
  const { id, channelId, threadTs, placeholderTs } = question;
  const key = thumbsDownKey(id, member.userId, reason);
  await submitQuestion(parts, member, {
    key,
    channelId,
    threadTs: threadTs ?? placeholderTs,
    text: reason,
    followsId: id,
  });
  return true;
}

/** The unmarked answers that a recall casts doubt on. Those that the admin may not read are only counted. */
export async function relatedAnswers(parts: AppParts, principal: Principal, questionId: string) {
  await requireAdmin(parts, principal);
  const all = await parts.store.recalls.related(questionId);
  if (principal.kind === 'operator' || all.length === 0) return { readable: all, total: all.length };
  const mayRead = await tryLookup(parts, "an admin's channels", readableBy(memberParts(parts), principal.userId));
  return { readable: mayRead ? all.filter(mayRead) : [], total: all.length };
}

/** Marks the answers that a recall casts doubt on, and returns their number. */
export async function markRelated(parts: AppParts, principal: Principal, questionId: string): Promise<number> {
  await requireAdmin(parts, principal);
  return parts.store.recalls.markRelated(questionId);
}

/** Up to `limit` of the past week's recalls that still have unmarked answers in doubt, the latest first. */
export async function unfinishedRecalls(parts: AppParts, principal: Principal, limit: number) {
  await requireAdmin(parts, principal);
  const { recalls } = parts.store;
  const found: { questionId: string; inDoubt: number }[] = [];
  for (const questionId of await recalls.since(Date.now() - RECENT_RECALL_MS, RECALLS_LOOKED_AT)) {
    const { length: inDoubt } = await recalls.related(questionId);
    if (inDoubt > 0) found.push({ questionId, inDoubt });
    if (found.length === limit) break;
  }
  return found;
}

/** Runs SQL that a person offers as right, within a grant. Rejects with a `UserError` if it cannot be taken. */
export async function tryCorrection(database: Database, grant: Grant, sql: string): Promise<Outcome & Answered> {
  try {
    const view = await database.view(grant);
    if (isBlendSql(sql, view.schema.dialect)) throw new UserError('A correction must be plain SQL, without BlendSQL.');
    const today = dayOf(new Date(), view.timeZone);
    const outcome = await answerGiven({ view, today }, { sql });
    if (outcome.status !== 'answered') throw new UserError(outcome.message);
    return {
      ...(await describeAnswer({ view, today }, outcome)),
      basisId: (await view.basis()).id,
      accessKey: view.access.key,
      columnsShown: columnsBehind(view, outcome),
    };
  } catch (error) {
    throw error instanceof QueryError ? new UserError(error.message) : error;
  }
}
