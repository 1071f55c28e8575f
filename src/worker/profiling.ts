import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { Prompter } from '../answer/prompter.ts';
import { boundGrants } from '../app/grants.ts';
import { endsWithin } from '../core/async.ts';
import { loggableError } from '../core/errors.ts';
import type { Databases } from '../database/databases.ts';
import type { Grant } from '../database/grant.ts';
import type { Store } from '../store/store.ts';
import { GRACE_MS } from './background.ts';

interface ProfilingParts {
  store: Store;
  databases: Databases;
  logger: Logger;
}

/** How long a question waits for profiles, and again for value indexes, before it goes on without them. */
const QUESTION_WAIT_MS = 20_000;
/** A channel may be bound by another process, so the store is the only place to learn of it. */
const POLL_MS = 1000;
const RETRY_MS = 60_000;

/** Reads the values of each bound database in the background: when the worker starts, and when a channel is bound. */
export function startProfiling({ store, databases, logger }: ProfilingParts, prompter: Prompter) {
  const stopping = new AbortController();
  const { signal } = stopping;
  const warn = (error: unknown, database?: string) => {
    // The message is left out, as it may quote a cell.
    const details = { database, error: { ...loggableError(error), message: undefined } };
    if (!signal.aborted) logger.warn(details, 'Could not read sample values, and will try again');
  };
  prompter.readInBackground({ signal, waitMs: QUESTION_WAIT_MS, onError: warn });

  /** By database and table patterns, when the work may next be started. */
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

  async function watch(): Promise<void> {
    let isFailing = false;
    while (!signal.aborted) {
      try {
        for (const grant of await boundGrants(store)) {
          const preparing = prepare(grant).finally(() => running.delete(preparing));
          running.add(preparing);
        }
        isFailing = false;
      } catch (error) {
        if (!isFailing) warn(error);
        isFailing = true;
      }
      // It rejects only on a stop, which ends the loop.
      await sleep(POLL_MS, undefined, { signal }).catch(() => {});
    }
    await Promise.all(running);
  }

  const watching = watch();
  return {
    async stop(): Promise<void> {
      stopping.abort();
      await endsWithin(watching, GRACE_MS);
    },
  };
}
