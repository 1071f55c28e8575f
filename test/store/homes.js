import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, onTestFinished } from 'vitest';
import { openStore } from '../../src/store/store.ts';
import { postgresFixture } from '../support/postgres.js';

/** Where a store can live. `create` gives the options for an empty one, which lasts as long as the test. */
export const homes = [{ name: 'SQLite', create: async () => ({ dataDir: temporaryFolder() }) }];

if (postgresFixture.available) {
  // A new database takes far longer than a new schema, so the tests of one file take turns in one.
  let database;
  afterAll(() => database?.drop());
  homes.push({
    name: 'PostgreSQL',
    async create() {
      database ??= await postgresFixture.create();
      await database.alter('DROP SCHEMA IF EXISTS askrows CASCADE');
      return { dataDir: temporaryFolder(), url: database.location };
    },
  });
}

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
