import { DuckDBInstance } from '@duckdb/node-api';
import Sqlite from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openEngine } from '../../src/engines/registry.ts';
import { duckdbFixture } from '../support/duckdb.js';
import { freePort } from '../support/free-port.js';
import { mysqlFixture } from '../support/mysql.js';
import { postgresFixture } from '../support/postgres.js';
import { scratchDir, sqliteFile } from '../support/scratch.js';

const TABLE = 'CREATE TABLE t (a integer)';
const TEMPORARY = { code: 'unavailable', isTemporary: true };
const LASTING = { code: 'unavailable', isTemporary: false };

async function open(location) {
  const engine = await openEngine(location, { memoryMb: 512, cacheDir: scratchDir() });
  onTestFinished(() => engine.close());
  return engine;
}

for (const fixture of [postgresFixture, mysqlFixture]) {
  describe.skipIf(!fixture.available)(fixture.name, () => {
    test('is away while its port is closed, but not for an unknown login or database', async () => {
      const { location, drop } = await fixture.create(TABLE);
      onTestFinished(drop);
      const changed = async (parts) => (await open(Object.assign(new URL(location), parts).href)).readSchema();
      await expect(changed({ hostname: '127.0.0.1', port: await freePort() })).rejects.toMatchObject(TEMPORARY);
      await expect(changed({ username: 'askrows_nobody', password: 'wrong' })).rejects.toMatchObject(LASTING);
      await expect(changed({ pathname: '/askrows_no_such_database' })).rejects.toMatchObject(LASTING);
    });
  });
}

test('a SQLite file is away while a writer has locked it', async () => {
  const location = sqliteFile(TABLE);
  const engine = await open(location);
  const writer = new Sqlite(location).exec('BEGIN EXCLUSIVE');
  onTestFinished(() => void writer.close());
  await expect(engine.readSchema()).rejects.toMatchObject(TEMPORARY);
});

test('a DuckDB file is away while a writer has it open', async () => {
  const { location } = await duckdbFixture.create(TABLE);
  const engine = await open(location);
  const writer = await DuckDBInstance.create(location);
  onTestFinished(() => writer.closeSync());
  await expect(engine.readSchema()).rejects.toMatchObject(TEMPORARY);
});
