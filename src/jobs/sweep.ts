import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Store } from '../store/store.ts';
import type { JobQueue } from './job-queue.ts';
import { loggableError } from './loggable-error.ts';

// Bounds the cost of a pass over a long backlog; the rest is reached as the oldest are finished.
const BATCH_SIZE = 500;

/** Queues every question that is due, at once and then at each interval, until the signal fires. Never rejects. */
export async function sweep(
  { store, queue, logger }: { store: Store; queue: JobQueue; logger: Logger },
  intervalMs: number,
  signal: AbortSignal,
): Promise<void> {
  let failing = false;
  while (!signal.aborted) {
    try {
      const due = await store.questions.listDue(BATCH_SIZE);
      if (due.length > 0) await queue.add(due);
      failing = false;
    } catch (error) {
      if (!failing) logger.warn({ error: loggableError(error) }, 'The sweep failed, and will keep trying');
      failing = true;
    }
    await sleep(intervalMs, undefined, { signal }).catch(() => {});
  }
}
