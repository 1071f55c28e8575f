import { existsSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, onTestFinished, test } from 'vitest';
import { duckdbDialect } from '../../src/engines/duckdb/dialect.ts';
import { DuckDbEngine } from '../../src/engines/duckdb/engine.ts';
import { LIMITS, texts } from '../support/database.js';
import { duckdbFixture } from '../support/duckdb.js';
import { scratchDir } from '../support/scratch.js';

async function open(sql, fileName) {
  const database = await duckdbFixture.create(sql);
  const location = fileName ? join(dirname(database.location), fileName) : database.location;
  renameSync(database.location, location);
  const cacheDir = join(scratchDir(), 'cache');
  const engine = new DuckDbEngine(location, 'duckdb', { memoryMb: 256, cacheDir });
  onTestFinished(() => engine.close());
  const run = (query, options) => engine.run({ sql: query, limits: LIMITS, ...options });
  return { ...database, engine, cacheDir, run, rows: async (query) => texts(await run(query)) };
}

test('with no guard in front, nothing is written, read from disk or set', async () => {
  const { run, rows } = await open('CREATE TABLE t AS SELECT 1 AS a; CREATE SEQUENCE s');
  const [marker, made] = ['marker.csv', 'made'].map((name) => join(scratchDir(), name));
  writeFileSync(marker, 'a\nsecret');
  for (const sql of [
    'DELETE FROM t',
    'SELECT 1; DELETE FROM t',
    'WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d',
    'WITH x AS (SELECT 2) INSERT INTO t FROM x',
    "SELECT nextval('s')",
    `COPY t TO '${made}'`,
    `WITH c AS (COPY t TO '${made}') SELECT * FROM c`,
    `ATTACH '${made}'`,
    'SET enable_external_access = true',
    'PRAGMA version',
    `SELECT * FROM '${marker}'`,
    ...['read_text', 'read_csv', 'sniff_csv', 'glob'].map((name) => `SELECT * FROM ${name}('${marker}')`),
  ]) {
    await expect(run(sql), sql).rejects.toMatchObject({ code: expect.stringMatching(/^(not-|invalid)/) });
  }
  await run(`SELECT * FROM enable_logging(storage = 'file', storage_path = '${made}')`).catch(() => {});
  expect(existsSync(made)).toBe(false);
  expect(await rows('SELECT * FROM t')).toEqual([['1']]);
});

test('the owner can write between queries, whatever became of them, and the change is seen', async () => {
  const { engine, run, alter, rows } = await open('CREATE TABLE t AS SELECT 1 AS a');
  const before = await engine.readSchema();
  const version = await engine.dataVersion();
  for (const sql of ['SELECT * FROM t, range(10000000)', "SELECT error('x') FROM t", 'SELECT nope FROM t']) {
    await run(sql).catch(() => {});
    await run(sql, { dryRun: true }).catch(() => {});
    await alter('UPDATE t SET a = a + 1');
  }
  expect(await rows('SELECT a FROM t')).toEqual([['4']]);
  expect(await engine.dataVersion()).not.toBe(version);
  expect(await engine.readSchema()).toBe(before);
  await alter('ALTER TABLE t RENAME a TO b');
  expect((await engine.readSchema()).tables[0].columns[0].name).toBe('b');
});

test('says so while the owner has the file open, and recovers', async () => {
  const { location, run, rows } = await open('CREATE TABLE t AS SELECT 1 AS a');
  const owner = await DuckDBInstance.create(location);
  const error = await run('SELECT * FROM t').catch((thrown) => thrown);
  owner.closeSync();
  expect(error).toMatchObject({ code: 'unavailable', message: expect.stringContaining('open for writing') });
  expect(error.message).not.toContain(location);
  expect(await rows('SELECT * FROM t')).toEqual([['1']]);
});

test('reads schemas, keys, enums, nested types and comments, and passes over a broken view', async () => {
  const { engine, rows } = await open(`
    CREATE SCHEMA archive; CREATE TYPE mood AS ENUM ('ok', 'it''s bad');
    CREATE TABLE "客户" (Id INT PRIMARY KEY, mood mood NOT NULL, tags TEXT[], home STRUCT(city TEXT), meta JSON, twice AS (id * 2));
    CREATE TABLE orders (who INT REFERENCES "客户" (ID));
    CREATE TABLE archive.orders AS SELECT 7 AS old;
    COMMENT ON TABLE orders IS 'Sales'; COMMENT ON COLUMN orders.who IS 'The buyer';
    CREATE VIEW grown AS SELECT * FROM data.archive.orders; ALTER TABLE archive.orders ADD COLUMN added INT;
    CREATE TABLE gone (a INT); CREATE VIEW broken AS FROM gone; DROP TABLE gone`);
  const { tables } = await engine.readSchema();
  expect(tables.map(({ schema, name }) => `${schema}.${name}`)).toEqual([
    'archive.orders',
    'main.grown',
    'main.orders',
    'main.客户',
  ]);
  expect(tables[1].columns.map(({ name }) => name)).toEqual(['old', 'added']);
  expect(tables[2]).toMatchObject({
    comment: 'Sales',
    columns: [{ comment: 'The buyer' }],
    foreignKeys: [{ columns: ['who'], target: { name: '客户' }, targetColumns: ['Id'] }],
  });
  expect(tables[3]).toMatchObject({
    primaryKey: ['Id'],
    columns: [
      { type: 'INTEGER' },
      { type: 'ENUM', choices: ['ok', "it's bad"], notNull: true },
      { type: 'VARCHAR[]' },
      { type: 'STRUCT("city" VARCHAR)' },
      { type: 'JSON' },
      { definition: expect.stringMatching(/id \* 2/i) },
    ],
  });
  expect(await rows('SELECT old FROM "archive"."orders"')).toEqual([['7']]);
});

test('a type does not spell out the values of an enum inside it', async () => {
  const { engine } = await open(`
    CREATE TYPE mood AS ENUM ('ok', 'it''s (bad)');
    CREATE TABLE t (a mood[], b STRUCT(x mood[2]), c MAP(mood, mood), d UNION(x mood))`);
  const [{ columns }] = (await engine.readSchema()).tables;
  expect(columns.map(({ type }) => type)).toEqual([
    'ENUM[]',
    'STRUCT("x" ENUM[2])',
    'MAP(ENUM, ENUM)',
    'UNION("x" ENUM)',
  ]);
});

test.each(['sales.duckdb', 'memory.db', 'main.db', "it's [1].db"])('reads a schema named sales in %s', async (name) => {
  const { rows } = await open('CREATE SCHEMA sales; CREATE TABLE sales.t AS SELECT 1 AS a', name);
  expect(await rows('SELECT a FROM "sales"."t"')).toEqual([['1']]);
});

test('gives each type as exact text', async () => {
  const { run } = await open('CREATE TABLE t (a INT)');
  const cases = [
    ['170141183460469231731687303715884105727::HUGEINT', 'number', '170141183460469231731687303715884105727'],
    ['-12345678901234567.80', 'number', '-12345678901234567.80'],
    ['0.1::FLOAT', 'number', '0.1'],
    ["DATE '2026-03-01'", 'date', '2026-03-01'],
    ["'infinity'::DATE", 'date', 'infinity'],
    ["TIMESTAMPTZ '2026-03-01 01:02:03.000004+05:30'", 'date', '2026-02-28 19:32:03.000004+00'],
    ["TIMESTAMP_NS '1969-12-31 01:02:03.123456789'", 'date', '1969-12-31 01:02:03.123456789'],
    ['INTERVAL 14 MONTH', 'text', '1 year 2 months'],
    ['[9007199254740993, NULL]', 'text', '[9007199254740993, NULL]'],
    ["{a: 1.10, b: 'x'}", 'text', "{'a': 1.10, 'b': 'x'}"],
    ["'\\xff'::BLOB", 'binary', '0xff'],
    ['1 > 0', 'boolean', 'true'],
    ...["it's \\ $$ \0 😀", '\u00a0\ufeff -- /*'].map((text) => [duckdbDialect.quoteText(text), 'text', text]),
  ];
  const { rows } = await run(`SELECT ${cases.map(([sql]) => sql)}`);
  expect(rows[0]).toEqual(cases.map(([, type, text]) => ({ type, text })));
  expect((await run('SELECT * FROM test_all_types()')).rows).toHaveLength(3);
});

test('keeps stored values out of the short form of an error, and keeps hints in', async () => {
  const { run } = await open("CREATE TABLE t AS SELECT 'secret' AS name");
  const failed = await run('SELECT name::INT FROM t').catch((error) => error);
  expect(failed.message).toContain('secret');
  expect(failed.withoutValues).not.toContain('secret');
  await expect(run('SELECT nam FROM t')).rejects.toMatchObject({ withoutValues: expect.stringContaining('"name"') });
  await expect(run('SELECT 1 +')).rejects.toMatchObject({ code: 'invalid' });
});

test('an error late in a result is an error, not a shorter result', async () => {
  const { run } = await open('CREATE TABLE t (a INT)');
  const sql = "SELECT CASE WHEN i < 20000 THEN repeat('x', 1000) ELSE error('late') END FROM range(30000) t(i)";
  const limits = { ...LIMITS, maxRows: 1e6, maxBytes: 1e9 };
  await expect(run(sql, { limits }).then(({ rows }) => rows.length)).rejects.toMatchObject({ code: 'invalid' });
});

test('stops at the memory limit, and leaves no spilled data', async () => {
  const { run, rows, cacheDir } = await open('CREATE TABLE t (a INT)');
  await expect(run("SELECT repeat('x', 1000000000)")).rejects.toMatchObject({ code: 'too-large' });
  expect(await rows('SELECT count(DISTINCT i) FROM range(5000000) t(i)')).toEqual([['5000000']]);
  expect(readdirSync(cacheDir)).toEqual([]);
});
