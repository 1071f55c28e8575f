import { once } from 'node:events';
import { createServer } from 'node:net';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { PostgresEngine } from '../../src/engines/postgres/engine.ts';
import { LIMITS, testRig, texts, viewOf } from '../support/database.js';
import { postgresFixture } from '../support/postgres.js';

const SCHEMA = `
  CREATE TYPE mood AS ENUM ('sad', 'glad');
  CREATE DOMAIN amount AS numeric(9, 2); CREATE DOMAIN price AS amount NOT NULL;
  CREATE SCHEMA sales; CREATE SCHEMA archive; CREATE SCHEMA askrows;
  CREATE TABLE sales.orders (id int PRIMARY KEY, "Mood" mood, price price, tags text[], doc jsonb);
  CREATE TABLE archive.orders (id int);
  CREATE TABLE askrows.questions (text text);
  CREATE VIEW asked AS SELECT text FROM askrows.questions; CREATE VIEW asked_again AS SELECT * FROM asked;
  COMMENT ON TABLE sales.orders IS 'One row a sale'; COMMENT ON COLUMN sales.orders.price IS 'In euros';
  INSERT INTO sales.orders VALUES (1, 'glad', 2.5, '{a}', '{}'); INSERT INTO archive.orders VALUES (7);
  CREATE TABLE payments (id int, order_id int, year int, paid boolean) PARTITION BY LIST (year);
  CREATE TABLE payments_25 (paid boolean, year int, order_id int REFERENCES sales.orders, id int PRIMARY KEY);
  ALTER TABLE payments ATTACH PARTITION payments_25 FOR VALUES IN (2025);
  CREATE TABLE payments_26 PARTITION OF payments (FOREIGN KEY (order_id) REFERENCES sales.orders) FOR VALUES IN (2026);
  INSERT INTO payments SELECT n, 1, 2025 + n % 2, n % 5 > 0 FROM generate_series(1, 100) n;
  ANALYZE payments_25, payments_26;
  CREATE TABLE animals (name text); CREATE TABLE dogs (breed text) INHERITS (animals);
  CREATE MATERIALIZED VIEW totals AS SELECT count(*) AS n FROM payments;
  CREATE VIEW order_count AS SELECT count(*) AS n FROM sales.orders`;

const ENDLESS = 'SELECT count(*) FROM generate_series(1, 100000) a, generate_series(1, 100000) b';

describe.skipIf(!postgresFixture.available)('PostgreSQL', () => {
  let database;
  let engine;
  const run = (sql, limits, more) => engine.run({ sql, limits: { ...LIMITS, ...limits }, ...more });
  const failure = (...query) => run(...query).then(expect.unreachable, (error) => error);
  const table = async (name) => (await engine.readSchema()).tables.find((t) => `${t.schema}.${t.name}` === name);

  function open(location) {
    const other = new PostgresEngine(location);
    onTestFinished(() => other.close());
    return other;
  }

  beforeAll(async () => {
    database = await postgresFixture.create(SCHEMA);
    engine = new PostgresEngine(database.location);
  });
  afterAll(async () => {
    await engine.close();
    await database.drop();
  });

  describe('a schema', () => {
    test('holds every schema, but no partition, inheriting table or view of the store', async () => {
      expect((await engine.readSchema()).tables.map((t) => `${t.kind} ${t.schema}.${t.name}`)).toEqual([
        'table archive.orders',
        'table public.animals',
        'view public.order_count',
        'table public.payments',
        'view public.totals',
        'table sales.orders',
      ]);
    });

    test('has comments, enum values and the types under domains', async () => {
      expect(await table('sales.orders')).toMatchObject({
        comment: 'One row a sale',
        primaryKey: ['id'],
        columns: [
          { name: 'id', type: 'integer', notNull: true },
          { name: 'Mood', type: 'mood', notNull: false, choices: ['sad', 'glad'] },
          { name: 'price', type: 'numeric(9,2)', notNull: true, comment: 'In euros' },
          { name: 'tags', type: 'text[]' },
          { name: 'doc', type: 'jsonb' },
        ],
      });
    });

    test('gives a partitioned table the keys and statistics of its partitions', async () => {
      const payments = await table('public.payments');
      expect(payments).toMatchObject({
        primaryKey: ['id'],
        foreignKeys: [{ columns: ['order_id'], target: { schema: 'sales', name: 'orders' }, targetColumns: ['id'] }],
      });
      const { rows, commonValues } = await engine.statistics(payments);
      expect(rows).toBe(100);
      expect(commonValues.get('paid')).toEqual(['true', 'false'].map((text) => ({ type: 'boolean', text })));
      expect(await engine.statistics(await table('public.order_count'))).toEqual({
        rows: null,
        commonValues: new Map(),
        ranges: new Map(),
      });
    });

    test('keeps tables of one name apart, and folds only unquoted names', async () => {
      const { rows } = await testRig(database.location);
      expect(await rows('SELECT a.id, s."Mood" FROM ARCHIVE.Orders a, sales.orders s')).toEqual([['7', 'glad']]);
      await expect(rows('SELECT id FROM orders')).rejects.toThrow('archive.orders or sales.orders');
      await expect(rows('SELECT id FROM sales."Orders"')).rejects.toThrow('no such table');
    });

    test('is the same object until something in it changes', async () => {
      const before = await engine.readSchema();
      await database.alter("INSERT INTO animals VALUES ('cat'); CREATE TEMP TABLE scratch (a int)");
      expect(await engine.readSchema()).toBe(before);
      await database.alter("ALTER TYPE mood RENAME VALUE 'sad' TO 'low'");
      expect((await table('sales.orders')).columns[1].choices).toEqual(['low', 'glad']);
    });

    test('is read while a table is locked, and is whole again afterwards', async () => {
      const locker = new pg.Client(database.location);
      await locker.connect();
      onTestFinished(() => locker.end());
      await locker.query('BEGIN; LOCK payments');
      const other = open(database.location);
      const unknown = async () =>
        (await other.readSchema()).tables.filter((t) => t.definition === null).map((t) => t.name);
      expect(await unknown()).toEqual(['totals']);
      await locker.query('ROLLBACK');
      expect(await unknown()).toEqual([]);
    });
  });

  describe('a login', () => {
    test('sees one view if that is all it may read, and then each column that it is granted', async () => {
      const { role, location } = await database.createLogin();
      await database.alter(`GRANT SELECT ON order_count, sales.orders TO ${role}`);
      const rig = await testRig(location);
      const seen = async () => (await viewOf(rig.database)).schema.tables.map((t) => [t.name, t.columns.length]);
      expect(await seen()).toEqual([['order_count', 1]]);
      expect(await rig.rows('SELECT n FROM order_count')).toEqual([['1']]);
      expect(await rig.prompt()).toContain('order_count');
      await database.alter(`GRANT SELECT (year) ON payments TO ${role}`);
      expect(await seen()).toEqual([
        ['order_count', 1],
        ['payments', 1],
      ]);
      await expect(rig.rows('SELECT * FROM payments')).rejects.toThrow('Name the columns');
    });

    test('made by the advised statements reads everything and has no other right', async () => {
      const { excess, readOnlySetUp } = await engine.rights();
      expect(excess).toEqual(['do anything, as a superuser']);
      const { role, location } = await database.createLogin();
      await database.alter('REVOKE CREATE ON SCHEMA public FROM PUBLIC');
      await database.alter(readOnlySetUp.slice(1).join('').replaceAll('askrows_reader', role));
      const reader = open(location);
      expect((await reader.readSchema()).tables).toEqual((await engine.readSchema()).tables);
      expect((await reader.rights()).excess).toEqual([]);
      await database.alter(`GRANT UPDATE (name) ON animals TO ${role}; GRANT pg_read_server_files TO ${role}`);
      expect((await reader.rights()).excess).toEqual([
        'change the data in some tables',
        'use files or programs on the server',
      ]);
    });

    test('that is refused gets a message with no name or password, and works once it is let in', async () => {
      const { role, location } = await database.createLogin();
      await database.alter(`ALTER ROLE ${role} NOLOGIN`);
      const other = open(location);
      const error = await other.readSchema().catch((thrown) => thrown);
      expect(error).toMatchObject({ code: 'unavailable', message: expect.stringContaining('refused the login') });
      expect(error.message).not.toContain('askrows_test');
      await database.alter(`ALTER ROLE ${role} LOGIN`);
      expect((await other.readSchema()).tables).toEqual([]);
    });

    test('gets the same text whatever its own settings', async () => {
      const { role, location } = await database.createLogin();
      const settings = [
        "TimeZone = 'Asia/Shanghai'",
        'DateStyle = German',
        'IntervalStyle = iso_8601',
        'bytea_output = escape',
        'extra_float_digits = -5',
        'standard_conforming_strings = off',
      ];
      await database.alter(settings.map((setting) => `ALTER ROLE ${role} SET ${setting};`).join(''));
      const cells = {
        "'2026-03-01 23:00:00.123456Z'::timestamptz": ['date', '2026-03-01 23:00:00.123456+00'],
        "DATE '2026-03-01'": ['date', '2026-03-01'],
        "INTERVAL '36 hours'": ['text', '36:00:00'],
        "decode('61ff', 'hex')": ['binary', '0x61ff'],
        '0.1::float8 + 0.2': ['number', '0.30000000000000004'],
        '12345678901234567.89::numeric': ['number', '12345678901234567.89'],
        '1::price': ['number', '1.00'],
        "'a\\'": ['text', 'a\\'],
        '1 > 2': ['boolean', 'false'],
        "'glad'::mood": ['text', 'glad'],
        'ARRAY[9007199254740993, NULL]': ['text', '{9007199254740993,NULL}'],
        "'[9007199254740993, null]'::jsonb": ['text', '[9007199254740993, null]'],
      };
      const { rows } = await open(location).run({ sql: `SELECT ${Object.keys(cells)}`, limits: LIMITS });
      expect(rows[0].map(({ type, text }) => [type, text])).toEqual(Object.values(cells));
    });
  });

  describe('a query', () => {
    test('is not computed past the row limit', async () => {
      const result = await run('SELECT 1 / (5 - generate_series(1, 10))', { maxRows: 3 });
      expect([result.rows.length, result.truncated]).toEqual([3, true]);
    });

    test('ends at the byte limit, and at a huge cell', async () => {
      const many = await run("SELECT repeat('x', 99), generate_series(1, 100000000)", { maxRows: 1e8, maxBytes: 1000 });
      expect([many.rows.length, many.truncated]).toEqual([9, true]);
      const huge = await run("SELECT repeat('x', n) FROM (VALUES (1), (30000000)) v(n)");
      expect([texts(huge), huge.truncated]).toEqual([[['x']], true]);
      for (const size of [2e6, 3e7])
        expect(await failure(`SELECT repeat('x', ${size})`)).toMatchObject({ code: 'too-large' });
      expect(texts(await run('SELECT repeat(chr(1), 2000000)::bytea'))[0][0]).toContain('(2000000 bytes)');
      await expect.poll(database.runningQueries).toBe(0);
    });

    test('is gone from the server after a timeout or an abort', async () => {
      expect(await failure(ENDLESS, { timeoutMs: 200 })).toMatchObject({ code: 'timeout' });
      expect(await database.runningQueries()).toBe(0);
      const abort = new AbortController();
      const stopped = failure(ENDLESS, { timeoutMs: 600_000 }, { signal: abort.signal });
      await expect.poll(database.runningQueries).toBe(1);
      abort.abort('enough');
      expect(await stopped).toBe('enough');
      expect(await database.runningQueries()).toBe(0);
    });

    test('works after the server has ended a busy connection and the idle ones', async () => {
      await Promise.all([run('SELECT 1'), run('SELECT 1'), run('SELECT 1')]);
      const stopped = failure(ENDLESS);
      const own = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'askrows'";
      await expect.poll(() => database.alter(`SELECT ${own} AND query = '${ENDLESS}'`)).toHaveLength(1);
      await database.alter(`SELECT pg_terminate_backend(pid) ${own}`);
      expect(await stopped).toMatchObject({ code: 'unavailable' });
      expect(texts(await run('SELECT 1'))).toEqual([['1']]);
    });

    test('in a dry run gives its columns and computes nothing', async () => {
      expect(await run('SELECT 1 / 0 AS a, 2 AS a', {}, { dryRun: true })).toEqual({
        columns: ['a', 'a'],
        rows: [],
        truncated: false,
      });
    });

    test('keeps the hint of an error in its names, and marks any error in its rows as holding values', async () => {
      expect((await failure('SELECT pric FROM sales.orders')).withoutValues).toMatch(/pric.*orders\.price/);
      for (const cast of ['::int', '::date', '::tsquery', '::jsonpath']) {
        const error = await failure(`SELECT ("Mood" || ' glad')${cast} FROM sales.orders`);
        expect(error.code).toBe('invalid');
        expect(error.withoutValues).not.toContain('glad');
      }
    });
  });
});

test('a wrong password and a server that is down are each named, without the URL', async () => {
  const fields = Buffer.from('SFATAL\0C28P01\0Mpassword authentication failed for user "ann"\0\0');
  const refusal = Buffer.concat([Buffer.from([0x45, 0, 0, 0, fields.length + 4]), fields]);
  const server = createServer((socket) => socket.once('data', () => socket.end(refusal))).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const engine = new PostgresEngine(`postgres://ann:hunter2@127.0.0.1:${server.address().port}/shop`);
  onTestFinished(() => engine.close());
  const refused = await engine.readSchema().catch((error) => error);
  await once(server.close(), 'close');
  const down = await engine.run({ sql: 'SELECT 1', limits: LIMITS }).catch((error) => error);
  expect([refused, down]).toMatchObject([
    { code: 'unavailable', message: expect.stringContaining('refused the password') },
    { code: 'unavailable', message: expect.stringContaining('cannot be reached') },
  ]);
  expect(refused.message + down.message).not.toMatch(/\bann\b|hunter2|127\.0/);
});
