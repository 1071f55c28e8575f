import type { Question } from '../store/store.ts';
import { tooMany } from './messages/notices.ts';
import type { SlackParts } from './slack-parts.ts';

const HOUR_MS = 3_600_000;

/** A notice if the asker is over their limit. Only earlier questions count, so all workers come to the same verdict. */
export async function overRate({ store, limits }: SlackParts, question: Question): Promise<string | undefined> {
  const { questionsPerHour } = limits;
  if (questionsPerHour === Number.POSITIVE_INFINITY || question.scheduleId || question.placeholderTs) return undefined;
  const hourBefore = new Date(question.askedAt.getTime() - HOUR_MS);
  const { count, firstAt } = await store.questions.askedBefore(question, hourBefore);
  return count >= questionsPerHour ? tooMany(questionsPerHour, firstAt + HOUR_MS - Date.now()) : undefined;
}
