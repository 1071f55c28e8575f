// Holds compiled metrics to MetricFlow's results and speed, and times the compiler with 500 metrics.
// Usage: node bench/metrics.js COMPANY_DIR

import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { DefinitionEditor } from '../src/knowledge/definitions/editor.ts';
import { MetricBook } from '../src/knowledge/definitions/metric-book.ts';
import { buildCompany } from './company.js';
import { compareResults, macroOf } from './metric-cases.js';
import { quantile, timed, withRig } from './rig.js';

const FACT_TABLES = ['invoices', 'refunds', 'opportunities', 'support_tickets', 'product_events', 'mrr_daily'];
const LARGER = 30;
const RUNS = 7;

const [source] = process.argv.slice(2);
const read = (name) => readFileSync(join(source, name), 'utf8');
const cases = JSON.parse(read('cases.json'));

/** The same metrics under further names make a set of 500. Resolves to each case's SQL. */
async function timeCompiling(editor) {
  const large = JSON.parse(read('dbt/measures/semantic_manifest.json'));
  for (let at = 0; large.metrics.length < 500; at += 1)
    large.metrics.push({ ...large.metrics[at], name: `copy_${at}` });
  const imported = await timed(() => new MetricBook(editor).import(JSON.stringify(large)));
  const { metrics } = await editor.view();
  const compiled = [];
  for (const one of cases) {
    const { value: sql, ms } = await timed(() => metrics.expandIfValid(macroOf(one)));
    if (sql !== macroOf(one)) compiled.push({ id: one.id, sql, ms });
  }
  const [median, most] = [0.5, 1].map((share) =>
    quantile(
      compiled.map(({ ms }) => ms),
      share,
    ).toFixed(2),
  );
  console.log(
    `With 500 metrics: import ${Math.round(imported.ms)} ms, compiling ${median} ms at the median and ${most} ms at most`,
  );
  return compiled;
}

/** Both run in turn on one connection, and the quickest run of each counts. */
async function timeRunning(title, location, compiled) {
  const parts = read('cases.metricflow.sql').split(/^-- (?=\d+:)/m);
  const theirs = new Map(parts.map((part) => [Number.parseInt(part, 10), `-- ${part}`]));
  const instance = await DuckDBInstance.create(location, { access_mode: 'READ_ONLY' });
  const connection = await instance.connect();
  await connection.run("SET TimeZone = 'UTC'");
  const timings = [];
  for (const { id, sql } of compiled) {
    const best = { id, own: Number.POSITIVE_INFINITY, other: Number.POSITIVE_INFINITY };
    for (let run = 0; run < RUNS; run += 1) {
      best.own = Math.min(best.own, (await timed(() => connection.runAndReadAll(sql))).ms);
      best.other = Math.min(best.other, (await timed(() => connection.runAndReadAll(theirs.get(id)))).ms);
    }
    timings.push({ ...best, ratio: best.own / best.other });
  }
  connection.closeSync();
  instance.closeSync();
  const total = (side) => timings.reduce((sum, one) => sum + one[side], 0);
  const median = quantile(
    timings.map(({ ratio }) => ratio),
    0.5,
  );
  console.log(
    `${title}, time against MetricFlow's SQL: ${(total('own') / total('other')).toFixed(2)} in all, ${median.toFixed(2)} at the median`,
  );
  const slowest = timings.toSorted((a, b) => b.ratio - a.ratio).slice(0, 6);
  console.table(
    slowest.map(({ id, own, other, ratio }) => ({
      case: id,
      ms: own.toFixed(1),
      MetricFlow: other.toFixed(1),
      ratio: ratio.toFixed(2),
    })),
  );
}

await withRig(async ({ folder, store, databases }) => {
  const location = await buildCompany(source, folder);
  const editor = new DefinitionEditor(store, databases.find(location));
  await compareResults(source, editor);
  const compiled = await timeCompiling(editor);
  await timeRunning('As it is', location, compiled);

  // Each fact is repeated. The one case that joins to invoices by their key is left out, as that key no longer is one.
  const repeats = FACT_TABLES.map(
    (table) => `CREATE OR REPLACE TABLE ${table} AS SELECT t.* FROM ${table} t, range(${LARGER})`,
  );
  mkdirSync(join(folder, 'larger'));
  const larger = await buildCompany(source, join(folder, 'larger'), repeats.join(';'));
  await timeRunning(
    `With ${LARGER} times the facts`,
    larger,
    compiled.filter(({ sql }) => !sql.includes('invoice_lines')),
  );
});
