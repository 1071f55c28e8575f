import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { scratchDir } from '../support/scratch.js';

test('typed SQL is warned of dates that are text, and of every file that was left out', async () => {
  const folder = scratchDir();
  writeFileSync(join(folder, 'plan.csv'), 'quarter,units\nQ1 2024,1\nQ4 2023,5\n');
  for (const name of 'abcde') writeFileSync(join(folder, `sales_${name}.parquet`), 'broken');
  const { stdout } = await runCli(['sql', '--json', '--db', folder, 'SELECT max(quarter) FROM plan']);
  const warnings = JSON.parse(stdout).warnings.join('\n');
  expect(warnings).toContain('holds dates as text');
  for (const name of 'abcde') expect(warnings).toContain(`sales_${name}.parquet`);
});
