// Accuracy on Spider's dev questions in Chinese: node bench/accuracy/cspider.js SPIDER_DIR
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { runText } from '../../src/cli/commands/eval.ts';
import { readQuestionFile, sqliteLocations } from '../../src/evaluation/question-set.ts';
import { measure, readArguments } from './measure.js';

const [folder, options] = readArguments('SPIDER_DIR');
const labels = JSON.parse(readFileSync(join(folder, 'cspider_dev_labels.json')));
// The others translate or replace a value that the database holds in English.
const scorable = new Set(
  labels.filter((label) => label.gold_literals_not_in_question.length === 0).map(({ index }) => index),
);
const questions = readQuestionFile(join(folder, 'cspider_dev.json')).filter((_, index) => scorable.has(index));
const locations = sqliteLocations(questions, join(folder, 'database'));

console.log(`Drawn from ${questions.length} questions.`);
console.log(runText(await measure('cspider', { questions, locations }, options)));
