// Holds compiled metrics to MetricFlow's results and speed, and times the compiler with 500 metrics.
// Usage: node bench/metrics.js COMPANY_DIR

import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { DefinitionEditor } from '../src/knowledge/definitions/editor.ts';
import { MetricBook } from '../src/knowledge/definitions/metric-book.ts';
import { QueryError } from '../src/sql/query-error.ts';
import { buildCompany } from './company.js';
import { quantile, timed, withRig } from './rig.js';

const MANIFESTS = {
  'measures/semantic_manifest.json': 'rows',
  'latest/semantic_manifest.filled.json': 'rows',
  'latest/semantic_manifest.json': 'rowsLatest',
};
const FACT_TABLES = ['invoices', 'refunds', 'opportunities', 'support_tickets', 'product_events', 'mrr_daily'];
const LARGER = 30;
const RUNS = 7;

const [source] = process.argv.slice(2);
const read = (name) => readFileSync(join(source, name), 'utf8');
const cases = JSON.parse(read('cases.json'));

function macroOf({ metrics, groupBy = [], where = [], start, end, savedQuery }) {
  const given = savedQuery
    ? { saved_query: savedQuery }
    : { metrics, group_by: groupBy, where, start_time: start, end_time: end };
  const parts = Object.entries(given).flatMap(([name, value]) => (value ? `${name}=${JSON.stringify(value)}` : []));
  return `SELECT * FROM {{ semantic_layer.query(${parts.join(', ')}) }}`;
}

function sameRows(found, expected) {
  const isClose = (a, b) => a === b || (a !== null && b !== null && Math.abs(a - b) <= 1e-9 * Math.abs(b));
  return (
    found.length === expected.length &&
    expected.every((row) => found.some((one) => row.every((cell, at) => isClose(one[at], cell))))
  );
}

/** Resolves to the rows, or to the error with which the query was refused. */
async function attempt(view, query) {
  try {
    return (await view.run(macroOf(query))).rows.map((row) => row.map((cell) => cell?.text ?? null));
  } catch (error) {
    if (error instanceof QueryError) return error;
    throw error;
  }
}

async function compareResults(editor) {
  for (const [manifest, rowsKey] of Object.entries(MANIFESTS)) {
    await new MetricBook(editor).import(read(`dbt/${manifest}`));
    const view = await editor.view();
    const verdicts = { same: 0, refused: 0, different: 0, 'refused as by MetricFlow': 0, 'wrongly accepted': 0 };
    for (const one of cases) {
      const found = await attempt(view, one);
      const verdict =
        found instanceof Error ? 'refused' : sameRows(found, one[rowsKey] ?? one.rows) ? 'same' : 'different';
      verdicts[verdict] += 1;
      if (verdict !== 'same')
        console.log(`Case ${one.id} is ${verdict}: ${found.message ?? JSON.stringify(found.slice(0, 3))}`);
    }
    for (const one of JSON.parse(read('refused.json'))) {
      verdicts[(await attempt(view, one)) instanceof Error ? 'refused as by MetricFlow' : 'wrongly accepted'] += 1;
    }
    console.log(manifest, verdicts);
  }
}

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
  await compareResults(editor);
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
