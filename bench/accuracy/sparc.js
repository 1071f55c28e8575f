// Accuracy on follow-ups, each after askrows' own answer to the turn before: node bench/accuracy/sparc.js SPIDER_DIR
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { numberQuestions, sampleQuestions, sqliteLocations } from '../../src/evaluation/question-set.ts';
import { readArguments } from './measure.js';
import { printVerdicts, tryEach } from './try-each.js';

const [folder, options] = readArguments('SPIDER_DIR');
const all = JSON.parse(readFileSync(join(folder, 'sparc_dev.json'))).map(({ db_id, turns }) => ({
  database: db_id,
  question: turns.map(({ question }) => question).join('\n'),
  turns,
}));
const conversations = sampleQuestions(numberQuestions(all), options.sample, options.seed);
const locations = sqliteLocations(conversations, join(folder, 'database'));

const verdicts = await tryEach(conversations, locations, options, async ({ turns }, { answer, note }) => {
  let earlier;
  for (const [turn, { question, query }] of turns.entries()) {
    const outcome = await answer({ question, gold: [query] }, { earlier });
    await note(turn === 0 ? 'first questions' : 'follow-ups', outcome, [query]);
    if (outcome.status === 'answered') earlier = { question: outcome.understood ?? question, answer: outcome };
  }
});
printVerdicts(verdicts);
