import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { describeAnswer } from '../../src/answer/describe/describe-answer.ts';
import { runSql } from '../../src/answer/run-sql.ts';
import { DefinitionEditor } from '../../src/knowledge/definitions/editor.ts';
import { MetricBook } from '../../src/knowledge/definitions/metric-book.ts';
import { chartOf } from '../../src/present/chart/answer-chart.ts';
import { summaryOf } from '../../src/present/summary.ts';
import { fitResult } from '../../src/slack/messages/fit-result.ts';
import { openRig, viewOf } from '../support/database.js';
import { duckdbFixture } from '../support/duckdb.js';
import { ENGINES, engineRig } from '../support/engines.js';

const SHOP = `
  CREATE TABLE customers (id INTEGER PRIMARY KEY, city VARCHAR(20), joined_on DATE, birth_date DATE);
  INSERT INTO customers VALUES (1, 'Oslo', '2026-01-05', '1980-01-01'), (2, 'Rome', '2026-02-05', '1990-01-01');
  CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), placed_on DATE,
    amount_cents INTEGER, tip_cents INTEGER, fee_usd INTEGER, hours INTEGER, status VARCHAR(20), currency VARCHAR(3));
  INSERT INTO orders VALUES (1, 1, '2026-01-10', 10000, 50, 4, 2, 'paid', 'EUR'), (2, 1, '2026-02-10', 20050, 50, 6, 3, 'paid', 'EUR'),
    (3, 2, '2026-02-27', 9950, 100, 10, 5, 'void', 'SEK'), (4, 2, '2026-03-09', 5000, 0, 5, 10, 'paid', 'EUR');`;
const METRICS = `metrics:
  sales: { description: 'Paid orders, in euros.', table: orders, sum: amount_cents / 100.0, where: "status = 'paid'", time: placed_on }
  big_orders: { description: 'Orders above 150 euros, in euros.', table: orders, count: '*', where: amount_cents > 15000, time: placed_on }
  all_orders: { table: orders, count: '*', time: placed_on }
  big_share: { formula: big_orders * 1.0 / all_orders }
  sales_per_order: { formula: sales / all_orders }`;
const MONTH = "date_trunc('month', placed_on) AS month";

let rig;
let made;
beforeAll(async () => {
  made = await duckdbFixture.create(SHOP);
  rig = await openRig(made.location);
  await new MetricBook(new DefinitionEditor(rig.store, rig.database)).import(METRICS);
});
afterAll(() => rig.close().then(made.drop));

async function answer(sql, { date = '2026-03-10', database = rig.database } = {}) {
  const view = await viewOf(database);
  return describeAnswer({ view, today: { date, timeZone: 'UTC' } }, await runSql(view, sql));
}
const summary = async (sql, options) => summaryOf(await answer(sql, options));
const table = async (sql, options) => {
  const { header, rows } = fitResult((await answer(sql, options)).result, 5000);
  return [header, ...rows];
};
const macro = (more) => `SELECT * FROM {{ semantic_layer.query(${more}) }}`;

describe('a unit follows its figure through the query', () => {
  test.each([
    ['sum(amount_cents) AS total', 'Total: €450.'],
    ['sum(amount_cents) AS total_cents', 'Total: €450.'],
    ['round(avg(amount_cents) / 100.0, 2) AS basket', 'Basket: €112.50.'],
    ['sum(amount_cents) * 12 / count(*) AS yearly', 'Yearly: €1,350.'],
    ['sum(fee_usd) AS fees', 'Fees: $25.'],
    ["avg(CASE WHEN status = 'void' THEN 1 ELSE 0 END) AS void_rate", 'Void rate: 25%.'],
    ["100.0 * count(*) FILTER (status = 'paid') / count(*) AS paid", 'Paid: 75%.'],
    ['max(hours) / min(hours) - 1 AS growth', 'Growth: 400%.'],
    // No definition says what these are.
    ['sum(tip_cents) AS tips', 'Tips in cents: 200.'],
    ['sum(amount_cents) / 100000.0 AS thousands', 'Thousands: 0.45.'],
    ['sum(amount_cents) * 1.5 / 100 AS converted', 'Converted: 675.'],
    ['sum(amount_cents) / 100 + sum(fee_usd) AS mixed', 'Mixed: 475.'],
    ['sum(fee_usd) / sum(hours) AS hourly_rate', 'Hourly rate: 1.25.'],
    ['count(*) / count(DISTINCT customer_id) AS orders_each', 'Orders each: 2.'],
    ['sum(fee_usd) * 100 / count(*) AS per_100_orders', 'Per 100 orders: 625.'],
    ['count(*) / count(DISTINCT customer_id) AS purchase_rate', 'Purchase rate: 2.'],
    ["count(*) FILTER (status = 'void') / count(DISTINCT placed_on) AS daily_rate", 'Daily rate: 0.25.'],
    ['count(*)', 'Number of orders: 4.'],
    ['max(placed_on)', 'Latest placed date: 9 Mar 2026.'],
  ])('%s', async (item, text) => expect(await summary(`SELECT ${item} FROM orders`)).toBe(text));

  test('and through metrics, whose counts are never money', async () => {
    expect(await table(macro("metrics=['sales', 'big_orders', 'big_share', 'sales_per_order']"))).toEqual([
      ['Sales', 'Big orders', 'Big share', 'Sales per order'],
      ['€350.50', '1', '25%', '≈€87.63'],
    ]);
  });

  test("a column's description gives it one", async () => {
    const own = await engineRig(duckdbFixture, `${SHOP} COMMENT ON COLUMN orders.tip_cents IS 'The tip, in US cents'`);
    expect(await summary('SELECT sum(tip_cents) AS tips FROM orders', own)).toBe('Tips: $2.');
  });

  test('but not if it names several currencies', async () => {
    const own = await engineRig(
      duckdbFixture,
      `${SHOP} COMMENT ON COLUMN orders.hours IS 'As billed (USD, EUR or JPY)'`,
    );
    expect(await summary('SELECT sum(hours) AS billed FROM orders', own)).toBe('Billed: 20.');
  });
});

describe('the period', () => {
  const JOINED = 'FROM orders o JOIN customers c ON c.id = o.customer_id';
  test.each([
    ["FROM orders WHERE placed_on >= '2026-02-01' AND placed_on < '2026-03-01'", 'N in February 2026: 2.'],
    ['FROM orders WHERE year(placed_on) = 2026', 'N in 2026 so far: 4.'],
    [`${JOINED} WHERE c.joined_on BETWEEN '2026-01-01' AND '2026-01-31'`, 'N: 2.'],
    ["FROM customers WHERE id NOT IN (SELECT customer_id FROM orders WHERE placed_on = '2026-03-09')", 'N: 1.'],
    ["FROM orders WHERE placed_on = '2026-03-09' OR placed_on = '2026-01-10'", 'N: 2.'],
    ["FROM orders WHERE customer_id IN (SELECT customer_id FROM orders WHERE placed_on = '2026-03-09')", 'N: 2.'],
    [
      "FROM customers c LEFT JOIN (FROM orders WHERE placed_on = '2026-03-09') o ON customer_id = c.id WHERE o.id IS NULL",
      'N: 1.',
    ],
    ["FROM orders WHERE year(placed_on) = 2026 AND monthname(placed_on) = 'March'", 'N: 1.'],
  ])('is named only if it is that of the figure: %s', async (rest, text) => {
    expect(await summary(`SELECT count(*) AS n ${rest}`)).toBe(text);
  });

  test('that is still running is marked in the table and the chart, and left out of the change', async () => {
    const sql = `SELECT ${MONTH}, sum(amount_cents) AS takings FROM orders GROUP BY 1 ORDER BY 1`;
    expect(await summary(sql)).toBe(
      'Takings in February 2026: €300, up 200% from €100 in January 2026. In March 2026 (so far): €50.',
    );
    expect((await table(sql)).map(([month]) => month)).toEqual(['Month', 'Jan 2026', 'Feb 2026', 'Mar 2026 (so far)']);
    const { chart } = chartOf(await answer(sql));
    expect([chart.partial, chart.series[0].points.map(({ value }) => value)]).toEqual([[2], [100, 300, 50]]);
  });

  test('is marked when it is split into a year and a month', async () => {
    const sql =
      'SELECT year(placed_on) AS y, month(placed_on) AS m, count(*) AS n FROM orders GROUP BY ALL ORDER BY 1, 2';
    expect(await summary(sql)).toBe(
      'N in February 2026: 2, up 100% from 1 in January 2026. In March 2026 (so far): 1.',
    );
    expect((await table(sql)).at(-1)).toEqual(['2026', 'Mar 2026 (so far)', '1']);
    expect(chartOf(await answer(sql)).chart.partial).toEqual([2]);
  });

  test('is marked although a row is dated in the future, which says nothing of how fresh the data is', async () => {
    const sql = `SELECT ${MONTH}, count(*) AS n FROM orders GROUP BY 1 ORDER BY 1`;
    const answered = await answer(sql, { date: '2026-02-11' });
    expect(summaryOf(answered)).toBe('N in January 2026: 1. In February 2026 (so far): 2.');
    expect(answered.sources.dataThrough).toBe('2026-02-10');
  });

  test.each([
    [
      `${MONTH}, count(*) AS n FROM orders WHERE day(placed_on) <= 15 GROUP BY 1`,
      /^N in the chosen part of February 2026: 1,/,
    ],
    [`${MONTH}, count(*) AS n FROM orders WHERE month(placed_on) IN (1, 2) GROUP BY 1`, /^N in February 2026: 2,/],
    [
      `n FROM (SELECT ${MONTH}, count(*) AS n FROM orders WHERE year(placed_on) = 2026 GROUP BY 1) ORDER BY month LIMIT 1`,
      /^N: 1/,
    ],
    ["(date_trunc('week', placed_on) + INTERVAL 6 DAY)::date AS w, count(*) AS n FROM orders GROUP BY 1", /^N: /],
    ['make_date(2026, month(placed_on), 1) AS period, count(*) AS n FROM orders GROUP BY 1', /^N: /],
    ["date_trunc('week', placed_on + 1)::date - 1 AS week, count(*) AS n FROM orders GROUP BY 1", /^N in the week of/],
  ])('is not named as more or less than it is: %s', async (rest, text) => {
    expect(await summary(`SELECT ${rest}`)).toMatch(text);
  });

  test('that the data or the query cuts short is marked too', async () => {
    const sql = `SELECT ${MONTH}, count(*) FROM orders WHERE placed_on >= '2026-01-08' GROUP BY 1 ORDER BY 1`;
    const months = (await table(sql, { date: '2026-06-01' })).map(([month]) => month);
    expect(months.slice(1)).toEqual(['Jan 2026 (from 8 Jan)', 'Feb 2026', 'Mar 2026 (to 9 Mar)']);
  });

  test('is marked in a list of all days too, and days to come are passed over', async () => {
    const sql = `SELECT CAST(d AS DATE) AS day, count(id) AS orders FROM range(DATE '2026-03-07', DATE '2026-03-13', INTERVAL 1 DAY) t(d)
      LEFT JOIN orders ON placed_on = d GROUP BY 1 ORDER BY 1`;
    expect(await summary(sql)).toBe(
      'Orders on 9 March 2026: 1, up from 0 on 8 March 2026. On 10 March 2026 (so far): 0.',
    );
  });

  test.each([
    ['week', '2026-03-17', '9 Mar 2026 (to 9 Mar)'],
    ['week', '2026-03-12', '9 Mar 2026 (so far)'],
    ['quarter', '2026-04-01', 'Q1 2026 (to 9 Mar)'],
  ])('of a %s in which the data stops is marked on %s', async (unit, date, last) => {
    const sql = `SELECT date_trunc('${unit}', placed_on) AS t, count(*) FROM orders GROUP BY 1 ORDER BY 1`;
    expect((await table(sql, { date })).at(-1)[0]).toBe(last);
  });

  test('of a metric is marked in the same way', async () => {
    expect(await summary(macro("metrics=['sales'], group_by=['metric_time__month']"))).toBe(
      'Sales in February 2026: €200.50, up 100.5% from €100.00 in January 2026. In March 2026 (so far): €50.00.',
    );
  });

  test('in which customers joined is not taken for that of their orders', async () => {
    const sql = `SELECT date_trunc('month', joined_on) AS cohort, sum(amount_cents) AS takings ${JOINED} GROUP BY 1`;
    expect(await summary(sql)).toMatch(/^Takings: cohort Jan 2026 is highest, with €300.50, or 66.8% of/);
  });

  test("is not marked on a record's own date", async () => {
    const rows = await table('SELECT id, placed_on FROM orders WHERE id = 4', { date: '2026-03-09' });
    expect(rows[1]).toEqual(['4', '9 Mar 2026']);
  });
});

test.each([
  ['status, avg(hours) AS h FROM orders GROUP BY 1', 'H: paid and void are highest, each with 5.'],
  ['status, max(hours) AS h FROM orders GROUP BY 1', 'H: paid is highest, with 10.'],
  ['status, sum(hours) AS h FROM orders GROUP BY 1 ORDER BY 2', 'H: void is lowest, with 5.'],
  ['id, hours AS h FROM orders ORDER BY id LIMIT 2', 'H: ID 2 is highest among these 2 rows, with 3.'],
  ['id, hours AS h FROM orders ORDER BY h DESC LIMIT 2 OFFSET 1', 'H: ID 3 is highest among these 2 rows, with 5.'],
  ['currency, sum(hours) AS h FROM orders GROUP BY 1 ORDER BY 1', 'H. EUR: 15; SEK: 5.'],
  ['status, sum(hours) AS h FROM orders GROUP BY ROLLUP (status) ORDER BY 2', 'H. void: 5; paid: 15; no value: 20.'],
  ['status, hours AS h FROM orders', 'H. paid: 2; paid: 3; void: 5; paid: 10.'],
  ['status, round(sum(hours)) AS h FROM orders GROUP BY 1 ORDER BY sum(hours) LIMIT 2', 'H: void is lowest, with 5.'],
  [
    'placed_on::text || status AS s, sum(hours) AS h FROM orders GROUP BY 1 HAVING h > 3 ORDER BY 2 DESC',
    'H: 2026-03-09paid is highest, with 10, or 66.7% of the 15 in these 2 rows.',
  ],
  [
    'rank() OVER (ORDER BY sum(hours) DESC) AS rk, status, sum(hours) AS h FROM orders GROUP BY 2 ORDER BY rk',
    'H: paid is highest, with 15, or 75% of the 20 total.',
  ],
  ['id, status FROM orders', 'There are 4 orders that match.'],
])('rows are compared only where they can be: %s', async (rest, text) => {
  expect(await summary(`SELECT ${rest}`)).toBe(text);
});

test.each(ENGINES)('the newest date in the data is found on $name', async (engine) => {
  const { database } = await engineRig(engine, SHOP);
  const through = async (sql) => (await answer(sql, { database })).sources.dataThrough;
  expect(await through("SELECT count(*) FROM orders WHERE placed_on < '2026-02-01'")).toBe('2026-03-09');
  expect(await through('SELECT city, count(*) FROM orders o JOIN customers c ON c.id = customer_id GROUP BY 1')).toBe(
    '2026-03-09',
  );
  expect(await through('SELECT min(birth_date) FROM customers')).toBe('2026-02-05');
  expect(await through('SELECT 1')).toBeUndefined();
});
