import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { continueRun, readRun } from '../../src/evaluation/run-file.ts';
import { scratchDir } from '../support/scratch.js';

const header = {
  model: 'm',
  today: '2027-01-01',
  fingerprints: { model: 'a', 'question set': 'b', configuration: 'c' },
};
const usage = { modelCalls: 1, promptTokens: 1, completionTokens: 1 };
const result = (id) => ({
  ...{ id, index: 0, database: 'zoo', question: 'Größe?', gold: ['SELECT 1'], verdict: 'right', ms: 1, cachedCalls: 0 },
  prediction: { status: 'answered', sql: 'SELECT 1', usage },
});
const lines = [header, result('a'), result('b')].map((line) => JSON.stringify(line));
const ids = (path) => readRun(path).results.map(({ id }) => id);

test.each([
  ['no line break at its end', lines.join('\n')],
  ['Windows line breaks, and none at its end', lines.join('\r\n')],
  ['blank lines at its end', `${lines.join('\n')}\n\n`],
  ['half a line at its end', `${lines.join('\n')}\n${lines[1].slice(0, 40)}`],
])('a run file with %s is read whole, and can be resumed', (_, content) => {
  const path = join(scratchDir(), 'run.jsonl');
  writeFileSync(path, content);
  expect(ids(path)).toEqual(['a', 'b']);
  continueRun(path, header, readRun(path))(result('c'));
  expect(ids(path)).toEqual(['a', 'b', 'c']);
});
