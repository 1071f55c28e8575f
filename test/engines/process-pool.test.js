import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ProcessPool } from '../../src/engines/process/process-pool.ts';
import { scratchDir } from '../support/scratch.js';

const SERVE = new URL('../../src/engines/process/serve.ts', import.meta.url);

test('an unexpected error in a child is reported without its message, and the next request works', async () => {
  const child = join(scratchDir(), 'child.mjs');
  writeFileSync(
    child,
    `import { serve } from '${SERVE}';
     await serve(function handle({ fails }) { if (fails) throw new TypeError('a stored value'); return 7; });`,
  );
  const pool = new ProcessPool(pathToFileURL(child), 512);
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  onTestFinished(() => pool.close());

  await expect(pool.request({ fails: true }, 10_000)).rejects.toMatchObject({ code: 'unavailable' });
  expect(warn.mock.calls).toEqual([
    ['A child process failed with TypeError.', { detail: expect.stringContaining('handle') }],
  ]);
  expect(JSON.stringify(warn.mock.calls)).not.toContain('a stored value');
  expect(await pool.request({}, 10_000)).toBe(7);
});
