// A map over 1,000,000 rows with 200 distinct values, with a model that answers at once, against plain SQL.
// Usage: node bench/blend-map.js   (it makes disposable databases on the servers that the tests use)

import { answerWithSql } from '../src/answer/run-sql.ts';
import { reportOnEachEngine } from './engines.js';
import { quantile, timed, viewOf } from './rig.js';

const RUNS = 5;
const model = {
  identity: 'instant',
  complete: async ({ messages }) => ({
    text: String(/0"$/.test(messages.at(-1).content)),
    promptTokens: 0,
    completionTokens: 0,
  }),
};
const settings = { confirmCalls: 250, maxCalls: 2000, concurrency: 8, budgetTokens: 8000 };
const MAP = "SELECT count(*) FROM event WHERE {{LLMMap('Is it a round number?', label)}}";

await reportOnEachEngine(1_000_000, "n AS id, concat('label ', n % 200) AS label", async ({ store, database }) => {
  const view = await viewOf(database);
  const map = () => answerWithSql({ view, blending: { model, cache: store.cache, settings } }, { sql: MAP });
  const runs = [];
  for (let run = 0; run < RUNS; run += 1) {
    await store.cache.clear(view.name);
    const plain = await timed(() => view.run("SELECT count(*) FROM event WHERE label LIKE '%0'"));
    const distinct = await timed(() => view.run('SELECT DISTINCT label FROM event'));
    runs.push({ plain, distinct, first: await timed(map) });
  }
  const median = (of) => quantile(runs.map(of), 0.5);
  const [{ plain, first }] = runs;
  return {
    'same count': first.value.result?.rows[0][0].text === plain.value.rows[0][0].text,
    calls: first.value.usage.modelCalls,
    'calls, repeated': (await map()).usage.modelCalls,
    'plain + DISTINCT, ms': Math.round(median((run) => run.plain.ms + run.distinct.ms)),
    'map, ms': Math.round(median((run) => run.first.ms)),
    ratio: Number(median((run) => run.first.ms / (run.plain.ms + run.distinct.ms)).toFixed(2)),
  };
});
