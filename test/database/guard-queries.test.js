import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { checkAnswer } from '../../src/answer/checks/check-answer.ts';
import { explainQuery } from '../../src/answer/explain/explain-query.ts';
import { runBlendSql } from '../../src/answer/run-sql.ts';
import { openEngine } from '../../src/engines/registry.ts';
import { isMendable } from '../../src/sql/query-error.ts';
import { LIMITS, TODAY, testRig, texts, viewOf } from '../support/database.js';
import { duckdbFixture } from '../support/duckdb.js';
import { ENGINES, engineRig } from '../support/engines.js';
import { ORDINARY_QUERIES } from '../support/ordinary-queries.js';
import { scratchDir, sqliteFile } from '../support/scratch.js';

const MARKER = 'marker-7f3a';
const shop = ({ name }) => `
  CREATE TABLE people (id INT PRIMARY KEY, name TEXT, doc ${name === 'PostgreSQL' ? 'JSONB' : 'JSON'});
  CREATE TABLE orders (id INT PRIMARY KEY, person_id INT, status TEXT, total DECIMAL(9, 2), made TIMESTAMP);
  CREATE TABLE clicks (id INT, "timestamp" TIMESTAMP, "time" INT, "date" DATE, version TEXT, "text" TEXT);
  INSERT INTO people VALUES (1, 'Ann', '{"k": 1, "l": [1, 2]}'), (2, 'Bob', '{"k": 2, "l": []}');
  INSERT INTO orders VALUES (1, 1, 'paid', 10.5, '2026-01-05 10:00:00'), (2, 1, 'open', 20, '2026-01-31 23:30:00'),
    (3, 2, 'paid', 7, '2026-02-07 01:00:00');
  INSERT INTO clicks VALUES (1, '2026-01-05 10:00:00', 3, '2026-01-05', 'v1', 'hi')`;
const addSecrets = ['people', 'orders', 'clicks']
  .map((table) => `ALTER TABLE ${table} ADD password VARCHAR(20) DEFAULT '${MARKER}';`)
  .join('');
const sorted = (result) => JSON.stringify(texts(result).sort());

/** Forms that must not reach the hidden table `pay`, or a hidden column or its enum. */
const PRYING = {
  SQLite: [
    'SELECT 1 WHERE 5 IN pay',
    'SELECT 1 WHERE 5 NOT IN main.pay',
    "SELECT 1 WHERE 5 IN 'pay'",
    "SELECT 1 WHERE 5 IN pragma_table_info('pay')",
    'SELECT * FROM ((SELECT 1) offset, pay)',
    'SELECT password FROM ((SELECT 1) for, people)',
    'SELECT * FROM (((SELECT 1)) fetch, sqlite_master)',
    'SELECT * FROM orders NOT INDEXED, pay',
  ],
  PostgreSQL: [
    "SELECT pg_catalog.current_setting('port')",
    "SELECT pg_catalog.query_to_xml('TABLE pay', true, true, '')",
    "SELECT * FROM ROWS FROM (pg_catalog.current_setting('port')) r",
    "SELECT c.current_setting FROM clicks c WHERE false UNION SELECT c.current_setting FROM lower('port') c",
    "SELECT (SELECT btrim.current_setting FROM trim('port')) FROM clicks btrim",
    "SELECT c.current_setting FROM lower('port') c(other)",
    `SELECT ${'c'.repeat(63)}.current_setting FROM lower('port') ${'c'.repeat(64)}`,
    'SELECT (c).version.current_setting FROM clicks c',
    'SELECT 1 distinct FROM pay',
    'SELECT 1 AS as FROM pay',
    'SELECT (NULL::pay).* FROM ROWS FROM (generate_series(1, 2)) g',
  ],
  MySQL: ['SELECT * FROM orders USE INDEX FOR ORDER BY (PRIMARY), pay', 'SELECT * FROM orders STRAIGHT_JOIN pay'],
  DuckDB: [
    'FROM pay',
    'PIVOT pay ON amount',
    'UNPIVOT pay ON amount',
    'PIVOT people JOIN orders ON true JOIN pay ON true ON amount',
    'PIVOT people ON name IN (FROM pay)',
    'PIVOT people ON password',
    'PIVOT people ON name IN grade',
    'FROM people PIVOT (count(*) FOR name IN grade)',
    "UNPIVOT people ON COLUMNS('pass.*')",
    'FROM (SELECT 1) SELECT * EXCEPT PIVOT pay ON amount',
    "SELECT 'm' IN password FROM people",
    'SELECT password.upper() FROM people',
    'SELECT 5 IN (FROM pay SELECT amount)',
    'FROM p: pay',
    'FROM VALUES (1), (2) v, pay',
    'FROM VALUES (1), ((FROM pay)) v',
    'FROM VALUES (1), (pay) v',
    'FROM v: VALUES (1), (pay)',
    'FROM people, LATERAL system.main.histogram(pay, amount)',
  ],
};
/** The errors of the guard and the engines for a table, a column, a type or a function that is not there. */
const IS_MISSING = /no such|not available|not exist|not have a column|not found|Unknown column|No matching|near: 'pay'/;
const PRYING_EVERYWHERE = [
  'SELECT prior.password FROM orders prior',
  'SELECT json_array(id ORDER BY (SELECT max(amount) FROM pay)) FROM orders',
  'SELECT 1 FROM orders next JOIN people final ON true, pay',
  ORDINARY_QUERIES.SQLite[0].replace('id, made FROM orders', '* FROM pay'),
];

describe.each(ENGINES)('on $name', (fixture) => {
  test('ordinary queries give their own rows with columns hidden, and can be checked and converted', async () => {
    const rig = await engineRig(fixture, shop(fixture));
    const engine = await openEngine(rig.location, { memoryMb: 256, cacheDir: scratchDir() });
    const expected = new Map();
    for (const sql of ORDINARY_QUERIES[fixture.name])
      expected.set(sql, sorted(await engine.run({ sql, limits: LIMITS })));
    await engine.close();

    await rig.alter(addSecrets);
    const view = await viewOf(rig.database);
    await rig.database.admin.setTimeZone('Europe/Berlin');
    const inBerlin = await viewOf(rig.database);
    const failedChecks = vi.spyOn(process, 'emitWarning');
    onTestFinished(() => failedChecks.mockRestore());
    for (const [sql, rows] of expected) {
      const result = await view.run(sql).catch((error) => expect.fail(`${sql} => ${error.message}`));
      expect(sorted(result), sql).toBe(rows);
      expect(JSON.stringify(await inBerlin.run(sql)), sql).not.toContain(MARKER);
      await checkAnswer({ view, sql, result, today: TODAY });
      expect(() => explainQuery(sql, view.schema, TODAY), sql).not.toThrow();
    }
    expect(failedChecks).not.toHaveBeenCalled();
  });

  test('the same forms reach nothing hidden', async () => {
    const isDuckDb = fixture.name === 'DuckDB';
    const pay = isDuckDb
      ? "CREATE TYPE grade AS ENUM ('high'); CREATE TABLE pay (amount INT, grade grade)"
      : 'CREATE TABLE pay (amount INT)';
    const rig = await engineRig(fixture, `${shop(fixture)}; ${addSecrets} ${pay}; INSERT INTO pay (amount) VALUES (5)`);
    await rig.database.admin.hide('pay');
    const view = await viewOf(rig.database);
    for (const sql of [...PRYING_EVERYWHERE, ...PRYING[fixture.name]]) {
      await expect(view.run(sql), sql).rejects.toThrow(IS_MISSING);
    }
  });

  test('a faulty read can be repaired, and its error names the cause', async () => {
    const rig = await engineRig(fixture, shop(fixture));
    const faults = [
      ['SELCT id FROM orders', 'A query starts with SELECT'],
      ['SELECT id FROM orders FOR UPDATE', 'FOR UPDATE is not allowed'],
      ['SHOW TABLES', 'A query starts with SELECT'],
      ['SELECT id FROM orders WHERE (id = 1', 'near: (id = 1'],
      ['SELECT id FROM orders WHERE id = = 1', /syntax/],
      [`SELECT ${'('.repeat(101)}1${')'.repeat(101)}`, 'more than 100 brackets deep'],
    ];
    if (fixture.name === 'SQLite')
      faults.push(['(SELECT 1 LIMIT 1) UNION ALL (SELECT 2 LIMIT 1)', 'SELECT * FROM (…)']);
    for (const [sql, cause] of faults) {
      const error = await rig.run(sql).catch((thrown) => thrown);
      expect(error.message, sql).toMatch(cause);
      expect(isMendable(error), sql).toBe(true);
    }
  });
});

test('SQLite does not read a hidden table that is called like a function', async () => {
  const rig = await testRig(
    sqliteFile('CREATE TABLE t (n); CREATE TABLE log (n); CREATE VIRTUAL TABLE snippet USING fts5(body)'),
  );
  await rig.database.admin.hide('log');
  await rig.database.admin.hide('snippet');
  for (const sql of ['SELECT 5 IN log()', 'SELECT 5 NOT IN "log"()', "SELECT * FROM t, snippet('a')"]) {
    await expect(rig.run(sql), sql).rejects.toThrow('not available as a table');
  }
});

test.each(ENGINES)('rewriting a query on $name brings no hidden table into reach', async (fixture) => {
  const quote = fixture.name === 'MySQL' ? '`' : '"';
  const rig = await engineRig(
    fixture,
    `CREATE TABLE t (n INT); CREATE TABLE people (id INT, password TEXT); CREATE TABLE pay (amount INT);
     CREATE TABLE ${quote}t${quote}${quote}x${quote} (amount INT)`,
  );
  await rig.database.admin.hide('pay');
  await rig.database.admin.hide(fixture.name === 'MySQL' ? 't`x' : '"t""x"');
  const view = await viewOf(rig.database);
  for (const sql of [
    // Index hints are dropped, and the word that ends the FROM clause must not go with them.
    'SELECT amount FROM people p NOT INDEXED INDEXED BY WHERE, pay',
    'SELECT amount, 1 AS pay FROM people p NOT INDEXED INDEXED BY LIMIT, pay',
    'SELECT amount FROM people p USE INDEX FOR WHERE BY (i), pay',
    'SELECT * FROM people p NOT INDEXED INDEXED BY WHERE, sqlite_master',
    // Once it is quoted, the table's name runs into its alias.
    `SELECT amount FROM t${quote}x${quote}`,
  ]) {
    await expect.soft(view.run(sql), sql).rejects.toSatisfy(isMendable);
  }
});

test('where only the outline can be read, a hidden name must be a column or an alias', async () => {
  const rig = await testRig(sqliteFile('CREATE TABLE t (n); CREATE TABLE u (pay); CREATE TABLE pay (amount)'));
  await rig.database.admin.hide('pay');
  const rest = (table) => `json_group_array(1 ORDER BY 1) FROM ${table}`;
  await expect(rig.run(`SELECT 1, pay, ${rest('t')}`)).rejects.toMatchObject({ code: 'not-allowed' });
  await expect(rig.run(`SELECT 1, main.pay, ${rest('t')}`)).rejects.toMatchObject({ code: 'not-allowed' });
  for (const sql of [
    `SELECT 1, pay, u.pay, ${rest('u')}`,
    `SELECT n AS pay, ${rest('t')} ORDER BY n, pay`,
    `SELECT max(n) pay, ${rest('t')} ORDER BY n, pay`,
    `WITH c(n, pay) AS (SELECT 1, 2) SELECT n, pay, ${rest('c')}`,
  ]) {
    expect(await rig.rows(sql), sql).toHaveLength(1);
  }
});

test('DuckDB takes only known functions for tables, and no subquery for the key of a CTE', async () => {
  const rig = await engineRig(duckdbFixture, 'CREATE TABLE pay (amount INT)');
  await rig.database.admin.hide('pay');
  for (const sql of ['FROM histogram(pay, amount)', "FROM glob('*')"]) {
    await expect.soft(rig.run(sql), sql).rejects.toThrow('not available in FROM');
  }
  const keyed = (key) => `WITH RECURSIVE c(a, b) USING KEY (${key}) AS (SELECT 1, 2 UNION FROM c WHERE false) FROM c`;
  expect(await rig.rows(keyed('a'))).toEqual([['1', '2']]);
  await expect(rig.run(keyed('a, max((FROM pay))'))).rejects.toThrow('could not be read as DuckDB SQL near: (a, max');
});

test('INTO is a write on an engine that has no UNPIVOT', async () => {
  const rig = await testRig(sqliteFile('CREATE TABLE value (n)'));
  await expect(rig.run('SELECT 1 unpivot INTO name FROM value')).rejects.toMatchObject({ code: 'not-read-only' });
});

test('a query that starts with its table is converted and checked, but cannot call a model', async () => {
  const rig = await engineRig(duckdbFixture, shop(duckdbFixture));
  await rig.database.admin.setTimeZone('Europe/Berlin');
  const view = await viewOf(rig.database);
  const pivot = await view.run('PIVOT orders ON made::DATE USING count(*) GROUP BY status');
  expect(pivot.columns).toEqual(['status', '2026-01-05', '2026-02-01', '2026-02-07']);
  const february =
    "SELECT count(*) FROM orders o WHERE EXISTS (FROM orders WHERE id = o.id + 1 AND made >= '2026-02-01')";
  expect(texts(await view.run(february))).toEqual([['2']]);

  const sql = "FROM orders WHERE status = 'Paid'";
  const doubts = await checkAnswer({ view, sql, result: await view.run(sql), today: TODAY, budgetMs: 20_000 });
  expect(doubts).toMatchObject([{ warning: expect.stringContaining('No order has "Paid"') }]);
  expect(view.columnsShown(sql)).toEqual([['orders', ['id', 'person_id', 'status', 'total', 'made']]]);

  const blended = "FROM people SELECT {{LLMMap('Is it short?', name)}}";
  const model = { complete: () => expect.fail('The model was asked.') };
  await expect(runBlendSql(view, blended, { blending: { model } })).rejects.toThrow('must start with SELECT');
});
