import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { loggableError } from '../core/errors.ts';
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
        await takeTurn(parts.store, chore, stopping.signal);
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

async function takeTurn({ turns }: Store, chore: Chore, stopping: AbortSignal): Promise<void> {
  const turn = (await (chore.isDue?.() ?? true)) && (await turns.take([chore.name], LEASE_MS));
  if (!turn) return;
  const lost = new AbortController();
  let renewing: Promise<void> | undefined;
  const renewal = setInterval(() => {
    renewing = turns.hold(turn, LEASE_MS).then(
      (isHeld) => (isHeld ? undefined : lost.abort()),
      () => lost.abort(),
    );
  }, LEASE_MS / 3);
  const pauseMs = await chore.work(AbortSignal.any([stopping, lost.signal])).finally(() => clearInterval(renewal));
  await renewing;
  await turns.hold(turn, pauseMs);
}
