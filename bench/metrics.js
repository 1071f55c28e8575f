// Holds compiled metrics to MetricFlow's results and speed, and times the compiler with 500 metrics.
// Usage: node bench/metrics.js COMPANY_DIR

import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { Databases } from '../src/database/databases.ts';
import { MetricBook } from '../src/knowledge/definitions/metric-book.ts';
import { Shelf } from '../src/knowledge/definitions/shelf.ts';
import { QueryError } from '../src/sql/query-error.ts';
import { openStore } from '../src/store/store.ts';

const MANIFESTS = {
  'measures/semantic_manifest.json': 'rows',
  'latest/semantic_manifest.filled.json': 'rows',
  'latest/semantic_manifest.json': 'rowsLatest',
};
const RUNS = 15;

const [folder] = process.argv.slice(2);
const read = (name) => readFileSync(join(folder, name), 'utf8');
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

function macroOf({ metrics, groupBy = [], where = [], start, end, savedQuery }) {
  const given = savedQuery ? { saved_query: savedQuery } : { metrics, group_by: groupBy, where, start_time: start, end_time: end };
  const parts = Object.entries(given).flatMap(([name, value]) => (value ? `${name}=${JSON.stringify(value)}` : []));
  return `SELECT * FROM {{ semantic_layer.query(${parts.join(', ')}) }}`;
}

function sameRows(found, expected) {
  const isClose = (a, b) => a === b || (a !== null && b !== null && Math.abs(a - b) <= 1e-9 * Math.abs(b));
  return found.length === expected.length && expected.every((row) => found.some((one) => row.every((cell, at) => isClose(one[at], cell))));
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

async function timeOf(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

const dataDir = mkdtempSync(join(tmpdir(), 'askrows-metrics-'));
const location = join(dataDir, 'company.duckdb');
const building = await DuckDBInstance.create(location);
const builder = await building.connect();
await builder.run(`SET TimeZone = 'UTC'; ${read('company.sql')}`);
builder.closeSync();
building.closeSync();

const store = await openStore({ dataDir });
const limits = { timeoutMs: 60_000, maxRows: 10_000, maxBytes: 10_000_000 };
const locations = new Map([['company', location]]);
const databases = new Databases({ locations, store, dataDir, limits, queriesAtOnce: 2, memoryMb: 1024 });
const shelf = new Shelf(store, databases.get('company'));
const cases = JSON.parse(read('cases.json'));

for (const [manifest, rowsKey] of Object.entries(MANIFESTS)) {
  await new MetricBook(shelf).import(read(`dbt/${manifest}`));
  const view = await shelf.view();
  const verdicts = { same: 0, refused: 0, different: 0, 'refused as by MetricFlow': 0, 'wrongly accepted': 0 };
  for (const one of cases) {
    const found = await attempt(view, one);
    const verdict = found instanceof Error ? 'refused' : sameRows(found, one[rowsKey] ?? one.rows) ? 'same' : 'different';
    verdicts[verdict] += 1;
    if (verdict !== 'same') console.log(`Case ${one.id} is ${verdict}: ${found.message ?? JSON.stringify(found.slice(0, 3))}`);
  }
  for (const one of JSON.parse(read('refused.json'))) {
    verdicts[(await attempt(view, one)) instanceof Error ? 'refused as by MetricFlow' : 'wrongly accepted'] += 1;
  }
  console.log(manifest, verdicts);
}

// The same metrics under further names make a set of 500.
const large = JSON.parse(read('dbt/measures/semantic_manifest.json'));
const originals = [...large.metrics];
for (let at = 0; large.metrics.length < 500; at += 1) {
  large.metrics.push({ ...originals[at % originals.length], name: `copy_${at}` });
}
console.log(`Importing 500 metrics: ${Math.round(await timeOf(() => new MetricBook(shelf).import(JSON.stringify(large))))} ms`);
const { metrics } = await shelf.view();
const compiled = [];
for (const one of cases) {
  const start = performance.now();
  const sql = metrics.expandIfValid(macroOf(one));
  if (sql !== macroOf(one)) compiled.push({ id: one.id, sql, ms: performance.now() - start });
}
const compileMs = compiled.map(({ ms }) => ms);
console.log(`Compiling, each for the first time: median ${median(compileMs).toFixed(2)} ms, most ${Math.max(...compileMs).toFixed(2)} ms`);
await databases.close();
await store.close();

const instance = await DuckDBInstance.create(location, { access_mode: 'READ_ONLY' });
const connection = await instance.connect();
await connection.run("SET TimeZone = 'UTC'");
const theirs = new Map(read('cases.metricflow.sql').split(/^-- (?=\d+:)/m).map((part) => [Number.parseInt(part, 10), `-- ${part}`]));
const timings = [];
for (const { id, sql } of compiled) {
  const [own, other] = [[], []];
  for (let run = 0; run < RUNS; run += 1) {
    own.push(await timeOf(() => connection.runAndReadAll(sql)));
    other.push(await timeOf(() => connection.runAndReadAll(theirs.get(id))));
  }
  timings.push({ id, own: Math.min(...own), other: Math.min(...other) });
}
const total = (side) => timings.reduce((sum, one) => sum + one[side], 0);
const ratios = timings.map(({ own, other }) => own / other);
console.log(`Time against MetricFlow's SQL: ${(total('own') / total('other')).toFixed(2)} in all, ${median(ratios).toFixed(2)} at the median`);
const slowest = timings.toSorted((a, b) => b.own / b.other - a.own / a.other).slice(0, Number(process.env.SHOWN ?? 5));
console.table(slowest.map(({ id, own, other }) => ({ case: id, ms: own.toFixed(1), MetricFlow: other.toFixed(1), ratio: (own / other).toFixed(2) })));
connection.closeSync();
instance.closeSync();
rmSync(dataDir, { recursive: true });
