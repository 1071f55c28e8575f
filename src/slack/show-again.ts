import { isDeepStrictEqual } from 'node:util';
import type { WebClient } from '@slack/web-api';
import type { Answered, Reply } from '../answer/outcome.ts';
import type { Question } from '../store/store.ts';
import { DeliveryError } from '../worker/delivery.ts';
import { recheck } from './admission.ts';
import { CANNOT_CHECK } from './messages/notices.ts';
import { showOutcome } from './question-message.ts';
import type { SlackParts } from './slack-parts.ts';
import { isStillVisible } from './still-visible.ts';

const WITHHELD = 'Access to its data has changed here, so no result is shown. Ask again, or ask an admin.';

/**
 * Makes a finished question's message show what the store now holds. `isOnShow`: someone has just clicked on its
 * result, so that was not withheld. `wasMarked`: the message has a mark that may since have been lifted.
 */
export async function showAgain(
  parts: SlackParts,
  questionId: string,
  options: { isOnShow?: boolean; wasMarked?: boolean; client?: WebClient },
): Promise<void> {
  const { questions } = parts.store;
  let question = await questions.find(questionId);
  // Updates can overtake each other, so whoever finds that an admin has marked it meanwhile writes again.
  while (question?.placeholderTs && question.outcome) {
    const { placeholderTs, recall } = question;
    const stored = question.outcome as Reply;
    // The message still has the rows that the store has erased, and only a mark is worth losing them for.
    if (hasExpired(question) && !recall && !options.wasMarked) return;
    const isAllowed = (options.isOnShow && !recall) || (await mayShow(parts, question));
    if (!isAllowed && !recall) return;
    const outcome: Reply = isAllowed ? stored : { status: 'declined', message: WITHHELD, usage: stored.usage };
    await showOutcome(parts, { ...question, placeholderTs }, outcome, options.client);
    question = await questions.find(questionId);
    if (isDeepStrictEqual(question?.recall, recall)) return;
  }
}

export function hasExpired({ outcome }: Question): boolean {
  return (outcome as Answered | null)?.isExpired === true;
}

async function mayShow(parts: SlackParts, question: Question): Promise<boolean> {
  const notice = await recheck(parts, question);
  if (notice === CANNOT_CHECK) throw new DeliveryError('Could not check access');
  const outcome = question.outcome as Reply;
  return !notice && outcome.status === 'answered' && isStillVisible(parts, question, outcome);
}
