import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { SqliteEngine } from '../../src/engines/sqlite/engine.ts';
import { LIMITS, texts } from '../support/database.js';
import { alterSqlite, scratchDir, sqliteFile } from '../support/scratch.js';

const ENDLESS = 'WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c)';

function open(path = sqliteFile('CREATE TABLE t (n); INSERT INTO t VALUES (1)')) {
  const engine = new SqliteEngine(path, 200);
  onTestFinished(() => engine.close());
  const run = (sql, limits, signal) => engine.run({ sql, limits: { ...LIMITS, ...limits }, signal });
  return { engine, run, path };
}

test('is read-only without the guard', async () => {
  const { run } = open();
  const copy = join(scratchDir(), 'copy.sqlite');
  const attempts = ['DELETE FROM t', 'WITH a AS (SELECT 1) DELETE FROM t RETURNING n', `VACUUM INTO '${copy}'`];
  for (const sql of [...attempts, `ATTACH '${sqliteFile('CREATE TABLE o (n)')}' AS o`, 'SELECT 1; DELETE FROM t']) {
    await expect(run(sql)).rejects.toMatchObject({ name: 'QueryError' });
  }
  expect(texts(await run('SELECT n FROM t'))).toEqual([['1']]);
  expect(existsSync(copy)).toBe(false);
});

test('keeps every digit, repeated names, and NULL apart from empty text', async () => {
  const result = await open().run("SELECT 9007199254740993 id, '12345678901234567.89' id, 0.1, '', NULL, x'00ff'");
  expect(result.columns.slice(0, 2)).toEqual(['id', 'id']);
  expect(texts(result)).toEqual([['9007199254740993', '12345678901234567.89', '0.1', '', null, '0x00ff']]);
});

test('a query past the memory limit is stopped, and the next one works', async () => {
  const { run } = open();
  const sql = `${ENDLESS} SELECT length(group_concat(hex(zeroblob(5000)))) FROM c`;
  await expect(run(sql)).rejects.toThrow('ASKROWS_QUERY_MEMORY_MB');
  expect(texts(await run('SELECT n FROM t'))).toEqual([['1']]);
});

test('a stopped query lets go of the file', async () => {
  const { run, path } = open();
  await run('SELECT 1');
  await expect(run(`${ENDLESS} SELECT count(*) FROM t, c`, {}, AbortSignal.timeout(100))).rejects.toThrow();
  // A reader that was still running would keep this write waiting until it failed.
  alterSqlite(path, 'INSERT INTO t VALUES (2)');
  expect(texts(await run('SELECT count(*) FROM t'))).toEqual([['2']]);
});

test('notices a new table and a replaced file, and leaves out a broken view', async () => {
  const { engine, run, path } = open();
  const names = async () => (await engine.readSchema()).tables.map(({ name }) => name);
  expect(await engine.readSchema()).toBe(await engine.readSchema());
  alterSqlite(path, 'CREATE TABLE u (n); CREATE VIEW broken AS SELECT * FROM gone');
  expect(await names()).toEqual(['t', 'u']);
  renameSync(sqliteFile('CREATE TABLE t (n); INSERT INTO t VALUES (5)'), path);
  expect(texts(await run('SELECT n FROM t'))).toEqual([['5']]);
});

test('says what is wrong with a file, without its path', async () => {
  const path = join(scratchDir(), 'notes.sqlite');
  await expect(open(path).engine.readSchema()).rejects.toThrow('The database file is missing.');
  writeFileSync(path, 'These are notes, and no database at all.');
  await expect(open(path).engine.readSchema()).rejects.toThrow('The database file is not a SQLite database.');
});
