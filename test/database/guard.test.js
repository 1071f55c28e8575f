import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { wholeDatabase } from '../../src/database/grant.ts';
import { guardQuery } from '../../src/database/guard/guard-query.ts';
import { RuleSet } from '../../src/database/hiding/rules.ts';
import { visibleSchema } from '../../src/database/hiding/visible-schema.ts';
import { baseDialect as postgresDialect } from '../../src/engines/postgres/dialect.ts';
import { schemaUsage } from '../../src/sql/query/usage.ts';
import { openRig, viewOf } from '../support/database.js';
import { scratchDir, sqliteFile } from '../support/scratch.js';

let rig;
beforeAll(async () => {
  rig = await openRig(
    sqliteFile(`
      CREATE TABLE t (id INTEGER PRIMARY KEY, note TEXT, password TEXT);
      INSERT INTO t VALUES (1, 'drop table', 'x'), (2, 'b', 'y');
      CREATE TABLE plain (n INTEGER); INSERT INTO plain VALUES (7);
      CREATE VIRTUAL TABLE docs USING fts5(body); INSERT INTO docs VALUES ('red fox'), ('blue hen');`),
  );
});
afterAll(() => rig.close());

describe('the guard alone refuses', () => {
  const refusal = async (sql) => {
    const visible = visibleSchema(
      (await viewOf(rig.database)).schema,
      new RuleSet([]),
      wholeDatabase({ name: 'test' }),
    );
    try {
      return guardQuery(sql, visible);
    } catch (error) {
      return error.code;
    }
  };

  test.each([
    'DELETE FROM t',
    'WITH a AS (SELECT 1) DELETE FROM t',
    'WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d',
    'WITH a AS (SELECT 1) UPDATE t SET note = 1',
    'SELECT * INTO t2 FROM t',
    "ATTACH 'other.sqlite' AS other",
    'PRAGMA query_only = OFF',
    '/* SELECT */ DROP TABLE t',
  ])('the write %s', async (sql) => expect(await refusal(sql)).toBe('not-read-only'));

  test.each([
    'SELECT 1; DELETE FROM t',
    'SELECT * FROM sqlite_master',
    'SELECT * FROM docs_content',
    'SELECT * FROM pragma_database_list',
    "SELECT * FROM pragma_table_info('t')",
    'SELECT * FROM dbstat',
    "SELECT * FROM 'sqlite_master'",
    'SELECT 1 WHERE (1, 2, 3) IN sqlite_master',
    'WITH a AS (SELECT * FROM sqlite_master) VALUES ((SELECT 1 FROM plain))',
    'SELECT (WITH sqlite_master AS (SELECT 1) SELECT 1), name FROM sqlite_master',
    'SELECT * FROM t WHERE id = ?',
    "SELECT 'never closed",
    'SELECT 1 \0 FROM t',
    '',
    `SELECT ${'1 + '.repeat(30_000)} 1`,
  ])('query %#', async (sql) => expect(await refusal(sql)).toBe('not-allowed'));

  test.each(['load_extension', '"load_extension"', '[LOAD_EXTENSION]', 'main.load_extension'])(
    'the function %s, wherever it stands',
    async (name) => {
      const places = ['SELECT # FROM t', 'SELECT 1 FROM #', 'WITH a AS (SELECT #) SELECT 1', 'SELECT 1 ORDER BY #'];
      for (const place of places) expect(await refusal(place.replace('#', `${name}('x')`))).toBe('not-allowed');
    },
  );
});

test('a refused statement changes nothing and writes no file', async () => {
  const copy = join(scratchDir(), 'copy.sqlite');
  await expect(rig.run('DELETE FROM t')).rejects.toThrow('never changes a database');
  await expect(rig.run(`VACUUM INTO '${copy}'`)).rejects.toThrow('never changes a database');
  expect(await rig.rows('SELECT count(*) FROM t')).toEqual([['2']]);
  expect(existsSync(copy)).toBe(false);
});

test.each([
  ["SELECT 'a;b' AS x -- one; two", [['a;b']]],
  ["SELECT id FROM t WHERE note = 'drop table';", [['1']]],
  ['WITH\na AS (SELECT 1 x), b AS (SELECT x FROM a) SELECT * FROM b;', [['1']]],
  ['WITH t AS (SELECT 9 AS id) SELECT t.id FROM t', [['9']]],
  ['WITH t AS (SELECT id + 1 AS id FROM main.t) SELECT max(id) FROM t', [['3']]],
  ['WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 3) SELECT sum(n) FROM c', [['6']]],
  ["SELECT '😀', main.t.note FROM main.t WHERE t.id = 2", [['😀', 'b']]],
  ["SELECT rowid FROM t WHERE note NOT GLOB 'd*'", [['2']]],
  ['SELECT a.id FROM (t a JOIN t b ON a.id < b.id)', [['1']]],
  ['SELECT CAST(n AS VARCHAR(3)), sum(n) FILTER (WHERE n > 0) OVER () FROM plain', [['7', '7']]],
  ["SELECT value FROM plain, json_each('[5]')", [['5']]],
  ["SELECT body FROM docs WHERE docs MATCH 'fox' ORDER BY rank", [['red fox']]],
  ["SELECT highlight(docs, 0, '<', '>') FROM docs WHERE body MATCH 'hen' ORDER BY bm25(docs)", [['blue <hen>']]],
  ['SELECT n FROM plain UNION SELECT id FROM T /* both */ ORDER BY 1 LIMIT 1', [['1']]],
])('accepts %s', async (sql, rows) => expect(await rig.rows(sql)).toEqual(rows));

test('a part of a date may share its name with a table that has a hidden column', async () => {
  const schema = { ...(await viewOf(rig.database)).schema, dialect: postgresDialect };
  const tables = [{ ...schema.tables[0], name: 'month', columns: [{ name: 'day' }, { name: 'password' }] }];
  const visible = visibleSchema({ ...schema, tables }, new RuleSet([]), wholeDatabase({ name: 'test' }));
  expect(guardQuery('SELECT extract(month FROM day) FROM month', visible).sql).toContain('SELECT "day" FROM');
});

test("a query's columns are known even where the parser lacks its syntax", async () => {
  const schema = { ...(await viewOf(rig.database)).schema, dialect: postgresDialect };
  const { columns } = schemaUsage('SELECT DISTINCT ON (n) note FROM t, plain ORDER BY n USING >', schema);
  expect(columns.map(({ column }) => column.name)).toEqual(['note', 'n']);
});

test('column names are as the query wrote them', async () => {
  const { columns } = await rig.run('SELECT (SELECT count(*) FROM t), (SELECT n FROM plain)');
  expect(columns).toEqual(['(SELECT count(*) FROM t)', '(SELECT n FROM plain)']);
});
