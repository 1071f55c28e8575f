import { clarified } from '../answer/follow-up/restate.ts';
import { noUsage } from '../model/model.ts';
import { type Outcome, otherReadings } from '../store/outcome.ts';
import type { Decision, Offer } from '../store/questions/claims.ts';
import { type DueQuestion, isInDoubt, type Question, readingKey, suggestionKey } from '../store/questions/questions.ts';
import { isAdmin, type Member, type MemberParts, type Refusal } from './access.ts';
import { enqueue, type QueueParts, submitQuestion } from './ask.ts';
import { askAgain, isTooOld, MAX_WAIT_MS } from './ask-again.ts';
import { openBindings, recheck } from './grants.ts';

type Parts = MemberParts & QueueParts;

/** An asker's reply to a question that waits for them, or to an answer that offers other readings. */
export interface Choice {
  kind: 'go' | 'cancel' | 'reading' | 'database' | 'other-reading';
  /**
   * The number of model calls that was offered, the index of a reading, the channel whose binding is to be used, or
   * the id of an answer's other reading.
   */
  chosen: string;
}

const ALREADY_DECIDED: Refusal = { kind: 'already-decided' };

/** Saves the asker's decision, for a worker to act on and to show. */
export async function decideQuestion(
  parts: Parts,
  member: Member,
  question: Question,
  { kind, chosen }: Choice,
): Promise<Refusal | undefined> {
  if (member.userId !== question.userId) return { kind: 'only-asker-decides', askerId: question.userId };
  const { outcome } = question;
  const save = (offer: Offer, decision: Decision) => saveDecision(parts, question, offer, decision);
  switch (kind) {
    case 'cancel':
    case 'go': {
      if (outcome?.status !== 'confirm' || String(outcome.calls) !== chosen) return ALREADY_DECIDED;
      const offer = { awaits: 'confirm', calls: outcome.calls } as const;
      // Cancelling reads and shows no data, so it needs no access.
      if (kind === 'cancel') return save(offer, { outcome: stopped(question, 'Cancelled by the person who asked.') });
      return (await recheck(parts, question)) ?? save(offer, {});
    }
    case 'reading': {
      const reading = outcome?.status === 'clarify' && outcome.readings[Number(chosen)];
      if (!reading) return ALREADY_DECIDED;
      const standalone = clarified(question.standalone ?? question.text, reading);
      return (await recheck(parts, question)) ?? save({ awaits: 'clarify' }, { standalone });
    }
    case 'database': {
      const open = await openBindings(parts, member);
      if ('refusal' in open) return open.refusal;
      const offered = outcome?.status === 'choose' && outcome.choices.find(({ channelId }) => channelId === chosen);
      if (!offered) return ALREADY_DECIDED;
      const scope = open.find(({ channelId, database }) => channelId === chosen && database === offered.database);
      return scope ? save({ awaits: 'choose' }, { scope }) : { kind: 'choice-not-open' };
    }
    case 'other-reading':
      return chooseOtherReading(parts, member, question, chosen);
  }
}

/** Asks an answered question again, with the stored query of one of its other readings. */
async function chooseOtherReading(
  parts: Parts,
  member: Member,
  question: Question,
  readingId: string,
): Promise<Refusal | undefined> {
  const { outcome, database } = question;
  if (!database || outcome?.status !== 'answered' || isInDoubt(question)) return { kind: 'reading-withdrawn' };
  const reading = otherReadings(outcome).find(({ id }) => id === readingId);
  if (!reading) return { kind: outcome.isExpired ? 'reading-too-old' : 'reading-withdrawn' };
  const answered = { ...question, database, outcome };
  if (await isTooOld(parts, answered, reading.sql)) return { kind: 'reading-too-old' };
  const refusal = await recheck(parts, question);
  if (refusal) return refusal;

  const chosen = { sql: reading.sql, chosenReadings: [...(outcome.chosenReadings ?? []), reading.label] };
  // A second click finds the question of the first. Only if that ended with no answer is the reading run again.
  for (let attempt = 0; ; attempt += 1) {
    const key = readingKey(question.id, readingId, attempt);
    const { id, duplicate } = await askAgain(parts, member, answered, { ...chosen, key });
    if (!duplicate) return undefined;
    if (!gaveNoAnswer(await parts.store.questions.find(id))) return { kind: 'reading-already-chosen' };
  }
}

/** Asks the question that was offered in the place of a declined one, in its thread, as the member's own. */
export async function askSuggestion(parts: Parts, member: Member, question: Question): Promise<Refusal | undefined> {
  const { id, outcome, channelId, threadTs, placeholderTs } = question;
  const [text] = (outcome?.status === 'declined' && outcome.suggestions) || [];
  if (!text) return { kind: 'unknown-question' };
  // It follows the declined question only to keep to its database.
  const asked = {
    key: suggestionKey(id, member.userId),
    channelId,
    threadTs: threadTs ?? placeholderTs,
    text,
    followsId: id,
  };
  const { duplicate } = await submitQuestion(parts, member, { ...asked, standalone: text });
  return duplicate ? ALREADY_DECIDED : undefined;
}

function gaveNoAnswer(question: Question | undefined): boolean {
  if (question?.state === 'cancelled' || question?.state === 'undeliverable') return true;
  return Boolean(question?.outcome && question.outcome.status !== 'answered');
}

/** Ends a question that has no outcome yet, for its asker or an admin. Its worker then stops the model and the query. */
export async function stopQuestion(parts: Parts, member: Member, question: Question): Promise<Refusal | undefined> {
  const isAsker = member.userId === question.userId;
  if (!isAsker && !(await isAdmin(parts, member))) return { kind: 'only-asker-stops', askerId: question.userId };
  const outcome = stopped(question, `Stopped by ${isAsker ? 'the person who asked' : 'an admin'}.`);
  const due = await parts.store.questions.stop(question.id, outcome);
  return due ? resume(parts, due) : { kind: 'not-running' };
}

async function saveDecision(parts: QueueParts, question: Question, offer: Offer, decision: Decision) {
  const { id, awaitedAt } = question;
  if (!awaitedAt) return ALREADY_DECIDED;
  const isTooLate = !decision.outcome && Date.now() - awaitedAt.getTime() > MAX_WAIT_MS;
  const expired = { outcome: stopped(question, 'This waited for more than a day, so it was not run. Ask again.') };
  const due = await parts.store.questions.decide(id, offer, isTooLate ? expired : decision);
  return due ? resume(parts, due) : ALREADY_DECIDED;
}

function stopped({ outcome, decided }: Question, message: string): Outcome {
  const usage = (outcome ?? decided)?.usage ?? noUsage();
  return { status: 'declined', cause: 'stopped', message, usage };
}

async function resume(parts: QueueParts, due: DueQuestion): Promise<undefined> {
  enqueue(parts, due);
  await parts.store.flush();
}
