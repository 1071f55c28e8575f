import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { UserError } from '../core/errors.ts';
import type { Database } from '../database/database.ts';
import type { Subject } from './eval-run.ts';
import { type Services, withServices } from './services.ts';
import type { Settings } from './settings.ts';

const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/**
 * The databases as a new installation sees them, with none of the user's examples, rules or caches. Gold queries get
 * a store of their own, in which nothing is hidden.
 */
export function withScratchSubject<T>(
  settings: Settings,
  locations: Map<string, string>,
  use: (subject: Subject) => Promise<T>,
): Promise<T> {
  const own = { ...settings, databases: locations };
  return withScratchServices(own, (services) =>
    withScratchServices(own, (forGold) => {
      async function open(name: string) {
        const [database, goldDatabase] = [services.databases.get(name), forGold.databases.get(name)];
        await showAll(goldDatabase);
        return { database, goldDatabase };
      }
      return use({ services, open });
    }),
  );
}

async function withScratchServices<T>(settings: Settings, use: (services: Services) => Promise<T>): Promise<T> {
  const dataDir = mkdtempSync(join(tmpdir(), 'askrows-eval-'));
  // The store holds values from the databases, and a signal skips `finally`.
  const onSignal = (signal: NodeJS.Signals) => {
    remove();
    process.kill(process.pid, signal);
  };
  function remove() {
    for (const signal of ENDING_SIGNALS) process.off(signal, onSignal);
    rmSync(dataDir, { recursive: true });
  }
  for (const signal of ENDING_SIGNALS) process.on(signal, onSignal);
  try {
    // Only the store moves. Cached replies stay in the user's own data folder.
    return await withServices((services) => use({ ...services, settings }), {
      ...settings,
      ASKROWS_DATA_DIR: dataDir,
      ASKROWS_STORE_URL: undefined,
    });
  } finally {
    remove();
  }
}

async function showAll(database: Database): Promise<void> {
  for (const target of (await database.overview()).hidden) {
    // What is made from hidden data refuses, and shows by itself once its source does.
    await database.show(target).catch((error) => {
      if (!(error instanceof UserError)) throw error;
    });
  }
}
