import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { answerQuestion } from '../src/answer/answer-question.ts';
import { Databases } from '../src/database/databases.ts';
import { grantOf } from '../src/database/grant.ts';
import { openStore } from '../src/store/store.ts';

export const LIMITS = { timeoutMs: 30_000, maxRows: 10_000, maxBytes: 5_000_000 };

/** Runs `use` with an empty store and the default limits, in a folder that is removed afterwards. */
export async function withRig(use) {
  const folder = mkdtempSync(join(tmpdir(), 'askrows-bench-'));
  const store = await openStore({ dataDir: folder });
  const databases = new Databases({
    locations: new Map(),
    store,
    dataDir: folder,
    limits: LIMITS,
    queriesAtOnce: 8,
    memoryMb: 512,
  });
  try {
    return await use({ folder, store, databases });
  } finally {
    await databases.close();
    await store.close();
    rmSync(folder, { recursive: true });
  }
}

export async function timed(work) {
  const start = performance.now();
  const value = await work();
  return { value, ms: performance.now() - start };
}

export function quantile(numbers, share) {
  return numbers.toSorted((a, b) => a - b)[Math.floor((numbers.length - 1) * share)];
}

/** The database as a channel sees it that is limited to `only`, or to nothing. */
export const viewOf = (database, only = null) => database.view(grantOf({ database: database.name, only }));

export const answerIn = (parts, database, { only = null, ...ask }) =>
  answerQuestion(parts, database, { ...ask, grant: grantOf({ database: database.name, only }) });
