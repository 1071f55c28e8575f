import { randomUUID } from 'node:crypto';
import { answerRules } from '../../blend/ask/messages.ts';
import { asItStands, inWords, readWords } from '../../blend/evaluate/judgments.ts';
import { UserError } from '../../core/errors.ts';
import { clip } from '../../core/text.ts';
import type { Evidence } from '../../store/evidence.ts';
import type { Overruling } from '../../store/judgments.ts';
import { isInDoubt } from '../../store/questions/questions.ts';
import {
  type AppParts,
  isAdmin,
  type Member,
  type MemberParts,
  type Principal,
  RefusedError,
  requireAdmin,
  userIdOf,
} from '../access.ts';
import type { QueueParts } from '../ask.ts';
import { type AnsweredQuestion, askAgain, isTooOld } from '../ask-again.ts';
import { mayShowAgain } from '../show-answer.ts';
import { openAnswer } from './corrections.ts';

/** The answers that a person gives, by their judgments' ids. Null is unknown or, for a join, no match. */
export type GivenAnswers = Map<string, string | null>;

const MAX_QUOTED_CHARS = 60;

/** Finds an answer's evidence, with the overrulings that hold now. Rejects with the reason if the member may not see it. */
export async function openEvidence(parts: MemberParts, member: Member, questionId: string) {
  const opened = await openAnswer(parts, member, questionId);
  if (!opened) throw new RefusedError({ kind: 'unknown-answer' });
  const { outcome, grant } = opened;
  if (!outcome.evidence) throw new RefusedError({ kind: 'evidence-gone' });
  const question: AnsweredQuestion = { ...opened.question, database: grant.database, outcome };
  if (!(await mayShowAgain(parts, question)))
    throw new RefusedError({ kind: 'no-longer-open', database: grant.database });
  const standing = await parts.store.overrulings.of(grant.database);
  const evidence = outcome.evidence.map((one) => ({
    ...one,
    judgments: one.judgments.map((judgment) => asItStands(judgment, standing)),
  }));
  return { question, evidence };
}

/** Has a worker put all of an answer's evidence into its thread, as a file. */
export async function requestEvidenceFile(parts: MemberParts, member: Member, questionId: string): Promise<void> {
  await openEvidence(parts, member, questionId);
  await parts.store.outbox.add([{ kind: 'evidence', questionId }]);
  await parts.store.flush();
}

/**
 * Puts a person's answers in place of the model's, in every later query on the database. Giving the model's own answer
 * undoes that. Resolves to how many judgments have changed. If one answer cannot be taken, none is.
 */
export async function overrule(
  parts: AppParts,
  principal: Principal,
  { database, evidence }: { database: string; evidence: Evidence[] },
  given: GivenAnswers,
): Promise<number> {
  const [standing, isByAdmin] = await Promise.all([parts.store.overrulings.of(database), isAdmin(parts, principal)]);
  const made: Overruling[] = [];
  const restored: string[] = [];
  for (const [id, words] of given) {
    const { question, input, answer, modelAnswer } = readGiven(evidence, id, words);
    const earlier = standing.get(id);
    if (answer === (earlier ? earlier.answer : modelAnswer)) continue;
    if (earlier?.isByAdmin && !isByAdmin) {
      throw new UserError(`An admin has settled the answer for ${quoted(input)}, so only an admin can change it.`);
    }
    if (answer === modelAnswer) restored.push(id);
    else made.push({ id, question, answer, by: userIdOf(principal), isByAdmin });
  }
  await parts.store.overrulings.change(database, made, restored);
  return made.length + restored.length;
}

function readGiven(all: Evidence[], id: string, words: string | null) {
  for (const { kind, question, type, judgments } of all) {
    const judgment = kind === 'qa' ? undefined : judgments.find((one) => one.id === id);
    if (!judgment) continue;
    const { input, overruled } = judgment;
    const answer = readWords(words, type, input);
    if (answer === undefined) {
      const rules = answerRules({ question, type, inputs: [], contexts: [] }, 'It must be').join(' ');
      throw new UserError(`${quoted(words ?? '')} is not a possible answer for ${quoted(input)}. ${rules}`);
    }
    const modelAnswer = overruled ? overruled.modelAnswer : judgment.answer;
    return { question, input, answer: inWords(answer, type), modelAnswer };
  }
  throw new UserError(`This answer has no judgment with the id ${quoted(id)}.`);
}

function quoted(text: string): string {
  return `“${clip(text, MAX_QUOTED_CHARS)}”`;
}

/** Overrules judgments of a posted answer, marks its message, and unless it is too old, has it worked out again. */
export async function overruleAnswer(
  parts: MemberParts & QueueParts,
  member: Member,
  { question, evidence }: Awaited<ReturnType<typeof openEvidence>>,
  given: GivenAnswers,
): Promise<{ changed: number; isAskedAgain: boolean }> {
  const changed = await overrule(parts, member, { database: question.database, evidence }, given);
  if (changed === 0) return { changed, isAskedAgain: false };
  await parts.store.outbox.add([{ kind: 'mark', questionId: question.id }]);
  const isAskedAgain = !isInDoubt(question) && !(await isTooOld(parts, question, question.outcome.sql));
  if (isAskedAgain) await askAgain(parts, member, question, { key: `overruled:${randomUUID()}`, isOverruled: true });
  return { changed, isAskedAgain };
}

export async function listOverrulings(parts: AppParts, principal: Principal, database: string) {
  await requireAdmin(parts, principal);
  return [...(await parts.store.overrulings.of(database)).values()];
}

/** Gives a judgment back to the model. */
export async function restoreJudgment(parts: AppParts, principal: Principal, database: string, id: string) {
  const all = await listOverrulings(parts, principal, database);
  if (!all.some((one) => one.id === id))
    throw new UserError(`Nobody has overruled a judgment with the id ${quoted(id)}.`);
  await parts.store.overrulings.change(database, [], [id]);
}
