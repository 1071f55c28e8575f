import { spawnSync } from 'node:child_process';
import { globSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '..');
/** TypeScript's errors for a missing module, export or name. Its others are noise, since the scripts have no types. */
const UNRESOLVED = /error TS(2304|2305|2306|2307|2459|2460|2552|2613|2614|2724|18004):/;

// These scripts need data sets, servers or a real model, so no other test runs them.
test('the scripts in bench and .ci use only modules and names that exist', () => {
  const tsc = join(ROOT, 'node_modules/.bin/tsc');
  const args = ['--project', 'test/scripts.tsconfig.json', '--listFiles', '--pretty', 'false'];
  const lines = spawnSync(tsc, args, { cwd: ROOT, encoding: 'utf8' }).stdout.split('\n');
  const scripts = globSync(['bench/**/*.js', '.ci/*.js'], { cwd: ROOT }).map((script) => join(ROOT, script));

  expect(lines).toEqual(expect.arrayContaining(scripts));
  expect(lines.filter((line) => UNRESOLVED.test(line))).toEqual([]);
});
