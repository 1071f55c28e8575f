import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { JobQueue } from '../app/submit-question.ts';
import { loggableError } from '../core/errors.ts';
import type { Store } from '../store/store.ts';
import { startDueRuns } from './schedules/start-due-runs.ts';

// Bounds the cost of a pass over a long backlog; the rest is reached as the oldest are finished.
const BATCH_SIZE = 500;

/** Queues every question and scheduled run that is due, now and at each interval, until `signal`. Never rejects. */
export async function sweep(
  { store, queue, logger }: { store: Store; queue: JobQueue; logger: Logger },
  intervalMs: number,
  signal: AbortSignal,
): Promise<void> {
  let failing = false;
  while (!signal.aborted) {
    try {
      await startDueRuns(store);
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
