import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { checkAnswer } from '../../../src/answer/checks/check-answer.ts';
import { runAndCheck } from '../../../src/answer/run-sql.ts';
import { openRig, TODAY, texts, viewOf } from '../../support/database.js';
import { ENGINES } from '../../support/engines.js';

const TABLES = `
  CREATE TABLE customer (id INTEGER PRIMARY KEY, name VARCHAR(20));
  CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, shop VARCHAR(9), total INTEGER, seconds INTEGER,
    FOREIGN KEY (customer_id) REFERENCES customer (id));
  CREATE TABLE line (id INTEGER PRIMARY KEY, order_id INTEGER, FOREIGN KEY (order_id) REFERENCES orders (id));
  CREATE TABLE calendar (full_date DATE PRIMARY KEY, month_number INTEGER);
  CREATE TABLE balance_daily (customer_id INTEGER, balance_date DATE, balance INTEGER);
  CREATE VIEW customer_overview AS SELECT id, name FROM customer;
  INSERT INTO customer VALUES (1, 'Ann'), (2, 'Bob'), (3, 'Cy');
  INSERT INTO orders VALUES (1, 1, 'north', 10, 61), (2, 1, 'south', 10, 250), (3, 2, 'north', 4, 1234);
  INSERT INTO line VALUES (1, 1), (2, 1), (3, 2), (4, 3);
  INSERT INTO calendar VALUES ('2025-04-29', 4), ('2025-04-30', 4), ('2025-05-01', 5);
  INSERT INTO balance_daily VALUES (1, '2025-04-29', 5), (1, '2025-04-30', 6), (1, '2025-05-01', 7);`;

const INHERITED = `
  CREATE TABLE depot (id INTEGER PRIMARY KEY);
  CREATE TABLE old_depot () INHERITS (depot);
  INSERT INTO depot VALUES (1);
  INSERT INTO old_depot VALUES (1);`;

const LINES = 'FROM orders o JOIN line l ON l.order_id = o.id';
const NUMBERED = '(SELECT id, row_number() OVER (ORDER BY total DESC) AS place FROM orders) AS numbered';
const countsBy = (group) =>
  `SELECT sum(n) FROM (SELECT ${group}, count(DISTINCT customer_id) AS n FROM orders GROUP BY ${group}) AS counts`;

/** `gives` is what the other reading gives, or null if there must be none. */
const SLIPS = [
  {
    kind: 'multiplied-rows',
    sql: `SELECT DISTINCT o.shop, sum(o.total) OVER (PARTITION BY o.shop) AS sales ${LINES}`,
    gives: ['north 14', 'south 10'],
  },
  { kind: 'multiplied-rows', sql: `SELECT sum(o.total) AS sales, count(1) AS n ${LINES}`, gives: null },
  { kind: 'summed-counts', question: 'How many customers have ordered?', sql: countsBy('shop'), gives: null },
  {
    kind: 'dropped-rows',
    question: 'Show the orders of every customer, including those with none',
    sql: 'SELECT c.name, count(1) AS n, sum(1) AS m FROM customer c JOIN orders o ON o.customer_id = c.id GROUP BY c.name',
    gives: ['Ann 2 2', 'Bob 1 1', 'Cy 0 0'],
  },
  {
    kind: 'summed-snapshots',
    sql: `SELECT c.month_number, sum(b.balance) AS held FROM balance_daily b JOIN calendar c ON c.full_date = b.balance_date
      GROUP BY c.month_number`,
    gives: ['4 6', '5 7'],
  },
  {
    kind: 'average-of-averages',
    sql: 'SELECT avg(a) FROM (SELECT DISTINCT a FROM (SELECT avg(total) AS a FROM orders GROUP BY shop) AS s) AS d',
    gives: null,
  },
  { kind: 'cut-tie', sql: `SELECT id FROM ${NUMBERED} WHERE place = 2`, gives: null },
  {
    kind: 'cut-tie',
    sql: 'SELECT (SELECT shop FROM orders o WHERE o.customer_id = c.id ORDER BY total DESC LIMIT 1) AS shop FROM customer c',
    gives: null,
  },
  {
    kind: 'cut-tie',
    sql: 'SELECT shop, total FROM orders UNION ALL SELECT name, id FROM customer ORDER BY total DESC LIMIT 1',
    gives: ['north 10', 'south 10'],
  },
];

const RIGHT = [
  [countsBy('customer_id'), 'How many customers have ordered?'],
  [`SELECT id, place FROM ${NUMBERED} WHERE place <= 2`],
  ['SELECT v.name, sum(o.total) FROM customer_overview v JOIN orders o ON o.customer_id = v.id GROUP BY v.name'],
  [`SELECT sum(part) FROM (SELECT 1.0 * o.total / count(*) OVER (PARTITION BY o.id) AS part ${LINES}) AS parts`],
  ['SELECT seconds / 1200 * 100 AS band, seconds / 2 / 100 * 100 AS other_band FROM orders'],
  ['SELECT seconds / 3600 AS hours, seconds / 60 % 60 AS minutes FROM orders'],
  ['SELECT round(avg(seconds / 60), 1) FROM orders', 'How many full minutes does an order take on average?'],
];

describe.each(ENGINES)('checks of joins and figures on $name', (engine) => {
  let made;
  let rig;
  let view;
  beforeAll(async () => {
    made = await engine.create(engine.name === 'PostgreSQL' ? TABLES + INHERITED : TABLES);
    rig = await openRig(made.location);
    view = await viewOf(rig.database);
  });
  afterAll(async () => {
    await rig?.close();
    await made?.drop();
  });

  const check = async (sql, more) =>
    checkAnswer({ view, sql, result: await view.run(sql), today: TODAY, budgetMs: 60_000, ...more });
  const kinds = async (sql, more) => (await check(sql, more)).map(({ kind }) => kind);
  const rowsOf = async (sql) =>
    texts(await view.run(sql))
      .map((row) => row.join(' '))
      .sort();
  const only = (...names) => test.runIf(names.includes(engine.name));

  test.each(SLIPS)('finds $kind in $sql', async ({ kind, question, sql, gives }) => {
    const doubts = await check(sql, { question });
    expect(doubts).toMatchObject([{ kind }]);
    expect(doubts[0].reading ? await rowsOf(doubts[0].reading.sql) : null).toEqual(gives);
  });

  test.each(RIGHT)('has no doubt about %s', async (sql, question) => {
    expect(await check(sql, { question })).toEqual([]);
  });

  test('after a slow query, a total that is taken only beside its first line is not doubted', async () => {
    const numbered = `SELECT o.total, row_number() OVER (PARTITION BY o.id ORDER BY l.id) AS place ${LINES}`;
    const sql = `SELECT sum(CASE WHEN place = 1 THEN total ELSE 0 END) FROM (${numbered}) AS numbered`;
    expect(await kinds(sql, { queryMs: 5000 })).toEqual([]);
  });

  test('tied rows are not offered where a subquery has to give one value', async () => {
    const sql = 'SELECT shop FROM orders WHERE id = (SELECT id FROM orders ORDER BY total DESC LIMIT 1)';
    const doubts = await check(sql, { queryMs: 5000 });
    expect(doubts.map(({ kind, reading }) => [kind, reading])).toEqual([['cut-tie', undefined]]);
  });

  test('reading past a limit leaves the columns beside a star as they are', async () => {
    const sql = 'SELECT t.*, 7 AS seven FROM (SELECT id FROM orders ORDER BY seconds DESC LIMIT 9) AS t LIMIT 1';
    const { answer, doubts } = await runAndCheck({ view, today: TODAY }, sql);
    expect([answer.result.columns, texts(answer.result), doubts]).toEqual([['id', 'seven'], [['3', '7']], []]);
  });

  only('DuckDB')('reading past a limit neither adds a column nor hides an error', async () => {
    const run = (sql) => runAndCheck({ view, today: TODAY }, sql);
    const { answer } = await run("SELECT id FROM orders ORDER BY COLUMNS('id') LIMIT 1");
    expect(answer.result.columns).toEqual(['id']);
    await expect(run('SELECT shop, count(*) FROM orders GROUP BY ALL ORDER BY total LIMIT 1')).rejects.toThrow('total');
    expect((await run('SELECT id, FROM orders ORDER BY total DESC LIMIT 1')).doubts).toMatchObject([
      { kind: 'cut-tie' },
    ]);
  });

  only('PostgreSQL', 'DuckDB')('the rows of a lateral subquery are told apart by those that it reads', async () => {
    const latest = 'LATERAL (SELECT id, total FROM orders o WHERE o.customer_id = c.id ORDER BY id DESC LIMIT 2) AS x';
    const sql = `SELECT sum(x.total) FROM customer c CROSS JOIN ${latest}`;
    expect(await kinds(sql)).toEqual([]);
    expect(await kinds(`${sql} JOIN line l ON l.order_id = x.id`)).toEqual(['multiplied-rows']);
  });

  only('PostgreSQL')('a primary key is not trusted where other tables inherit from its own', async () => {
    expect(await kinds('SELECT sum(o.total) FROM orders o JOIN depot d ON d.id = o.id')).toEqual(['multiplied-rows']);
  });

  only('SQLite', 'MySQL')('a loose column is doubted in a correlated subquery, and not if it goes unused', async () => {
    const summary = 'SELECT concat(shop, count(*)) FROM orders o WHERE o.customer_id = c.id';
    expect(await kinds(`SELECT (${summary}) AS shop FROM customer c`)).toEqual(['loose-column']);
    const totals = 'SELECT customer_id, shop, sum(total) AS sales FROM orders GROUP BY customer_id';
    expect(await kinds(`SELECT customer_id, sales FROM (${totals}) AS totals`)).toEqual([]);
  });
});
