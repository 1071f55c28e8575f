import { DAY_MS, dateIn, UTC } from '../core/time.ts';
import { exampleId } from '../store/examples/pairs.ts';
import { type Answered, type ChosenQuery, lastingWarnings, type Outcome } from '../store/outcome.ts';
import type { Question } from '../store/questions/questions.ts';
import type { AppParts, Member } from './access.ts';
import { type QueueParts, submitQuestion } from './ask.ts';
import { dependsOnDay } from './show-answer.ts';

/** A question that has its answer. */
export type AnsweredQuestion = Question & { database: string; outcome: Outcome & Answered };

// "Today" in a question means the day on which it was asked, so a question cannot wait for longer.
export const MAX_WAIT_MS = DAY_MS;

/**
 * Asks an answered question again, with a query that needs no model to write it. That makes a new question in the
 * answer's thread, so each answer keeps its own message, files and votes, and a follow-up continues from the new one.
 */
export function askAgain(
  parts: QueueParts,
  member: Member,
  question: AnsweredQuestion,
  { key, ...changed }: { key: string } & Partial<ChosenQuery>,
) {
  const { database, channelId, text, hasFiles, outcome } = question;
  const { sql, warnings, fixes, chosenReadings, showAs, used, columnsShown } = outcome;
  // The first answer counts as an example of the second, so that a recall of it finds the second too.
  const first = exampleId(database, { question: question.standalone ?? text, sql });
  const query: ChosenQuery = {
    sql,
    warnings: lastingWarnings(warnings),
    fixes,
    chosenReadings,
    showAs,
    used: { examples: [...new Set([...(used?.examples ?? []), first])], notes: used?.notes ?? [] },
    columnsShown,
    ...changed,
  };
  const threadTs = question.threadTs ?? question.placeholderTs;
  return submitQuestion(parts, member, { key, channelId, threadTs, text, hasFiles, again: { of: question, query } });
}

/** A query about "today" or "last week" would be run, taught and scheduled as if it had been written for another day. */
export async function isTooOld({ store }: Pick<AppParts, 'store'>, question: AnsweredQuestion, sql: string) {
  if (Date.now() - question.askedAt.getTime() > MAX_WAIT_MS) return true;
  const { timeZone = UTC } = await store.options.get(question.database);
  return dependsOnDay(question, sql) && question.askedOn !== dateIn(timeZone, new Date());
}
