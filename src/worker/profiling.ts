import type { Prompter } from '../answer/prompter.ts';
import type { AppParts } from '../app/access.ts';
import { boundGrants } from '../app/grants.ts';
import { endsWithin } from '../core/async.ts';
import type { Grant } from '../database/grant.ts';
import { GRACE_MS, poll, withoutMessage } from './background.ts';

/** How long a question waits for profiles, and again for value indexes, before it goes on without them. */
const QUESTION_WAIT_MS = 20_000;
/** A channel may be bound by another process, so the store is polled for new bindings. */
const POLL_MS = 1000;
const RETRY_MS = 60_000;

/** Reads the values of each bound database in the background: when the worker starts, and when a channel is bound. */
export function startProfiling({ store, databases, logger }: AppParts, prompter: Prompter) {
  const stopping = new AbortController();
  const { signal } = stopping;
  const warn = (error: unknown, database?: string) => {
    if (signal.aborted) return;
    logger.warn({ database, error: withoutMessage(error) }, 'Could not read sample values, and will try again');
  };
  prompter.readInBackground({ signal, waitMs: QUESTION_WAIT_MS, onError: warn });

  /** For each grant, the time from which its profiling may be started again. */
  const dueAt = new Map<string, number>();
  const running = new Set<Promise<void>>();
  async function prepare(grant: Grant): Promise<void> {
    const { database } = grant;
    const key = JSON.stringify(grant);
    if (!databases.names().includes(database) || Date.now() < (dueAt.get(key) ?? 0)) return;
    dueAt.set(key, Number.POSITIVE_INFINITY);
    try {
      await prompter.prepare(await databases.get(database).view(grant));
      logger.debug({ database }, 'Sample values are ready');
    } catch (error) {
      dueAt.set(key, Date.now() + RETRY_MS);
      warn(error, database);
    }
  }

  async function prepareBound(): Promise<void> {
    for (const grant of await boundGrants(store)) {
      const preparing = prepare(grant).finally(() => running.delete(preparing));
      running.add(preparing);
    }
  }

  const watching = poll(prepareBound, { intervalMs: POLL_MS, signal, onError: warn }).then(() => Promise.all(running));
  return {
    async stop(): Promise<void> {
      stopping.abort();
      await endsWithin(watching, GRACE_MS);
    },
  };
}
