import { expect, test } from 'vitest';
import { certaintyOf } from '../../src/answer/strategies/conversation.ts';
import { SMALL_MODEL_STRATEGY } from '../../src/answer/strategies/small-model.ts';
import { chooseByVote } from '../../src/answer/strategies/vote.ts';
import { worded } from '../support/outcomes.js';

const giving = (figure, certainty, origin = 'written') => ({
  answer: {
    sql: `q${figure}`,
    warnings: [],
    result: { columns: ['n'], rows: [[{ type: 'number', text: `${figure}` }]] },
  },
  doubts: [],
  origin,
  certainty,
});
const choose = (...candidates) => worded(chooseByVote(candidates, SMALL_MODEL_STRATEGY));

test('certainty counts the query, and not the words before it', () => {
  const chances = [
    ['I use t.', 0.1],
    [' SELECT', 0.5],
    [' 1', 0.5],
  ];
  expect(certaintyOf('SELECT 1', { text: 'I use t. SELECT 1', chances })).toBe(0.25);
});

test('of two that disagree the likelier is shown, with a warning however sure it is', () => {
  expect(choose(giving(1, 0.01), giving(2, 0.9))).toMatchObject({
    sql: 'q2',
    warnings: [expect.stringContaining('(1)')],
  });
});

test('agreement outweighs certainty', () => {
  expect(choose(giving(1, 0.9), giving(2, 1e-9), giving(2, 1e-9))).toMatchObject({ sql: 'q2', warnings: [] });
});

test('a lone query goes unwarned only if the model was sure of it, as written, and its rivals found nothing', () => {
  expect(choose(giving(1, 0.6), giving(0, 0.9))).toMatchObject({ sql: 'q1', warnings: [] });
  for (const doubted of [giving(1, 0.1), giving(1, undefined), giving(1, 0.6, 'mended')]) {
    expect(choose(doubted, giving(0, 0.9)).warnings).not.toEqual([]);
  }
  expect(choose(giving(0, 0.9)).warnings).toEqual([expect.stringContaining('No second query')]);
});

test('queries that agree on nothing say so', () => {
  expect(choose(giving(0, 0.9), giving(0, 0.9)).warnings).toEqual([expect.stringContaining('found nothing')]);
});

test('a further column is preferred only if its query adds an aggregate', () => {
  const narrow = giving(1, 0.6);
  const { columns, rows } = narrow.answer.result;
  const result = { columns: [...columns, 'more'], rows: rows.map((row) => [...row, ...row]) };
  const wide = { ...narrow, answer: { ...narrow.answer, sql: 'wide', result } };
  const counting = (candidate) => ({ ...candidate, aggregates: ['count'] });
  expect(choose(wide, narrow).sql).toBe('q1');
  expect(choose(narrow, counting(wide)).sql).toBe('wide');
  expect(choose(counting(wide), counting(narrow)).sql).toBe('q1');
});
