import { MAX_QUESTION_CHARS } from '../answer/question-limit.ts';
import type { Binding, Question } from '../store/store.ts';
import { databaseGone, tooLong, tooMany, unbound } from './messages/notices.ts';
import type { SlackParts } from './slack-parts.ts';

// These checks need no call to Slack, and so are quick enough to come before an ack.

type Screened = Pick<Question, 'text' | 'channelId' | 'userId' | 'askedAt'> & Partial<Question>;

const HOUR_MS = 3_600_000;

export function isDirectMessage(channelId: string): boolean {
  return channelId.startsWith('D');
}

export function asksForHelp(text: string): boolean {
  return /^(help)?$/i.test(text);
}

/** Why the question can get no answer, as a notice. */
export async function screenQuestion(parts: SlackParts, question: Screened): Promise<string | undefined> {
  const { text, channelId } = question;
  const bound = isDirectMessage(channelId) ? undefined : await channelBinding(parts, channelId);
  if (bound && 'notice' in bound) return bound.notice;
  return text.length > MAX_QUESTION_CHARS ? tooLong(text.length) : overRate(parts, question);
}

/** Only earlier questions count, so every process comes to the same verdict, whenever it looks. */
async function overRate({ store, limits }: SlackParts, question: Screened): Promise<string | undefined> {
  const { questionsPerHour } = limits;
  if (questionsPerHour === Number.POSITIVE_INFINITY || question.scheduleId || question.placeholderTs) return undefined;
  const hourBefore = new Date(question.askedAt.getTime() - HOUR_MS);
  const { count, firstAt } = await store.questions.askedBefore(question, hourBefore);
  return count >= questionsPerHour ? tooMany(questionsPerHour, firstAt + HOUR_MS - Date.now()) : undefined;
}

export async function channelBinding(
  { store, databases, access: { adminIds } }: SlackParts,
  channelId: string,
): Promise<Binding | { notice: string }> {
  const binding = await store.bindings.find(channelId);
  if (!binding) return { notice: unbound(adminIds) };
  return databases.names().includes(binding.database) ? binding : { notice: databaseGone(binding.database, adminIds) };
}
