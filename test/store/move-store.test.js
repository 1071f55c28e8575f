import { once } from 'node:events';
import { readdirSync, renameSync, writeFileSync } from 'node:fs';
import { inspect } from 'node:util';
import Database from 'better-sqlite3';
import pg from 'pg';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { moveStore } from '../../src/store/backends/move-store.ts';
import { storeFile } from '../../src/store/backends/sqlite.ts';
import { openStore } from '../../src/store/store.ts';
import { runCli, spawnCli } from '../support/cli.js';
import { postgresFixture } from '../support/postgres.js';
import { fillStore } from './filled-store.js';
import { writeFirstVersion } from './first-version.js';
import { openForTest, temporaryFolder } from './homes.js';

async function withStore(options, use = () => {}) {
  const store = await openStore(options);
  try {
    return await use(store);
  } finally {
    await store.close();
  }
}

describe.skipIf(!postgresFixture.available)('moving the embedded store to PostgreSQL', () => {
  let database;
  let url;
  let dataDir;
  const move = () => moveStore(storeFile(dataDir), url);
  const env = () => ({ ASKROWS_DATA_DIR: dataDir, ASKROWS_STORE_URL: url });
  const inFile = (statements) => new Database(storeFile(dataDir)).exec(statements).close();
  const emptyTarget = () => database.alter('DROP SCHEMA IF EXISTS askrows CASCADE');
  /** As a process on another machine would, which has no file. */
  const inTarget = (use) => withStore({ dataDir: temporaryFolder(), url }, use);

  /** Fills the file. Resolves to a check that a store holds just what it did. */
  function fill() {
    return withStore({ dataDir }, async (store) => {
      const read = await fillStore(store);
      const before = await read(store);
      return async (options) => expect(await withStore(options, read)).toEqual(before);
    });
  }

  beforeAll(async () => {
    database = await postgresFixture.create();
    url = database.location;
  });
  beforeEach(async () => {
    dataDir = temporaryFolder();
    await emptyTarget();
  });
  afterAll(() => database.drop());

  test('every table arrives as it was, and a second run copies nothing', async () => {
    const expectWhole = await fill();
    const counts = await move();
    expect(
      [...counts].filter(([, count]) => count === 0),
      'tables for fillStore to fill',
    ).toEqual([]);
    await expectWhole({ dataDir, url });
    await inTarget(({ bindings }) => bindings.unbind('C1'));
    expect(await move()).toBeUndefined();
    expect(await withStore({ dataDir, url }, ({ bindings }) => bindings.list())).toEqual([]);
  });

  test('the command reports the counts, and other commands then need the URL', async () => {
    const expectWhole = await fill();
    const moved = await runCli(['store', 'move'], env());
    expect(moved).toMatchObject({ code: 0, stdout: expect.stringMatching(/^ +4 {2}questions$/m) });
    await expectWhole({ dataDir, url });
    expect(await runCli(['bind', 'C2', 'shop'], { ASKROWS_DATA_DIR: dataDir })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/was moved to PostgreSQL. Set ASKROWS_STORE_URL/),
    });
    expect(await runCli(['store', 'move'], { ASKROWS_DATA_DIR: dataDir })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^Set ASKROWS_STORE_URL/),
    });
  });

  test('the file keeps its data, is not moved to a second database, and works again without its mark', async () => {
    const expectWhole = await fill();
    await move();
    await emptyTarget();
    await expect(move()).rejects.toThrow(/moved to another database.*pg_dump/);
    await expect(openStore({ dataDir, url })).rejects.toThrow(/moved to another database, so check the URL/);
    inFile('drop table moved');
    await expectWhole({ dataDir });
  });

  test('an older file is migrated first', async () => {
    await writeFirstVersion({ dataDir });
    await expect(openStore({ dataDir, url })).rejects.toThrow(/has bindings.*askrows store move/);
    await move();
    expect(await inTarget(({ review }) => review.all('shop'))).toMatchObject([{ origins: [{ channelId: 'C1' }] }]);
  });

  test('later tables come too, with foreign keys, 64-bit integers and more values than a statement binds', async () => {
    const tables = `CREATE TABLE parents (id bigint PRIMARY KEY);
      CREATE TABLE children (n integer, parent bigint REFERENCES parents);`;
    await Promise.all([withStore({ dataDir }), inTarget()]);
    await database.alter(`SET search_path = askrows; ${tables}`);
    inFile(`${tables} INSERT INTO parents VALUES (9223372036854775807);
      WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 35000)
      INSERT INTO children SELECT n, id FROM up, parents`);
    await move();
    expect(await database.alter('SELECT parent, count(DISTINCT n) FROM askrows.children GROUP BY 1')).toEqual([
      { parent: '9223372036854775807', count: '35000' },
    ]);
  });

  test('results larger than the heap are moved', async () => {
    await withStore({ dataDir });
    inFile(`WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 120)
      INSERT INTO cache SELECT 'shop', 'large', n, hex(zeroblob(450000)), 0 FROM up`);
    expect(await runCli(['store', 'move'], { ...env(), NODE_OPTIONS: '--max-old-space-size=64' })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('120  cache'),
    });
  });

  test('a missing or damaged file is named, and none is made', async () => {
    await expect(move()).rejects.toThrow(/no store at .*store\.sqlite.*ASKROWS_DATA_DIR/);
    expect(readdirSync(dataDir)).toEqual([]);
    writeFileSync(storeFile(dataDir), 'not a database'.repeat(100));
    await expect(move()).rejects.toThrow(/store\.sqlite.*ASKROWS_DATA_DIR/);
  });

  test('a file that a bot has open is left alone, even if the bot is idle', async () => {
    const { bindings } = await openForTest({ dataDir });
    expect(await runCli(['store', 'move'], env())).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/Another process is using it. Stop/),
    });
    expect(await bindings.bind('C1', 'shop')).toMatchObject({ database: 'shop' });
  });

  test('a bot that has only started on the target is no obstacle, and sees what arrives', async () => {
    const expectWhole = await fill();
    const running = await openForTest({ dataDir: temporaryFolder(), url });
    await running.leases.take(['upkeep'], 1);
    await running.cache.set('shop', 'values', new Map([['k', 1]]));
    await running.visibility.set('shop', [], [{ table: 'other', columns: [] }]);
    await move();
    await expectWhole({ dataDir, url });
    expect(await running.bindings.find('C1')).toMatchObject({ database: 'shop' });
  });

  test('a target with data of its own is refused, and both stay as they were', async () => {
    const expectWhole = await fill();
    await inTarget(async ({ bindings, cache }) => {
      await bindings.bind('C9', 'other');
      await cache.set('other', 'values', new Map([['k', 1]]));
    });
    await expect(move()).rejects.toThrow(/already has rows in bindings, so nothing was moved.*DROP SCHEMA/);
    await expectWhole({ dataDir });
    expect(await inTarget(({ bindings }) => bindings.list())).toMatchObject([{ channelId: 'C9' }]);
    expect((await inTarget(({ cache }) => cache.get('other', 'values', ['k'], z.unknown()))).size).toBe(1);
  });

  test('a row that PostgreSQL refuses is not quoted, and nothing is moved', async () => {
    await fill();
    inFile("UPDATE votes SET voted_at = 'private'");
    const error = await move().catch((thrown) => thrown);
    expect(error.message).toMatch(/refused a row of votes/);
    expect(inspect(error)).not.toContain('private');
    expect(await inTarget(({ bindings }) => bindings.list())).toEqual([]);
    await withStore({ dataDir });
  });

  /** Kills the command while a trigger holds it up, and then lets the server go on with `then`. */
  async function killMove(timing, then) {
    await inTarget();
    await database.alter(`CREATE FUNCTION askrows.stall() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_advisory_xact_lock(1); ${then}; END';
      CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON askrows.questions INITIALLY ${timing}
        FOR EACH ROW EXECUTE FUNCTION askrows.stall()`);
    const holder = new pg.Client(url);
    await holder.connect();
    onTestFinished(() => holder.end());
    await holder.query('SELECT pg_advisory_lock(1)');
    const child = spawnCli(['store', 'move'], env());
    const stalled = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
    await vi.waitUntil(async () => (await holder.query(stalled)).rowCount, { timeout: 45_000 });
    child.kill('SIGKILL');
    await once(child, 'close');
    await holder.query('SELECT pg_advisory_unlock(1); DROP FUNCTION askrows.stall CASCADE');
  }

  test('killed while copying, it leaves the file in use, and can be run again', async () => {
    const expectWhole = await fill();
    await killMove('IMMEDIATE', 'RETURN NULL');
    await expectWhole({ dataDir });
    await move();
    await expectWhole({ dataDir, url });
  });

  test.each([
    ['goes through', 'RETURN NULL', undefined],
    ['fails', 'RAISE division_by_zero', 4],
  ])('killed at a commit that %s, it keeps bots off the file until it is run again', async (_, then, copied) => {
    const expectWhole = await fill();
    await killMove('DEFERRED', then);
    await expect(openStore({ dataDir })).rejects.toThrow(/cut short. Run askrows store move again/);
    expect((await move())?.get('questions')).toBe(copied);
    await expectWhole({ dataDir, url });
    await expect(openStore({ dataDir })).rejects.toThrow(/was moved to PostgreSQL/);
  });

  test('the URL is refused while it would lose hiding rules, even once channels are bound again', async () => {
    await fill();
    await inTarget(({ bindings }) => bindings.bind('C1', 'shop'));
    await expect(openStore({ dataDir, url })).rejects.toThrow(/has hiding rules.*store move.*rename the file/);
    renameSync(storeFile(dataDir), `${storeFile(dataDir)}.old`);
    await withStore({ dataDir, url });
  });

  test('what the demo leaves in the file does not stand in the way of the URL, but a stricter level does', async () => {
    await withStore({ dataDir }, async ({ options, visibility }) => {
      await options.set('sample', { sharing: 'rows' });
      await visibility.set('sample', [], [{ table: 'head', columns: ['age'] }]);
    });
    await withStore({ dataDir, url });
    await withStore({ dataDir }, ({ options }) => options.set('shop', { sharing: 'schema' }));
    await expect(openStore({ dataDir, url })).rejects.toThrow(/has database options/);
  });
});
