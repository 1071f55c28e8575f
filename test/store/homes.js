import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openStore } from '../../src/store/store.ts';

/** Where a store can live. `create` gives the options for an empty one, which lasts as long as the test. */
export const homes = [{ name: 'SQLite', create: async () => ({ dataDir: temporaryFolder() }) }];

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'askrows-store-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export async function openForTest(options) {
  const store = await openStore(options);
  onTestFinished(() => store.close());
  return store;
}
