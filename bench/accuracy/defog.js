// Accuracy on defog's PostgreSQL questions, and how often those and its unanswerable ones are declined:
// node bench/accuracy/defog.js DEFOG_DIR postgres://postgres@127.0.0.1:5432/defog_
import { join } from 'node:path';
import { runText } from '../../src/cli/commands/eval.ts';
import { readDefog } from '../defog.js';
import { measure, readArguments } from './measure.js';

const [folder, urlPrefix, options] = readArguments('DEFOG_DIR', 'URL_PREFIX');

function run(name, rows) {
  const questions = rows.map(({ db_id, question, queries }) => ({ database: db_id, question, gold: queries }));
  const locations = new Map(questions.map(({ database }) => [database, `${urlPrefix}${database}`]));
  // Ignoring DISTINCT is Spider's rule, and these gold queries were not written for it.
  return measure(name, { questions, locations }, { ...options, keepDistinct: true });
}

const answerable = await run('answerable', readDefog(join(folder, 'questions_gen_postgres.csv')));
// Their instructions give away that there may be no answer, and ask for an apology in the form of a query.
const withoutAnswer = readDefog(join(folder, 'idk.csv'), { withInstructions: false });
const unanswerable = await run(
  'unanswerable',
  withoutAnswer.map((row) => ({ ...row, queries: [] })),
);

console.log(`${runText(answerable)}\n`);
for (const [name, { results }] of Object.entries({ Answerable: answerable, Unanswerable: unanswerable })) {
  const count = (status) => results.filter(({ prediction }) => prediction.status === status).length;
  const unwarned = results.filter(({ verdict }) => verdict === 'wrong').length;
  console.log(
    `${name}: ${count('declined')} of ${results.length} declined, ${count('clarify')} asked to clarify, ` +
      `${count('answered')} answered (${unwarned} wrong with no warning)`,
  );
}
