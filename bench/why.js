// How often `why` raises a false alarm or finds a planted change, and what it costs on a large table.
// Usage: node bench/why.js [noise] [speed] [wide]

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
const RUNS = 5;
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

/** The rows are in no order, so that no part of the table can be skipped. `more` adds dimensions of four values each. */
function speed(months, more = 0) {
  const extras = Array.from(
    { length: more },
    (_, at) => `, 'kind ' || hash(i * 16 + ${7 + at}) % 4 AS extra${at}`,
  ).join('');
  return withRig(async (rig) => {
    const location = join(rig.folder, 'orders.duckdb');
    const instance = await DuckDBInstance.create(location);
    const connection = await instance.connect();
    await connection.run(`
      CREATE TABLE stores (id INTEGER PRIMARY KEY, region VARCHAR, size VARCHAR);
      INSERT INTO stores SELECT i, 'region ' || i % 5, 'size ' || i % 3 FROM range(200) t(i);
      CREATE TABLE orders AS SELECT i AS id, (hash(i * 16 + 1) % 200)::INTEGER AS store_id, 'channel ' || hash(i * 16 + 2) % 4 AS channel,
        'product ' || hash(i * 16 + 3) % 20 AS product, (1000 + hash(i * 16 + 4) % 4000)::INTEGER AS cents,
        (hash(i * 16 + 5) % 5 = 0)::INTEGER AS is_returned, DATE '2025-01-01' + (hash(i * 16 + 6) % ${Math.floor(months * 30.4)})::INTEGER AS placed_on
        ${extras}
        FROM range(${ROWS}) t(i) WHERE NOT (month(placed_on) = 2 AND channel = 'channel 1' AND store_id % 5 = 2)`);
    connection.closeSync();
    instance.closeSync();
    const editor = new DefinitionEditor(rig.store, rig.databases.find(location));
    await new MetricBook(editor).import('links: { orders.store_id: stores.id }');
    const { view, why, driversOf } = await open(rig, location);
    const plain = '-- why 2025-01 2025-02\nSELECT sum(cents * 0.01) FROM orders';
    const from = 'FROM orders LEFT JOIN stores ON stores.id = store_id';
    const work = {
      why: () => why('revenue', '2025-01', '2025-02'),
      'plain SQL, with all checks': () => driversOf(plain),
      'the same with a condition': () => driversOf(`${plain} WHERE is_returned = 0`),
      'one dimension by month': () =>
        view.run(`SELECT date_trunc('month', placed_on), region, sum(cents * 0.01) ${from} GROUP BY ALL`),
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
    console.log(`${months} months and ${5 + more} dimensions, in ms:`, times, 'Found:', await work.why());
  });
}

const parts = process.argv.length > 2 ? process.argv.slice(2) : ['noise', 'speed', 'wide'];
if (parts.includes('noise')) await noise();
if (parts.includes('speed')) for (const months of [24, 2]) await speed(months);
if (parts.includes('wide')) await speed(2, 5);
