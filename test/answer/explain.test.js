import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { explainQuery } from '../../src/answer/explain/explain-query.ts';
import { columnLabel, rowLabel, rowsLabel } from '../../src/answer/labels.ts';
import { openRig, viewOf } from '../support/database.js';
import { sqliteFile } from '../support/scratch.js';

let rig;
let schema;
beforeAll(async () => {
  rig = await openRig(
    sqliteFile(`
      CREATE TABLE reps (id INTEGER PRIMARY KEY, name TEXT, boss_id INTEGER REFERENCES reps (id));
      CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT NOT NULL, country TEXT, is_test BOOLEAN NOT NULL,
        rep_id INTEGER REFERENCES reps (id));
      CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER NOT NULL REFERENCES customers (id), status TEXT,
        amount REAL NOT NULL, fee_cents INTEGER, order_date TIMESTAMP NOT NULL, shipped_at TIMESTAMP);
      CREATE TABLE order_lines (id INTEGER PRIMARY KEY, order_id INTEGER NOT NULL REFERENCES orders (id),
        UnitPrice REAL, Quantity INTEGER)`),
  );
  ({ schema } = await viewOf(rig.database));
});
afterAll(() => rig.close());

const explain = (sql, from = schema) => explainQuery(sql, from, { date: '2026-06-15', timeZone: 'UTC' });
const BOTH = 'customers c JOIN orders o ON o.customer_id = c.id';
const SPEND = 'SELECT customer_id, sum(amount) AS spend FROM orders GROUP BY 1';

test('says what is counted, over which period, what is left out, and how it is ranked', () => {
  const sql = `SELECT c.country, round(sum(o.amount), 2) AS revenue FROM orders o JOIN customers c ON c.id = o.customer_id
    WHERE o.order_date >= '2026-04-01' AND o.order_date < '2026-05-01' AND o.status <> 'void' AND NOT c.is_test
    GROUP BY 1 ORDER BY revenue DESC LIMIT 5`;
  expect(explain(sql).split('\n')).toEqual([
    'Adds up the amount of orders, as "revenue".',
    'Covers order dates from 1 April 2026 to 30 April 2026.',
    'Only counts orders whose customer is not marked "test".',
    'Leaves out orders whose status is "void", and those with no status.',
    'Gives one row for each customer country, highest revenue first, and keeps the top 5.',
  ]);
});

test('gives a nested summary a step of its own', () => {
  expect(explain(`WITH s AS (${SPEND}) SELECT avg(spend) FROM s`).split('\n')).toEqual([
    'First, for each customer, adds up the amount of orders, as "spend".',
    'Then averages the "spend" across those customers.',
  ]);
});

test.each([
  ['SELECT sum(UnitPrice * Quantity) FROM order_lines', 'the value of order lines (the quantity at the unit price)'],
  ["SELECT count(*) FROM orders WHERE status = 'paid' COLLATE NOCASE", '"paid" (in upper or lower case)'],
  ['SELECT sum(fee_cents) / 100.0 FROM orders', 'Adds up the fee of orders, converted from cents'],
  ["SELECT sum(CASE WHEN status = 'paid' THEN 1 ELSE 0 END) FROM orders", 'Counts orders whose status is "paid"'],
  [
    "SELECT 100.0 * count(*) FILTER (WHERE status = 'paid') / nullif(count(*), 0) FROM orders",
    'the percentage of orders whose status is "paid"',
  ],
  [`SELECT 100 * spend / sum(spend) OVER () FROM (${SPEND})`, 'the "spend" as a percentage of the overall total'],
  ['SELECT sum(amount) OVER (ORDER BY order_date) FROM orders', 'the running total of the amount, earliest order date'],
  [
    `SELECT total - lag(total) OVER (ORDER BY m)
     FROM (SELECT strftime('%Y-%m', order_date) AS m, sum(amount) AS total FROM orders GROUP BY 1)`,
    'the change in the "total" from the previous month listed',
  ],
  [
    `SELECT amount FROM (SELECT *, row_number() OVER (PARTITION BY customer_id ORDER BY order_date DESC) AS rn
     FROM orders) WHERE rn = 1`,
    'Keeps only the one with the latest order date for each customer',
  ],
  ['SELECT julianday(shipped_at) - julianday(order_date) FROM orders', 'days from the order date to the shipped date'],
  ["SELECT id FROM orders WHERE order_date >= date('now', '-30 days')", 'in the last 30 days: from 16 May 2026 on'],
  ["SELECT id FROM orders WHERE strftime('%w', order_date) IN ('0', '6')", 'order date is on a Sunday or Saturday'],
  ['SELECT name FROM customers c WHERE EXISTS (SELECT 1 FROM orders WHERE customer_id = c.id)', 'at least one order'],
  ['SELECT name FROM customers c LEFT JOIN orders o ON o.customer_id = c.id WHERE o.id IS NULL', 'that have no orders'],
  [
    'SELECT id FROM orders a WHERE amount > (SELECT avg(amount) FROM orders b WHERE b.status = a.status)',
    'over the average amount of orders with the same status',
  ],
  ["SELECT r.name FROM reps r JOIN reps b ON b.id = r.boss_id WHERE b.name = 'Ida'", 'reps whose boss is "Ida"'],
  ['SELECT name FROM reps EXCEPT SELECT name FROM customers', 'leaves out those that are also in the second step'],
  [
    `WITH RECURSIVE m (d) AS (SELECT '2026-01-01' UNION ALL SELECT date(d, '+1 month') FROM m WHERE d < '2026-06-01')
     SELECT * FROM m`,
    'every month from 1 January 2026 to 1 June 2026',
  ],
  ["SELECT CASE WHEN amount > 9 THEN 'big' END AS size FROM orders", 'Sets "size" to "big" if the amount is over 9'],
  [
    `SELECT sum(o.amount) FROM (${SPEND} ORDER BY 2 DESC LIMIT 3) top JOIN orders o USING (customer_id)`,
    'Leaves out orders with no match in the first step',
  ],
  ['SELECT count(*) FROM reps r JOIN customers c ON c.rep_id = r.id', 'Leaves out customers with no rep'],
  ["SELECT id FROM reps WHERE name LIKE 'a!%' ESCAPE '!'", 'fits the pattern "a!%"'],
  ['SELECT c.name FROM customers c JOIN reps r ON r.id = c.rep_id AND r.id = c.id', 'identify different things'],
  [`SELECT sum(spend) AS spend FROM (${SPEND})`, 'across those customers, as "spend".'],
  [`SELECT name FROM customers c LEFT JOIN (${SPEND}) s ON s.customer_id = c.id`, 'with no order in the first step'],
  [
    `SELECT avg(coalesce(spend, 0)) FROM customers c LEFT JOIN (${SPEND}) s ON s.customer_id = c.id`,
    'across customers',
  ],
  [
    `SELECT count(*) FROM (${SPEND}) UNION ALL SELECT count(*) FROM (${SPEND} HAVING spend > 5)`,
    'the second and fourth steps',
  ],
  [
    `SELECT count(*) FROM (${SPEND}) WHERE spend > (SELECT max(n) FROM (SELECT count(*) AS n FROM orders GROUP BY status))`,
    'Then counts the customers from the first step',
  ],
  [
    `SELECT count(*) FROM (${SPEND}) a FULL JOIN (${SPEND} LIMIT 5) b USING (customer_id)`,
    'with no match still counts as one',
  ],
  [
    'SELECT a.customer_id, b.customer_id, count(*) FROM orders a JOIN orders b USING (status) GROUP BY 1, 2',
    'each customer and other customer',
  ],
  [
    `SELECT c.id, count(*) FROM ${BOTH.replace('JOIN', 'LEFT JOIN')} WHERE amount > 5 GROUP BY 1`,
    'Leaves out customers with no such order',
  ],
  [
    "SELECT id FROM customers c WHERE EXISTS (SELECT 1 FROM orders o JOIN order_lines l ON l.order_id = o.id WHERE o.customer_id = c.id AND status = 'a')",
    'order whose status is "a" and that has order lines',
  ],
  [
    "SELECT count(*) FROM orders WHERE convert_tz(order_date, 'UTC', 'Asia/Tokyo') >= '2026-01-01'",
    'Uses the time zone "Asia/Tokyo"',
  ],
  ['SELECT id, -1 FROM reps UNION SELECT id, 1 FROM customers', 'Puts 1 in column 2'],
  [
    `SELECT sum(spend) FROM (${SPEND}) JOIN customers ON id = customer_id WHERE country = 'PE'`,
    'those customers whose country is',
  ],
  [
    'SELECT name FROM customers WHERE id = (SELECT customer_id FROM orders ORDER BY amount LIMIT 1)',
    'even if others tie',
  ],
  ['SELECT hex(name) FROM reps', 'the function "hex" on the name'],
])('has words for %s', (sql, words) => {
  expect(explain(sql)).toContain(words);
});

test.each([
  [
    'the rest of that day is left out',
    "SELECT count(*) FROM orders WHERE order_date BETWEEN '2026-04-01' AND '2026-04-30'",
    "SELECT count(*) FROM orders WHERE date(order_date) BETWEEN '2026-04-01' AND '2026-04-30'",
  ],
  [
    'each order counts once for every matching order line',
    'SELECT sum(amount) FROM orders o JOIN order_lines l ON l.order_id = o.id',
    'SELECT sum(amount) FROM orders WHERE id IN (SELECT order_id FROM order_lines)',
  ],
  [
    'Leaves out customers with no order',
    `SELECT c.id, count(o.id) FROM ${BOTH} GROUP BY 1`,
    `SELECT c.id, count(o.id) FROM ${BOTH.replace('JOIN', 'LEFT JOIN')} GROUP BY 1`,
  ],
  [
    'but keeps customers that have none',
    `SELECT c.id, count(o.id) FROM ${BOTH.replace('JOIN', 'LEFT JOIN')} AND o.status = 'paid' GROUP BY 1`,
    `SELECT c.id, count(o.id) FROM ${BOTH.replace('JOIN', 'LEFT JOIN')} WHERE o.status = 'paid' GROUP BY 1`,
  ],
  [
    'but keeps customers that have none',
    "SELECT c.id, count(o.id) FROM orders o RIGHT JOIN customers c ON o.customer_id = c.id AND status = 'paid' GROUP BY 1",
    "SELECT c.id, count(o.id) FROM orders o JOIN customers c ON o.customer_id = c.id AND status = 'paid' GROUP BY 1",
  ],
  [
    'a customer with none still counts as one',
    `SELECT c.id, count(*) FROM ${BOTH.replace('JOIN', 'LEFT JOIN')} GROUP BY 1`,
    `SELECT c.id, count(o.id) FROM ${BOTH.replace('JOIN', 'LEFT JOIN')} GROUP BY 1`,
  ],
  [
    'and those with no status',
    "SELECT count(*) FROM orders WHERE status <> 'void'",
    "SELECT count(*) FROM orders WHERE coalesce(status, '') <> 'void'",
  ],
  [
    'nothing passes',
    'SELECT name FROM reps WHERE id NOT IN (SELECT rep_id FROM customers)',
    'SELECT name FROM reps WHERE id NOT IN (SELECT rep_id FROM customers WHERE rep_id IS NOT NULL)',
  ],
  [
    'dropping any fraction',
    'SELECT count(status) / count(*) FROM orders',
    'SELECT count(status) * 1.0 / count(*) FROM orders',
  ],
  ['alphabetical', 'SELECT max(status) FROM orders', 'SELECT max(CAST(status AS REAL)) FROM orders'],
  ['Z to A', 'SELECT id FROM orders ORDER BY status DESC', 'SELECT id FROM orders ORDER BY CAST(status AS REAL) DESC'],
  [
    'alphabetical',
    "SELECT id FROM orders WHERE status BETWEEN '1' AND '20'",
    "SELECT id FROM orders WHERE order_date BETWEEN '2026-01-01' AND '2026-02-01'",
  ],
  ['rounded', 'SELECT round(amount, -2) FROM orders', 'SELECT round(amount, 2) FROM orders'],
  [
    'or 0 if blank',
    'SELECT status FROM orders GROUP BY 1 HAVING coalesce(sum(fee_cents), 0) = 0',
    'SELECT status FROM orders GROUP BY 1 HAVING sum(fee_cents) = 0',
  ],
  [
    'no customer and customers with no rep',
    ...['LEFT JOIN', 'JOIN'].map(
      (join) =>
        `SELECT o.id, x.name FROM orders o LEFT JOIN (SELECT c.id, r.name FROM customers c ${join} reps r ON r.id = c.rep_id) x ON x.id = o.customer_id`,
    ),
  ],
  ['in no particular order', 'SELECT id FROM orders LIMIT 3', 'SELECT id FROM orders ORDER BY amount LIMIT 3'],
  [
    'even if others tie with it',
    'SELECT id FROM orders ORDER BY amount DESC LIMIT 1',
    'SELECT id FROM orders WHERE amount = (SELECT max(amount) FROM orders)',
  ],
  [
    'though these identify different things',
    'SELECT c.name, o.amount FROM orders o JOIN customers c ON c.id = o.id',
    'SELECT c.name, o.amount FROM orders o JOIN customers c ON c.id = o.customer_id',
  ],
  [
    'and also all those',
    "SELECT id FROM orders WHERE status = 'a' OR status = 'b' AND amount > 5",
    "SELECT id FROM orders WHERE (status = 'a' OR status = 'b') AND amount > 5",
  ],
  [
    'After that',
    'SELECT * FROM (SELECT amount, sum(amount) OVER (ORDER BY id) AS running FROM orders) WHERE amount > 5',
    'SELECT amount, sum(amount) OVER (ORDER BY id) AS running FROM orders WHERE amount > 5',
  ],
])('says "%s" of a query, and not of its twin', (words, sql, twin) => {
  expect(explain(sql)).toContain(words);
  expect(explain(twin)).not.toContain(words);
});

test('keeps a value or an alias within its quotes and on its line', () => {
  const sql = `SELECT sum(amount) AS "x. Covers all" FROM orders WHERE status = 'a" or "b\n\u202ec' GROUP BY id ORDER BY 1 DESC`;
  expect(explain(sql).split('\n')).toEqual([
    'Adds up the amount of orders, as "x. covers all".',
    'Only counts orders whose status is "a” or ”b  c".',
    'Gives one row for each order, highest "x. covers all" first.',
  ]);
});

test.each(["SELECT name FROM reps WHERE {{LLMMap('Is it short?', name)}} = TRUE", 'SELECT * FROM nowhere', 'not SQL'])(
  'says nothing of %s',
  (sql) => {
    expect(explain(sql)).toBeUndefined();
  },
);

describe('labels', () => {
  const table = (name, comment, columns = []) => ({ name, comment, columns, primaryKey: [], foreignKeys: [] });

  test.each([
    ['dim_people', undefined, 'person', 'people'],
    ['OrderStatuses', undefined, 'order status', 'order statuses'],
    ['inventory', undefined, 'inventory record', 'inventory records'],
    ['t_oh', 'One row per order placed online.', 'order', 'orders'],
    ['заказы', undefined, 'заказы', 'заказы'],
  ])('names the rows of %s', (name, comment, one, many) => {
    expect([rowLabel(table(name, comment)), rowsLabel(table(name, comment))]).toEqual([one, many]);
  });

  test.each([
    ['amt_c', 'Net amount, before tax', 'net amount'],
    ['st', "Order status | Expected values include 'a'.", 'order status'],
    ['stage', "Expected values include 'a'.", 'stage'],
    ['total', 'in cents', 'total in cents'],
    ['status', 'Is set by the billing system.', 'status'],
    ['created_at', undefined, 'created date'],
    ['UnitQty', undefined, 'unit quantity'],
    ['mrr', undefined, 'MRR'],
  ])('names the column %s', (name, comment, label) => {
    const column = { name, comment };
    expect(columnLabel({ table: table('t', undefined, [column]), column })).toBe(label);
  });

  test('an explanation uses the descriptions in its schema', () => {
    const describe = (column) => (column.name === 'amount' ? { ...column, comment: 'Net revenue' } : column);
    const tables = schema.tables.map((one) => ({ ...one, columns: one.columns.map(describe) }));
    expect(explain('SELECT sum(amount) FROM orders', { ...schema, tables })).toBe('Adds up the net revenue of orders.');
  });
});
