import { afterAll, beforeAll, expect, test } from 'vitest';
import { answerWithSql } from '../../src/answer/run-sql.ts';
import { score } from '../../src/evaluation/score.ts';
import { sameRows } from '../../src/sql/result.ts';
import { openRig, viewOf } from '../support/database.js';
import { caveat } from '../support/outcomes.js';
import { sqliteFile } from '../support/scratch.js';

const PETS = `CREATE TABLE pet (id INTEGER, kind TEXT, age INTEGER);
  INSERT INTO pet VALUES (1, 'cat', 3), (2, 'cat', 1), (3, 'dog', 2), (4, 'dog', NULL), (5, 'cat', 3);`;
const FEW = 'FROM pet WHERE id < 4';

let rig;
beforeAll(async () => {
  rig = await openRig(sqliteFile(PETS), { limits: { maxRows: 4 } });
});
afterAll(() => rig.close());

async function scored(gold, sql, { warnings = [], ...rules } = {}) {
  const view = await viewOf(rig.database);
  const outcome = { ...(await answerWithSql({ view }, { sql })), warnings };
  return score(outcome, [gold].flat(), { view, goldView: view, ...rules });
}

test.each([
  ['columns in another order', `SELECT id, kind ${FEW}`, `SELECT kind, id ${FEW}`, 'right'],
  ['rows in another order', `SELECT id ${FEW}`, `SELECT id ${FEW} ORDER BY id DESC`, 'right'],
  ['an order that gold does not have', `SELECT id ${FEW} ORDER  BY age`, `SELECT id ${FEW}`, 'wrong'],
  ['"order by" in a string', `SELECT id ${FEW} AND kind != 'order by'`, `SELECT id ${FEW} ORDER BY age`, 'right'],
  ['the same values, paired otherwise', `SELECT id, age ${FEW}`, `SELECT id, id ${FEW}`, 'wrong'],
  ['the same rows, other times each', `SELECT kind ${FEW}`, 'SELECT kind FROM pet WHERE id IN (2, 3, 4)', 'wrong'],
  ['an extra column', `SELECT id ${FEW}`, `SELECT id, kind ${FEW}`, 'wrong'],
  ['1.0 for 1', `SELECT id ${FEW}`, `SELECT id * 1.0 ${FEW}`, 'right'],
  ['text for a number', `SELECT id ${FEW}`, `SELECT CAST(id AS TEXT) ${FEW}`, 'wrong'],
  ['text for NULL', `SELECT NULL ${FEW}`, `SELECT 'null' ${FEW}`, 'wrong'],
  ['a last digit', `SELECT 9007199254740993 ${FEW}`, `SELECT 9007199254740992 ${FEW}`, 'wrong'],
  ['no rows for no rows', 'SELECT id FROM pet WHERE id = 9', 'SELECT id, kind FROM pet WHERE id = 8', 'right'],
  ['a missing DISTINCT', 'SELECT count(DISTINCT kind) FROM pet', 'SELECT count(kind) FROM pet', 'right'],
  ['a DISTINCT over many rows', 'SELECT DISTINCT kind FROM pet', 'SELECT DISTINCT kind FROM pet', 'right'],
  ['IS DISTINCT FROM', `SELECT id ${FEW} AND age IS DISTINCT FROM 3`, `SELECT id ${FEW} AND age < 3`, 'right'],
  [
    'a string in double quotes',
    'SELECT id FROM pet WHERE kind = "dog"',
    `SELECT id FROM pet WHERE kind = 'dog'`,
    'right',
  ],
  ['a truncated answer', 'SELECT id FROM pet WHERE id < 5', 'SELECT id FROM pet', 'wrong'],
  ['any one of several', ['SELECT oops', `SELECT id ${FEW}`, `SELECT kind ${FEW}`], `SELECT kind ${FEW}`, 'right'],
  ['an answer where there is none', [], `SELECT age ${FEW}`, 'wrong'],
  ['a failed query', `SELECT id ${FEW}`, 'SELECT oops FROM pet', 'failed'],
  ['a failed gold query', 'SELECT oops FROM pet', `SELECT id ${FEW}`, 'leftOut'],
  ['a truncated gold result', 'SELECT id FROM pet', 'SELECT id FROM pet', 'leftOut'],
])('%s', async (_, gold, sql, verdict) => {
  expect((await scored(gold, sql)).verdict).toBe(verdict);
});

test.each([
  [`SELECT id, id * 2, age, kind ${FEW}`, 'right'],
  [`SELECT kind ${FEW}`, 'wrong'],
  [`SELECT id, kind, age + 1 ${FEW}`, 'wrong'],
  ['SELECT id, kind, age FROM pet WHERE id < 5', 'wrong'],
])('where columns may be added, %s is %s', async (sql, verdict) => {
  const rules = { keepDistinct: true, mayAddColumns: true };
  expect(await scored(`SELECT kind, age ${FEW}`, sql, rules)).toEqual({ verdict });
});

test('DISTINCT counts when it is kept', async () => {
  const pair = ['SELECT count(DISTINCT kind) FROM pet', 'SELECT count(kind) FROM pet'];
  expect(await scored(...pair, { keepDistinct: true })).toEqual({ verdict: 'wrong' });
});

test('a warning is counted on right and wrong answers', async () => {
  const warned = (sql) => scored(`SELECT id ${FEW}`, sql, { warnings: [caveat('Check this.')] });
  expect(await warned(`SELECT id ${FEW}`)).toEqual({ verdict: 'rightWarned' });
  expect(await warned(`SELECT kind ${FEW}`)).toEqual({ verdict: 'wrongWarned' });
});

test('a wide result of equal columns is told apart without trying every order', () => {
  const wide = (last) => {
    const row = [...Array(40).fill('1.50'), last].map((text) => ({ type: 'number', text }));
    return { columns: row.map(() => 'n'), rows: [row] };
  };
  expect(sameRows(wide('2'), wide('3'), { isOrdered: false })).toBe(false);
  expect(sameRows(wide('2'), wide('2.00'), { isOrdered: false })).toBe(true);
});
