import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { JobQueue } from '../app/ask.ts';
import { loggableError } from '../core/errors.ts';
import type { Reply } from '../store/outcome.ts';
import type { Store } from '../store/store.ts';
import type { WorkerParts } from './advance-question.ts';
import { GRACE_MS } from './background.ts';
import { processQuestion, type Timing } from './process-question.ts';
import { startDueRuns } from './scheduled-runs.ts';

export interface JobsOptions extends WorkerParts, Partial<Timing> {
  queue: JobQueue;
  concurrency: number;
  sweepMs?: number;
}

export interface Jobs {
  /**
   * Takes no more questions, gives the running ones `graceMs` to finish, and hands the rest back to the store.
   * The caller then closes the queue and the store.
   */
  stop(options?: { graceMs?: number }): Promise<void>;
}

/** Makes this process a worker. A process that only listens to Slack needs `submitQuestion` alone. */
export function startJobs(options: JobsOptions): Jobs {
  const { queue, logger, concurrency, leaseMs = 10_000, backoffMs = 500, progressMs = 1000, sweepMs = 1000 } = options;
  const parts = { ...options, leaseMs, backoffMs, progressMs, outageWaitMs: options.outageWaitMs ?? 0 };
  const stopping = new AbortController();
  const running = new Map<string, { work: AbortController; done: Promise<void> }>();

  async function handle(questionId: string) {
    // A process that was suspended past a lease may sweep before it renews, and must not take over from itself.
    if (stopping.signal.aborted || running.has(questionId)) return;
    const work = new AbortController();
    const answered = Promise.withResolvers<void>();
    const onOutcome = (outcome: Reply) => {
      options.onOutcome?.(outcome);
      answered.resolve();
    };
    const done = processQuestion({ ...parts, onOutcome }, questionId, work)
      .catch((error) => {
        logger.error(
          { questionId, error: loggableError(error) },
          'The store failed; the sweep will retry the question',
        );
      })
      .finally(() => running.delete(questionId));
    running.set(questionId, { work, done });
    // Delivery only waits on Slack, so the next question starts beside it. The bound keeps results from piling up.
    await Promise.race([done, answered.promise]);
    if (running.size >= 2 * concurrency) await done;
  }

  queue.consume(handle, { concurrency });
  const sweeping = sweep(options, sweepMs, stopping.signal);

  return {
    async stop({ graceMs = GRACE_MS } = {}) {
      stopping.abort();
      const deadline = setTimeout(() => {
        for (const { work } of running.values()) work.abort();
      }, graceMs);
      await Promise.all([queue.pause(), sweeping, ...Array.from(running.values(), ({ done }) => done)]);
      clearTimeout(deadline);
    },
  };
}

// Bounds the cost of a pass over a long backlog; the rest is reached as the oldest are finished.
const SWEEP_BATCH = 500;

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
      const due = await store.questions.listDue(SWEEP_BATCH);
      if (due.length > 0) await queue.add(due);
      failing = false;
    } catch (error) {
      if (!failing) logger.warn({ error: loggableError(error) }, 'The sweep failed, and will keep trying');
      failing = true;
    }
    await sleep(intervalMs, undefined, { signal }).catch(() => {});
  }
}
