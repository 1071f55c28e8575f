import type { Logger } from 'pino';
import { loggableError } from '../core/loggable-error.ts';
import type { NewQuestion, Store } from '../store/store.ts';
import type { JobQueue } from '../worker/job-queue.ts';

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
