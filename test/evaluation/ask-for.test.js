import { expect, test } from 'vitest';
import { sqliteDialect } from '../../src/engines/sqlite/dialect.ts';
import { askFor } from '../../src/evaluation/question-set.ts';
import { dayOf } from '../../src/prompt/wording.ts';

const ENTRY = {
  question: 'How many cats?',
  gold: [`SELECT count(*) FROM pet WHERE kind = 'cat'`],
  askedOn: '2019-05-06',
};
const schema = { dialect: sqliteDialect, tables: [] };
const askIn = (timeZone) => askFor(ENTRY, '2027-01-01', { schema, timeZone });

test.each(['UTC', 'Etc/GMT+12', 'Pacific/Kiritimati'])('a question keeps its own date in %s', (timeZone) => {
  expect(dayOf(askIn(timeZone).askedAt, timeZone).date).toBe('2019-05-06');
});

test('a question whose gold query reads the clock is asked as of today', () => {
  const entry = { ...ENTRY, gold: ["SELECT count(*) FROM pet WHERE born > date('now', '-1 month')"] };
  const { askedAt } = askFor(entry, '2027-01-01', { schema, timeZone: 'UTC' });
  expect(dayOf(askedAt, 'UTC').date).toBe('2027-01-01');
});

test.each([
  ['How many cats', 'SELECT 1', true],
  ['how many  cats?', 'SELECT 1', true],
  ['Count the cats', `select COUNT(*) from "pet" where kind='cat'; -- all`, true],
  ['Count the dogs', `SELECT count(*) FROM pet WHERE kind = 'dog'`, false],
])('the example %s, as %s, is left out: %s', (question, sql, isLeftOut) => {
  expect(askIn('UTC').leaveOut({ question, sql })).toBe(isLeftOut);
});

test('an example is left out though the gold query double-quotes its string', () => {
  const entry = { ...ENTRY, gold: ['SELECT count(*) FROM pet WHERE kind = "cat"'] };
  const { leaveOut } = askFor(entry, '2027-01-01', { schema, timeZone: 'UTC' });
  expect(leaveOut({ question: 'Count the cats', sql: ENTRY.gold[0] })).toBe(true);
});
