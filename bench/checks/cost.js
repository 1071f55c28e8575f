// On every engine, with two million orders: what the checks find, and the time that they add to each query.
// Usage: node bench/checks/cost.js [ENGINE…]   (it makes disposable databases on the servers that the tests use)

import { Prompter } from '../../src/answer/prompter.ts';
import { runAndCheck } from '../../src/answer/run-sql.ts';
import { LARGE_MODEL } from '../../src/model/profile.ts';
import { onEachEngine } from '../engines.js';
import { timed, viewOf } from '../rig.js';

const ORDERS = 2_000_000;
const CUSTOMERS = 50_000;
/** An order every 30 seconds from the start of 2025, which makes almost two years. */
const PLACED_AT = {
  SQLite: "datetime('2025-01-01', (n * 30) || ' seconds')",
  DuckDB: "TIMESTAMP '2025-01-01' + to_seconds(n * 30)",
  PostgreSQL: "TIMESTAMP '2025-01-01' + n * INTERVAL '30 seconds'",
  MariaDB: "TIMESTAMP '2025-01-01 00:00:00' + INTERVAL n * 30 SECOND",
};

// An order's two lines lie two million rows apart, so no part of the table shows that it has two. MariaDB has no hash
// join, and so needs an index.
const shop = (numbers, engine) => `
  CREATE TABLE customer (id INTEGER PRIMARY KEY, name VARCHAR(20), region VARCHAR(10));
  CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, status VARCHAR(10), total INTEGER,
    placed_at ${engine === 'MariaDB' ? 'DATETIME' : 'TIMESTAMP'});
  CREATE TABLE line (order_id INTEGER, quantity INTEGER${engine === 'MariaDB' ? ', INDEX (order_id)' : ''});
  INSERT INTO customer SELECT n, concat('Customer ', n), CASE n % 3 WHEN 0 THEN 'North' WHEN 1 THEN 'South' ELSE 'West' END FROM ${numbers(CUSTOMERS)};
  INSERT INTO orders SELECT n, 1 + (n * 7) % ${CUSTOMERS - 10}, CASE WHEN n % 1000 = 0 THEN NULL WHEN n % 10 = 1 THEN 'void' ELSE 'paid' END,
    1 + (n * 13) % 997, ${PLACED_AT[engine]} FROM ${numbers(ORDERS)};
  INSERT INTO line SELECT 1 + n % ${ORDERS}, 1 + n % 5 FROM ${numbers(2 * ORDERS)}`;

const LINES = 'FROM orders o JOIN line l ON l.order_id = o.id';
const CUSTOMER = 'JOIN customer c ON c.id = o.customer_id';
const YEAR = "o.placed_at >= '2025-01-01' AND o.placed_at";
/** Each has the kind of doubt that it deserves, if any. */
const QUERIES = [
  ['doubled sum', `SELECT sum(o.total) ${LINES}`, 'multiplied-rows'],
  [
    'doubled sum by region',
    `SELECT c.region, sum(o.total) ${LINES} ${CUSTOMER} WHERE o.status = 'paid' GROUP BY c.region`,
    'multiplied-rows',
  ],
  ['not void', `SELECT sum(l.quantity) ${LINES} WHERE o.status <> 'void'`, 'dropped-nulls'],
  ['last day', `SELECT sum(l.quantity) ${LINES} WHERE ${YEAR} <= '2025-12-31'`, 'cut-last-day'],
  ['past the data', `SELECT sum(l.quantity) ${LINES} WHERE ${YEAR} < '2027-01-01'`, 'partial-period'],
  [
    'average of averages',
    `SELECT avg(a) FROM (SELECT avg(l.quantity * o.total) AS a ${LINES} GROUP BY o.customer_id) AS t`,
    'average-of-averages',
  ],
  [
    'units by region',
    `SELECT c.region, sum(l.quantity) ${LINES} ${CUSTOMER} WHERE o.status = 'paid' GROUP BY c.region`,
  ],
  ['units in a year', `SELECT sum(l.quantity) ${LINES} WHERE ${YEAR} < '2026-01-01'`],
  [
    'top customers',
    `SELECT c.name, sum(l.quantity * o.total) AS spent ${LINES} ${CUSTOMER} GROUP BY c.id, c.name ORDER BY spent DESC, c.id LIMIT 10`,
  ],
  [
    'summed first',
    `SELECT sum(o.total), sum(l.units) FROM orders o JOIN (SELECT order_id, sum(quantity) AS units FROM line GROUP BY order_id) l ON l.order_id = o.id`,
  ],
];

async function measure({ name, store, database }) {
  const view = await viewOf(database);
  const prompter = new Prompter(store, { profile: LARGE_MODEL });
  await prompter.prepare(view);
  const context = {
    view,
    today: { date: '2027-01-01', timeZone: 'UTC' },
    valueIndexes: (tables) => prompter.valueIndexes(view, tables),
  };
  const report = {};
  for (const [label, sql, deserved = ''] of QUERIES) {
    const { value, ms } = await timed(() => runAndCheck(context, sql));
    const { queryMs } = value.answer;
    const found = value.doubts.map(({ kind }) => kind).join();
    report[label] = {
      'query, ms': queryMs,
      'checks, ms': Math.round(ms - queryMs),
      added: `${Math.round((100 * (ms - queryMs)) / queryMs)}%`,
      deserved,
      found,
    };
  }
  console.log(name);
  console.table(report);
}

await onEachEngine(shop, measure, process.argv.length > 2 ? process.argv.slice(2) : undefined);
