// How often `why` raises a false alarm or finds a planted change, and what it costs on a large table.
// Usage: node bench/why.js [noise] [speed] [wide] [shapes]

import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import Sqlite from 'better-sqlite3';
import { answerChecked } from '../src/answer/run-sql.ts';
import { DefinitionEditor } from '../src/knowledge/definitions/editor.ts';
import { MetricBook } from '../src/knowledge/definitions/metric-book.ts';
import { whyQuery } from '../src/metrics/language/macro.ts';
import { ORDERS_FILE, ordersSql, SHAPES } from '../test/why/orders.js';
import { quantile, timed, viewOf, withRig } from './rig.js';

const PAIRS = 100;
const ROWS = 20_000_000;
const RUNS = 3;
const today = { date: '2050-01-01', timeZone: 'UTC' };
const monthAt = (at) => new Date(Date.UTC(2025, at)).toISOString().slice(0, 7);

async function open({ store, databases }, location) {
  const database = databases.find(location);
  await new MetricBook(new DefinitionEditor(store, database)).import(ORDERS_FILE);
  const view = await viewOf(database);
  async function driversOf(sql, checks) {
    const outcome = await answerChecked({ view, today }, { sql }, checks);
    if (!outcome.change) throw new Error(outcome.message);
    return outcome.change.drivers.map(({ conditions }) =>
      conditions
        .map(({ value }) => value)
        .sort()
        .join(),
    );
  }
  return { view, driversOf, why: (...given) => driversOf(whyQuery(...given), []) };
}

/** How many of some pairs of months, which share none, get an answer that `counts`. */
function countAnswers(options, metric, counts) {
  return withRig(async (rig) => {
    const location = join(rig.folder, 'orders.sqlite');
    const db = new Sqlite(location);
    db.exec(
      `${ordersSql({ seed: 7, days: PAIRS * 61, ...options })}; CREATE INDEX by_day ON orders (placed_on)`,
    ).close();
    const { why } = await open(rig, location);
    let count = 0;
    for (let pair = 0; pair < PAIRS; pair += 1)
      count += counts(await why(metric, monthAt(2 * pair), monthAt(2 * pair + 1)));
    return count;
  });
}

async function noise() {
  // Every second month, orders from the south are worth less.
  const plant = (order) =>
    order.store === 'south' && order.day.slice(5, 7) % 2 === 0
      ? { ...order, cents: Math.round(order.cents / 2) }
      : order;
  const table = [];
  for (const shape of Object.keys(SHAPES)) {
    for (const metric of ['revenue', 'order_value', 'return_rate']) {
      const alarms = await countAnswers({ shape }, metric, (found) => found.length > 0);
      const isFirst = (found) => found[0] === 'south';
      const hits = metric === 'return_rate' ? '' : await countAnswers({ shape, plant }, metric, isFirst);
      table.push({ shape, metric, [`false alarms in ${PAIRS}`]: alarms, 'a halved region is first': hits });
    }
  }
  console.table(table);
}

/** SQL for a number below `count` that is independent of those with another `seed`. */
const drawn = (seed, count) => `hash(i * 32 + ${seed}) % ${count}`;
/** The same, except that the first values are far more common than the last. */
const skewed = (seed, count) => `floor(${count} * pow(${drawn(seed, 1000)} / 1000, 3))::INTEGER`;
const independent = (counts, draw = drawn) => counts.map((count, at) => draw(7 + at, count));

/** The dimensions that each table has beside the usual five, as SQL for columns of `orders` and of `stores`. */
const TABLES = {
  5: {},
  '10 independent': { orders: independent([4, 4, 4, 4, 4]) },
  '8 independent': { orders: independent([3, 6, 12]) },
  '6, one with 200 values': { orders: independent([200]) },
  '10 skewed': { orders: independent([5, 8, 12, 30, 50], skewed) },
  '11, in two hierarchies': { orders: [120, 24, 6].flatMap((count) => independent([count, count])) },
  '11, eight through one key': { stores: [4, 6, 7, 9, 12, 40].map((count, at) => drawn(20 + at, count)) },
};

/** The rows are in no order, so that no part of the table can be skipped. */
function speed(table, { months = 2, withPlainSql = true } = {}) {
  const { orders = [], stores = [] } = TABLES[table];
  const extras = [...orders, ...stores].map((sql, at) => ({ name: `extra${at}`, sql }));
  const items = extras.map(({ name, sql }) => `, 'kind ' || ${sql} AS ${name}`);
  return withRig(async (rig) => {
    const location = join(rig.folder, 'orders.duckdb');
    const instance = await DuckDBInstance.create(location);
    const connection = await instance.connect();
    await connection.run(`
      CREATE TABLE stores AS SELECT i::INTEGER AS id, 'region ' || i % 5 AS region, 'size ' || i % 3 AS size
        ${items.slice(orders.length).join('')} FROM range(200) t(i);
      ALTER TABLE stores ADD PRIMARY KEY (id);
      CREATE TABLE orders AS SELECT i AS id, (${drawn(1, 200)})::INTEGER AS store_id, 'channel ' || ${drawn(2, 4)} AS channel,
        'product ' || ${drawn(3, 20)} AS product, (1000 + ${drawn(4, 4000)})::INTEGER AS cents,
        (${drawn(5, 5)} = 0)::INTEGER AS is_returned, DATE '2025-01-01' + (${drawn(6, Math.floor(months * 30.4))})::INTEGER AS placed_on
        ${items.slice(0, orders.length).join('')}
        FROM range(${ROWS}) t(i) WHERE NOT (month(placed_on) = 2 AND channel = 'channel 1' AND store_id % 5 = 2)`);
    connection.closeSync();
    instance.closeSync();
    const editor = new DefinitionEditor(rig.store, rig.databases.find(location));
    await new MetricBook(editor).import('links: { orders.store_id: stores.id }');
    const { view, why, driversOf } = await open(rig, location);
    const plain = '-- why 2025-01 2025-02\nSELECT sum(cents * 0.01) FROM orders';
    // The groups are added up, so that the time to send them does not count.
    const scanBy = (names) =>
      view.run(`SELECT sum(total) FROM (SELECT date_trunc('month', placed_on), ${names}, sum(cents * 0.01) AS total
        FROM orders LEFT JOIN stores ON stores.id = store_id GROUP BY ALL)`);
    const work = {
      'one dimension by month': () => scanBy(['region']),
      'all dimensions by month': () =>
        scanBy(['region', 'size', 'channel', 'product', 'is_returned', ...extras.map(({ name }) => name)]).catch(
          (error) => console.log('The scan by all dimensions failed:', error.message),
        ),
      why: () => why('revenue', '2025-01', '2025-02'),
      ...(withPlainSql && {
        'plain SQL, with all checks': () => driversOf(plain),
        'the same with a condition': () => driversOf(`${plain} WHERE is_returned = 0`),
      }),
    };
    // The runs take turns, so that other work on the machine slows them all alike.
    const runs = [];
    for (let at = 0; at < RUNS; at += 1)
      for (const [name, run] of Object.entries(work)) runs.push({ name, ms: (await timed(run)).ms });
    const median = (own) =>
      Math.round(
        quantile(
          own.map(({ ms }) => ms),
          0.5,
        ),
      );
    const times = Object.fromEntries(
      Array.from(
        Map.groupBy(runs, ({ name }) => name),
        ([name, own]) => [name, median(own)],
      ),
    );
    console.log(`Months: ${months}. Dimensions: ${table}. In ms:`, times, 'Found:', await work.why());
  });
}

const parts = process.argv.length > 2 ? process.argv.slice(2) : ['noise', 'speed', 'wide', 'shapes'];
if (parts.includes('noise')) await noise();
if (parts.includes('speed')) for (const months of [24, 2]) await speed('5', { months });
if (parts.includes('wide')) await speed('10 independent');
if (parts.includes('shapes'))
  for (const table of Object.keys(TABLES).slice(2)) await speed(table, { withPlainSql: false });
