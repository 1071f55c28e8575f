import { expect, test } from 'vitest';
import { switchAdvice } from '../../src/evaluation/compare-runs.ts';

test.each([
  [{ 'wrong right': 8, 'right right': 30 }, 'switch', 'right more often'],
  [{ 'wrong wrongWarned': 8, 'right right': 30 }, 'switch', 'less often wrong with no warning'],
  [{ 'failed right': 8, 'failed wrong': 2 }, 'keep', 'more often wrong with no warning'],
  [{ 'declined wrong': 8 }, 'keep', 'more often wrong with no warning'],
  [{ 'right failed': 8, 'wrong failed': 8 }, 'keep', 'right less often'],
  [{ 'wrong right': 4 }, 'unsure', 'Too few questions'],
  [{ 'wrong right': 6, 'right wrong': 3, 'right right': 40 }, 'unsure', 'chance'],
  [{ 'wrong failed': 9, 'right failed': 2, 'right right': 40 }, 'unsure', 'may be right less often'],
])('%j: %s', (counts, decision, words) => {
  const pairs = Object.entries(counts).flatMap(([verdicts, count]) => {
    const [before, after] = verdicts.split(' ');
    return Array(count).fill({ before, after });
  });
  expect(switchAdvice(pairs)).toEqual({ decision, text: expect.stringContaining(words) });
});
