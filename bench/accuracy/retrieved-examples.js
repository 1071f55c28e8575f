// The dev sample, with its databases' other dev questions as examples: node bench/accuracy/retrieved-examples.js SPIDER_DIR
import { join } from 'node:path';
import { runText } from '../../src/cli/commands/eval.ts';
import { readQuestionFile, sqliteLocations } from '../../src/evaluation/question-set.ts';
import { withStandardStrings } from '../../src/evaluation/score.ts';
import { withRig } from '../rig.js';
import { measure, readArguments } from './measure.js';

const [folder, options] = readArguments('SPIDER_DIR');
const questions = readQuestionFile(join(folder, 'dev_sample.json'));
const dev = Map.groupBy(readQuestionFile(join(folder, 'dev.json')), ({ database }) => database);
const locations = sqliteLocations(questions, join(folder, 'database'));

const examples = new Map();
await withRig(async ({ databases }) => {
  for (const [name, location] of locations) {
    const database = databases.find(location);
    const schema = await database.admin.fullSchema();
    await database.close();
    const pairs = dev.get(name).map(({ question, gold }) => ({ question, sql: withStandardStrings(gold[0], schema) }));
    examples.set(name, pairs);
  }
});

// Each question is kept from the examples that have its wording or its SQL, as in any evaluation.
console.log(runText(await measure('retrieved-examples', { questions, locations, examples }, options)));
