import fc from 'fast-check';
import { expect, test } from 'vitest';
import { holdOut } from '../../src/evaluation/question-set.ts';

const keysOf = ([sql, question]) => [`sql ${sql}`, `question ${question}`];

test('the two sides share no key, and something is left to train on', () => {
  const items = fc.array(fc.tuple(fc.nat(12), fc.nat(12)), { minLength: 1, maxLength: 20 });
  const property = fc.property(items, fc.integer({ min: 1, max: 99 }), (all, percent) => {
    const held = holdOut(all, keysOf, percent, '1');
    const kept = all.filter((item) => !held.has(item)).flatMap(keysOf);
    expect(kept).not.toEqual([]);
    expect([...held].flatMap(keysOf).filter((key) => kept.includes(key))).toEqual([]);
  });
  fc.assert(property, { seed: 1 });
});

test('the share is as asked, and the seed decides who is in it', () => {
  const all = Array.from({ length: 50 }, (_, n) => [n, n]);
  expect(holdOut(all, keysOf, 10, '1').size).toBe(5);
  expect(holdOut(all, keysOf, 10, '1')).not.toEqual(holdOut(all, keysOf, 10, '2'));
});
