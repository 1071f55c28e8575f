// Accuracy on the same questions after 0, 5 and 20 examples a database: node bench/accuracy/learning-curve.js SPIDER_DIR

import { join } from 'node:path';
import { runText } from '../../src/cli/commands/eval.ts';
import { sqliteDialect } from '../../src/engines/sqlite/dialect.ts';
import { compareRuns } from '../../src/evaluation/compare-runs.ts';
import {
  numberQuestions,
  readQuestionFile,
  sampleQuestions,
  sqliteLocations,
} from '../../src/evaluation/question-set.ts';
import { withStandardStrings } from '../../src/evaluation/score.ts';
import { sqlKey } from '../../src/store/pair-keys.ts';
import { viewOf, withRig } from '../rig.js';
import { measure, readArguments } from './measure.js';

const STEPS = [0, 5, 20];
const MIN_QUESTIONS = 5;

const [folder, options] = readArguments('SPIDER_DIR');
const all = readQuestionFile(join(folder, 'dev.json'));
const locations = sqliteLocations(all, join(folder, 'database'));
const taught = (entries, count) => sampleQuestions(entries, count, `examples ${options.seed}`);

const pools = new Map();
const questions = [];
await withRig(async ({ databases }) => {
  for (const [name, entries] of Map.groupBy(all, ({ database }) => database)) {
    const database = databases.find(locations.get(name));
    const { schema } = await viewOf(database);
    await database.close();
    // Spider words most queries twice. One wording of each keeps any example from having a question's SQL.
    const standard = entries.map((entry) => ({ ...entry, gold: [withStandardStrings(entry.gold[0], schema)] }));
    const bySql = Map.groupBy(standard, ({ gold }) => sqlKey(gold[0], sqliteDialect));
    const distinct = numberQuestions([...bySql.values()].map(([first]) => first));
    if (distinct.length < STEPS.at(-1) + MIN_QUESTIONS) continue;
    const pool = taught(distinct, STEPS.at(-1));
    pools.set(name, pool);
    questions.push(...distinct.filter((entry) => !pool.includes(entry)));
  }
});

console.log(`Drawn from ${questions.length} questions on ${[...pools.keys()].join(', ')}.`);
let untaught;
for (const count of STEPS) {
  const pairs = (pool) => taught(pool, count).map(({ question, gold }) => ({ question, sql: gold[0] }));
  const examples = new Map([...pools].map(([name, pool]) => [name, pairs(pool)]));
  const run = await measure(`${count}-examples`, { questions, locations, examples }, options);
  untaught ??= run;
  console.log(`\nWith ${count} examples\n${runText(run)}`);
  if (run === untaught) continue;
  const { gained, lost, pValue } = compareRuns(untaught.results, run.results);
  console.log(`Against none: gained ${gained}, lost ${lost}, p = ${pValue.toPrecision(2)}`);
}
