import type { Logger } from 'pino';
import { loggableError } from '../core/errors.ts';
import { noUsage } from '../model/model.ts';
import type { Outcome } from '../store/outcome.ts';
import type { Decision, Offer } from '../store/questions/claims.ts';
import type { DueQuestion } from '../store/questions/questions.ts';
import type { Question, Store } from '../store/store.ts';
import type { JobQueue } from './ask.ts';

interface DecisionParts {
  store: Store;
  queue: JobQueue;
  logger: Logger;
}

// "Today" means the day on which it was asked.
const MAX_WAIT_MS = 24 * 3_600_000;

/** Saves the asker's word, for a worker to act on and to show. False if the question no longer awaits it. */
export async function decideQuestion(
  parts: DecisionParts,
  question: Question,
  offer: Offer,
  choice: Omit<Decision, 'outcome'> | 'cancel',
): Promise<boolean> {
  const { id, awaitedAt } = question;
  if (!awaitedAt) return false;
  const isLate = Date.now() - awaitedAt.getTime() > MAX_WAIT_MS;
  let decision: Decision;
  if (choice === 'cancel') decision = { outcome: declined(question, 'Cancelled by the person who asked.') };
  else if (isLate) {
    decision = { outcome: declined(question, 'This waited for more than a day, so it was not run. Ask again.') };
  } else decision = choice;
  return hurry(parts, await parts.store.questions.decide(id, offer, decision));
}

/** Ends a question that has no outcome yet. Its worker then stops the model and the query. False if it is too late. */
export async function stopQuestion(parts: DecisionParts, question: Question, userId: string): Promise<boolean> {
  const message = `Stopped by ${userId === question.userId ? 'the person who asked' : 'an admin'}.`;
  return hurry(parts, await parts.store.questions.stop(question.id, declined(question, message)));
}

function declined({ outcome, decided }: Question, message: string): Outcome {
  return {
    status: 'declined',
    cause: 'stopped',
    message,
    usage: (outcome ?? decided)?.usage ?? noUsage(),
  };
}

async function hurry({ store, queue, logger }: DecisionParts, due: DueQuestion | undefined): Promise<boolean> {
  if (!due) return false;
  queue.add([due]).catch((error) => {
    const details = { questionId: due.id, error: loggableError(error) };
    logger.warn(details, 'Saved a decision but could not queue its question yet');
  });
  await store.flush();
  return true;
}
