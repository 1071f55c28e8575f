import type { JobQueue } from '../app/ask.ts';
import { loggableError } from '../core/errors.ts';
import type { Reply } from '../store/outcome.ts';
import { GRACE_MS, poll } from './background.ts';
import type { WorkerParts } from './claim.ts';
import { processQuestion } from './process-question.ts';
import { startDueRuns } from './scheduled-runs.ts';

// This bounds the cost of one sweep over a long backlog. The rest is reached as the oldest questions are finished.
const SWEEP_BATCH = 500;
const TIMING = { leaseMs: 10_000, backoffMs: 500, progressMs: 1000, outageWaitMs: 0, sweepMs: 1000 };

interface WorkerOptions extends Omit<WorkerParts, keyof typeof TIMING>, Partial<typeof TIMING> {
  queue: JobQueue;
  concurrency: number;
}

/** Makes this process a worker, which takes questions from the queue and answers them. */
export function startAnswering(options: WorkerOptions) {
  const parts = { ...TIMING, ...options };
  const { queue, logger, concurrency, sweepMs } = parts;
  const stopping = new AbortController();
  const running = new Map<string, { work: AbortController; done: Promise<void> }>();

  async function handle(questionId: string) {
    // A process that was suspended for longer than a lease may sweep before it renews, and so find its own question.
    if (stopping.signal.aborted || running.has(questionId)) return;
    const work = new AbortController();
    const answered = Promise.withResolvers<void>();
    const onOutcome = (outcome: Reply) => {
      options.onOutcome?.(outcome);
      answered.resolve();
    };
    const done = processQuestion({ ...parts, onOutcome }, questionId, work)
      .catch((error) =>
        logger.error(
          { questionId, error: loggableError(error) },
          'The store failed; the sweep will retry the question',
        ),
      )
      .finally(() => running.delete(questionId));
    running.set(questionId, { work, done });
    // Delivery only waits for Slack, so the next question may start as soon as this one has an outcome. That stops
    // when twice the concurrency is in hand, so that undelivered results cannot pile up.
    await Promise.race([done, answered.promise]);
    if (running.size >= 2 * concurrency) await done;
  }

  queue.consume(handle, { concurrency });
  const sweeping = poll(() => sweep(options), {
    intervalMs: sweepMs,
    signal: stopping.signal,
    onError: (error) => logger.warn({ error: loggableError(error) }, 'The sweep failed, and will keep trying'),
  });

  return {
    /**
     * Takes no more questions, gives the running ones `graceMs` to finish, and hands the rest back to the store.
     * The caller then closes the queue and the store.
     */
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

/** Queues every question and scheduled run that is due, which makes up for any job that the queue has lost. */
async function sweep({ store, queue }: WorkerOptions): Promise<void> {
  await startDueRuns(store);
  const due = await store.questions.listDue(SWEEP_BATCH);
  if (due.length > 0) await queue.add(due);
}
