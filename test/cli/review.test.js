import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { scratchDir, sqliteFile } from '../support/scratch.js';

test('the terminal lists a conflict, and edits, retires and verifies examples', async () => {
  const cwd = scratchDir();
  const db = sqliteFile('CREATE TABLE head (age INTEGER); INSERT INTO head VALUES (41), (70);');
  const examples = (...args) => runCli(['examples', ...args, '--db', db], {}, { cwd });
  const lines = ['min', 'avg'].map((name) =>
    JSON.stringify({ question: 'top age', sql: `SELECT ${name}(age) FROM head` }),
  );
  writeFileSync(join(cwd, 'pairs.jsonl'), lines.join('\n'));
  await examples('import', 'pairs.jsonl');
  const [mean, least] = (await examples('review')).stdout.match(/^\w+(?= {2}top age \(verified, in conflict)/gm);

  expect((await examples('edit', least, '--sql', 'DROP TABLE head', '--yes')).stderr).toContain('Only a query');
  expect((await examples('edit', least, '--sql', 'SELECT 1')).stderr).toContain('Nothing was saved');
  expect((await examples('edit', least, '--sql', 'SELECT max(age) FROM head', '--yes')).stdout).toContain('70');
  await examples('retire', mean);
  expect(JSON.parse((await examples('export')).stdout)).toMatchObject({ sql: 'SELECT max(age) FROM head' });
  await examples('verify', mean);
  expect((await examples('list')).stdout.match(/\(\w+\)$/gm)).toEqual(['(retired)', '(verified)', '(verified)']);
});
