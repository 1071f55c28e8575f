import type { Logger } from 'pino';
import type { Outcome } from '../answer/outcome.ts';
import type { Question, Store } from '../store/store.ts';
import type { JobQueue } from './job-queue.ts';
import { loggableError } from './loggable-error.ts';

export interface Decision {
  goAhead: boolean;
  /** The count that the asker was shown. It rises each time that they are asked, so it tells an old button apart. */
  calls: number;
}

// The query holds dates that were right when it was written.
const MAX_WAIT_MS = 24 * 3_600_000;

/** Saves the asker's word, for a worker to act on and to show. False if the question no longer awaits it. */
export async function decideQuestion(
  { store, queue, logger }: { store: Store; queue: JobQueue; logger: Logger },
  question: Question,
  { goAhead, calls }: Decision,
): Promise<boolean> {
  const { id: questionId, confirmAt } = question;
  if (!confirmAt) return false;
  const { usage } = question.outcome as Outcome;
  const end = (message: string): Outcome => ({ status: 'declined', message, usage });
  let ending: Outcome | undefined;
  if (!goAhead) ending = end('Cancelled by the person who asked.');
  else if (Date.now() - confirmAt.getTime() > MAX_WAIT_MS) {
    ending = end('This waited for more than a day, so it was not run. Ask again.');
  }
  const due = await store.questions.decide(questionId, calls, ending);
  if (!due) return false;
  queue.add([due]).catch((error) => {
    logger.warn({ questionId, error: loggableError(error) }, 'Saved a decision but could not queue its question yet');
  });
  return true;
}
