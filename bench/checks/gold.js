// Measures how often the checks doubt a gold query, by kind, and how many gold queries get an explanation.
// Usage: node bench/checks/gold.js FILE.json DATABASES_FOLDER   (Spider's or BIRD's layout)
//        node bench/checks/gold.js FILE.csv URL_PREFIX          (defog's; each query goes to standard error)

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readQuestionFile } from '../../src/evaluation/question-set.ts';
import { withStandardStrings } from '../../src/evaluation/score.ts';
import { readDefog } from '../defog.js';
import { share, withChecks } from './rig.js';

const [file, place] = process.argv.slice(2);
const entries = file.endsWith('.csv')
  ? readDefog(file).map(({ db_id, question, queries }) => ({ location: place + db_id, question, sql: queries[0] }))
  : readQuestionFile(file)
      .map(({ database, question, gold }) => ({
        location: join(place, database, `${database}.sqlite`),
        question,
        sql: gold[0],
      }))
      .filter(({ location }) => existsSync(location));

const checked = [];
for (const [location, own] of Map.groupBy(entries, (entry) => entry.location)) {
  await withChecks(location, async (view, check) => {
    for (const { question, sql } of own) checked.push(await check(question, withStandardStrings(sql, view.schema)));
  });
}
const ran = checked.filter(Boolean);
const kinds = [...new Set(ran.flatMap((one) => one.kinds))].sort();
console.table({
  ran: share(checked, Boolean),
  explained: share(ran, ({ explanation }) => explanation),
  fixed: share(ran, ({ isFixed }) => isFixed),
  doubted: share(ran, (one) => one.kinds.length > 0),
  ...Object.fromEntries(kinds.map((kind) => [`doubted: ${kind}`, share(ran, (one) => one.kinds.includes(kind))])),
});
