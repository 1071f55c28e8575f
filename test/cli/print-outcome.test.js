import { expect, onTestFinished, test, vi } from 'vitest';
import { printOutcome } from '../../src/cli/print-outcome.ts';
import { outcomeOf } from '../support/outcomes.js';

const reading = { label: 'Include orders with no status', sql: 'SELECT count(*)\nFROM orders' };
const answer = outcomeOf('answered', {
  explanation: 'Counts orders.\nLeaves out cancelled ones.',
  fixes: ['"Oslo" was used.'],
  warnings: ['One doubt.', 'Another.'].map((text) => ({ kind: 'check', check: 'filter', text, reading })),
});

async function printed(json) {
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  await printOutcome(Promise.resolve(answer), json);
  return log.mock.lastCall[0];
}

test('the terminal lists the steps, the fixes and the warnings, and then each other reading with its query', async () => {
  expect((await printed(false)).split(' ms)\n')[1]).toBe(
    [
      'How this was worked out:',
      '- Counts orders.',
      '- Leaves out cancelled ones.',
      'Fixed: "Oslo" was used.',
      'Warning: One doubt.',
      'Warning: Another.',
      '',
      'Another reading: Include orders with no status',
      'To see it, give this query to askrows sql:',
      reading.sql,
    ].join('\n'),
  );
});

test('--json keeps fixes and readings apart from the warnings', async () => {
  const { warnings, fixes, readings } = JSON.parse(await printed(true));
  expect([warnings, fixes, readings]).toEqual([['One doubt.', 'Another.'], answer.fixes, [reading]]);
});
