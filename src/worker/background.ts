import { setTimeout as sleep } from 'node:timers/promises';
import type { AppParts } from '../app/access.ts';
import { endsWithin } from '../core/async.ts';
import { loggableError } from '../core/errors.ts';
import { keepRenewed } from '../store/leases.ts';

/** How long work in hand gets to finish. Docker kills a container 10 s after asking it to stop. */
export const GRACE_MS = 7000;
const POLL_MS = 400;
const LEASE_MS = 15_000;

/** Work that is done over and over, by one worker at a time. */
export interface RecurringTask {
  /** The name of its lease in the store, by which workers of every version know it. */
  name: string;
  /** When this says that there is nothing to do, no lease is taken, which spares the store a write. */
  isDue?(): Promise<boolean>;
  /** Resolves to how long all workers must wait before the next run. `signal` fires on a stop, or if the lease is lost. */
  work(signal: AbortSignal): Promise<number>;
}

type TaskParts = Pick<AppParts, 'store' | 'logger'>;

export function startRecurring(parts: TaskParts, tasks: RecurringTask[]): { stop(): Promise<void> } {
  const stopping = new AbortController();
  const { signal } = stopping;
  const loops = tasks.map((task) =>
    poll(() => runUnderLease(parts, task, signal), {
      intervalMs: POLL_MS,
      signal,
      onError: (error) =>
        parts.logger.warn({ task: task.name, error: loggableError(error) }, 'A task failed, and will be tried again'),
    }),
  );
  return {
    async stop() {
      stopping.abort();
      await endsWithin(Promise.all(loops), GRACE_MS);
    },
  };
}

/** Does `work` now and after each interval, until `signal` fires. Of several failures in a row, it reports the first. */
export async function poll(
  work: () => Promise<void>,
  { intervalMs, signal, onError }: { intervalMs: number; signal: AbortSignal; onError(error: unknown): void },
): Promise<void> {
  let isFailing = false;
  do {
    try {
      await work();
      isFailing = false;
    } catch (error) {
      if (!isFailing) onError(error);
      isFailing = true;
    }
  } while (await pause(intervalMs, signal));
}

/** Resolves to true after `ms`, or to false as soon as `signal` fires. */
export function pause(ms: number, signal: AbortSignal): Promise<boolean> {
  return sleep(ms, true, { signal }).catch((error) => (signal.aborted ? false : Promise.reject(error)));
}

/** For logs. The message of an error from a database is left out, as it may quote a cell. */
export function withoutMessage(error: unknown) {
  return { ...loggableError(error), message: undefined };
}

async function runUnderLease({ store: { leases }, logger }: TaskParts, task: RecurringTask, stopping: AbortSignal) {
  const lease = (await (task.isDue?.() ?? true)) && (await leases.take([task.name], LEASE_MS));
  if (!lease) return;
  const lost = new AbortController();
  const stopRenewing = keepRenewed({
    leaseMs: LEASE_MS,
    renew: () => leases.hold(lease, LEASE_MS),
    onLost: () => lost.abort(),
    onError(error) {
      logger.warn({ lease: lease.name, error: loggableError(error) }, 'Could not renew a lease');
      lost.abort();
    },
  });
  const pauseMs = await task.work(AbortSignal.any([stopping, lost.signal])).finally(stopRenewing);
  await leases.hold(lease, pauseMs);
}
