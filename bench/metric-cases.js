import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { MetricBook } from '../src/knowledge/definitions/metric-book.ts';
import { QueryError } from '../src/sql/query-error.ts';

// Compares the example company's metrics with MetricFlow's results.

const MANIFESTS = {
  'measures/semantic_manifest.json': 'rows',
  'latest/semantic_manifest.filled.json': 'rows',
  'latest/semantic_manifest.json': 'rowsLatest',
};

export function macroOf({ metrics, groupBy = [], where = [], start, end, savedQuery }) {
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
export async function attempt(view, query) {
  try {
    return (await view.run(macroOf(query))).rows.map((row) => row.map((cell) => cell?.text ?? null));
  } catch (error) {
    if (error instanceof QueryError) return error;
    throw error;
  }
}

export async function compareResults(source, editor) {
  const read = (name) => readFileSync(join(source, name), 'utf8');
  const cases = JSON.parse(read('cases.json'));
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
