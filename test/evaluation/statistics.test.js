import { expect, test } from 'vitest';
import { numberQuestions, sampleQuestions } from '../../src/evaluation/question-set.ts';
import { mcNemarP, wilsonInterval } from '../../src/evaluation/statistics.ts';

test.each([
  [50, 100, 0.4038, 0.5962],
  [0, 10, 0, 0.2775],
  [10, 10, 0.7225, 1],
])('%i of %i has the Wilson interval %f to %f', (hits, total, low, high) => {
  expect(wilsonInterval(hits, total)).toEqual([expect.closeTo(low, 4), expect.closeTo(high, 4)]);
});

test.each([
  [0, 0, 1],
  [6, 0, 2 / 64],
  [2, 8, 112 / 1024],
  [1000, 1000, 1],
])("gaining %i and losing %i has McNemar's p = %f", (gained, lost, p) => {
  expect(mcNemarP(gained, lost)).toBeCloseTo(p, 9);
});

test('a seed decides the sample, which keeps its order and grows by adding', () => {
  const questions = numberQuestions(Array(50).fill({ database: 'a', question: 'the same', gold: ['SELECT 1'] }));
  const draw = (size, seed) => sampleQuestions(questions, size, seed).map(({ index }) => index);
  expect(draw(10, 'a')).toHaveLength(10);
  expect(draw(10, 'a')).toEqual(draw(10, 'a').sort((a, b) => a - b));
  expect(draw(10, 'a')).not.toEqual(draw(10, 'b'));
  expect(draw(20, 'a')).toEqual(expect.arrayContaining(draw(10, 'a')));
});
