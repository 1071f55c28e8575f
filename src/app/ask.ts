import type { Logger } from 'pino';
import { loggableError } from '../core/errors.ts';
import type { DueQuestion } from '../store/questions/questions.ts';
import type { NewQuestion, Store } from '../store/store.ts';

/** Resolves once the question is safe to ack. It does not wait for the queue: the sweep adds whatever that missed. */
export async function submitQuestion(
  { store, queue, logger }: { store: Store; queue: JobQueue; logger: Logger },
  question: NewQuestion,
): Promise<{ id: string; duplicate: boolean }> {
  const saved = await store.questions.save(question);
  if (!saved.duplicate) {
    queue.add([saved]).catch((error) => {
      logger.warn({ questionId: saved.id, error: loggableError(error) }, 'Saved a question but could not queue it yet');
    });
  }
  await store.flush();
  return { id: saved.id, duplicate: saved.duplicate };
}

/**
 * Tells workers which questions to look at. It may lose a job or run one twice: the sweep makes up for the first,
 * and the lease in the store for the second.
 */
export interface JobQueue {
  /** Skips a job that is already waiting or running. It does not wait for a queue that cannot be reached. */
  add(jobs: DueQuestion[]): Promise<void>;
  /** Starts handing out jobs. Call it once. A job whose handler rejects is dropped. */
  consume(handle: (questionId: string) => Promise<void>, options: { concurrency: number }): void;
  isReachable(): boolean;
  /** Stops handing out jobs, without waiting for those in hand. */
  pause(): Promise<void>;
  close(): Promise<void>;
}

/**
 * A queue ignores an id that it already holds, and BullMQ holds a dead worker's job for up to a minute.
 * With the due time in the id, the question's next turn does not wait for that. BullMQ forbids colons here.
 */
export function jobId({ id, dueAt }: DueQuestion): string {
  return `${id}-${dueAt}`;
}
