import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { loggableError } from '../core/errors.ts';
import { keepRenewed } from '../store/leases.ts';
import type { Store } from '../store/store.ts';

/** How long work in hand gets to finish. Docker kills a container 10 s after asking it to stop. */
export const GRACE_MS = 7000;

export interface Chore {
  name: string;
  /** Spares the store a write when there is nothing to do. */
  isDue?(): Promise<boolean>;
  /** Resolves to how long every worker must then leave it alone. `signal` fires on a stop, or if the turn is lost. */
  work(signal: AbortSignal): Promise<number>;
}

const POLL_MS = 400;
const LEASE_MS = 15_000;

/** Does each chore over and over, in one worker at a time. */
export function takeTurns(parts: { store: Store; logger: Logger }, chores: Chore[]): { stop(): Promise<void> } {
  const stopping = new AbortController();
  const loops = chores.map(async (chore) => {
    let failing = false;
    while (!stopping.signal.aborted) {
      try {
        await takeTurn(parts, chore, stopping.signal);
        failing = false;
      } catch (error) {
        if (!failing)
          parts.logger.warn(
            { chore: chore.name, error: loggableError(error) },
            'A chore failed, and will be tried again',
          );
        failing = true;
      }
      await sleep(POLL_MS, undefined, { signal: stopping.signal }).catch(() => {});
    }
  });
  return {
    async stop() {
      stopping.abort();
      await Promise.race([Promise.all(loops), sleep(GRACE_MS, undefined, { ref: false })]);
    },
  };
}

async function takeTurn(
  { store: { leases }, logger }: { store: Store; logger: Logger },
  chore: Chore,
  stopping: AbortSignal,
): Promise<void> {
  const lease = (await (chore.isDue?.() ?? true)) && (await leases.take([chore.name], LEASE_MS));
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
  const pauseMs = await chore.work(AbortSignal.any([stopping, lost.signal])).finally(stopRenewing);
  await leases.hold(lease, pauseMs);
}
