// Measures how often the checks doubt a gold query, by kind, and how many gold queries get an explanation.
// Usage: node bench/check-flags.js FILE DATABASES_FOLDER [SAMPLE_SIZE [SEED]]   (each query goes to standard error)

import { hash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkAnswer } from '../src/answer/checks/check-answer.ts';
import { explainQuery } from '../src/answer/explain/explain-query.ts';
import { withStandardStrings } from '../src/evaluation/score.ts';
import { dayOf } from '../src/prompt/wording.ts';
import { viewOf, withRig } from './rig.js';

const [file, folder, size = 600, seed = '1'] = process.argv.slice(2);
const sample = JSON.parse(readFileSync(file, 'utf8'))
  .map(({ db_id, query }, index) => ({
    location: join(folder, db_id, `${db_id}.sqlite`),
    query,
    rank: hash('sha256', `${seed} ${index}`),
  }))
  .filter(({ location }) => existsSync(location))
  .sort((a, b) => a.rank.localeCompare(b.rank))
  .slice(0, Number(size));

const today = dayOf(new Date(), 'UTC');
const counts = new Map();
const count = (name) => counts.set(name, (counts.get(name) ?? 0) + 1);
for (const [location, entries] of Map.groupBy(sample, (entry) => entry.location)) {
  await withRig(async ({ databases }) => {
    const view = await viewOf(databases.find(location));
    for (const { query } of entries) {
      const sql = withStandardStrings(query, view.schema);
      const result = await view.run(sql).catch(() => undefined);
      if (!result) continue;
      let probes = 0;
      const run = (...call) => {
        probes += 1;
        return view.run(...call);
      };
      const doubts = await checkAnswer({ view: { ...view, run }, sql, result, today });
      const explanation = explainQuery(sql, view.schema, today);
      count('ran');
      if (explanation) count('explained');
      if (probes === 0) count('needed no extra query');
      if (doubts.length > 0) count('flagged');
      for (const kind of new Set(doubts.map((doubt) => doubt.kind))) count(`flagged: ${kind}`);
      console.error(JSON.stringify({ location, sql, rows: result.rows.length, doubts, explanation }));
    }
  });
}
const share = (queries) => `${((100 * queries) / counts.get('ran')).toFixed(1)}%`;
console.table(
  Object.fromEntries([...counts].sort().map(([name, queries]) => [name, { queries, share: share(queries) }])),
);
