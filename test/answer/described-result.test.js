import { afterAll, beforeAll, expect, test } from 'vitest';
import { runSql } from '../../src/answer/run-sql.ts';
import { sameResult } from '../../src/answer/same-result.ts';
import { chooseChart } from '../../src/present/chart/choose-chart.ts';
import { fitResult } from '../../src/slack/messages/fit-result.ts';
import { readOutcome } from '../../src/store/outcome.ts';
import { openRig, viewOf } from '../support/database.js';
import { sqliteFile } from '../support/scratch.js';

let rig;
beforeAll(async () => {
  rig = await openRig(
    sqliteFile(`
      CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, city TEXT, placed_on DATE, total INTEGER);
      INSERT INTO orders VALUES (1, 41001, 'Oslo', '2024-05-01', 2001), (2, 41002, 'Rome', '2025-05-01', 2050),
        (3, 41003, 'Bern', '2026-05-01', 1950), (4, 41004, 'Graz', '2026-06-01', 1901);`),
  );
});
afterAll(() => rig.close());

const answer = async (sql) => runSql(await viewOf(rig.database), sql);
const firstRow = (result) => fitResult(result, 1000).rows[0];

test.each([
  ['SELECT customer_id AS customer, sum(total) AS invoice FROM orders GROUP BY 1', ['41001', '2,001']],
  ['WITH c AS (SELECT customer_id AS a, sum(total) AS b FROM orders GROUP BY 1) SELECT * FROM c', ['41001', '2,001']],
  ['SELECT max(customer_id) AS newest, count(*) * 505 AS account FROM orders', ['41004', '2,020']],
  ["SELECT CAST(strftime('%Y', placed_on) AS integer) AS sales FROM orders", ['2024']],
  ['SELECT customer_id AS amount FROM orders UNION ALL SELECT total FROM orders', ['41,001']],
])('%s is shown as %j', async (sql, shown) => expect(firstRow((await answer(sql)).result)).toEqual(shown));

test('a sum whose values look like years is plotted', async () => {
  const { result } = await answer('SELECT city, sum(total) AS x FROM orders GROUP BY city');
  expect(chooseChart(result).series).toHaveLength(1);
  expect(chooseChart({ ...result, kinds: undefined })).toBeUndefined();
});

test('the kinds are stored with an outcome, and one that was stored without them still shows', async () => {
  const usage = { modelCalls: 0, promptTokens: 0, completionTokens: 0 };
  const outcome = { ...(await answer('SELECT customer_id AS customer FROM orders')), usage };
  const stored = (result) => readOutcome(JSON.stringify({ ...outcome, result })).result;
  const { columns, rows, truncated } = outcome.result;
  expect(firstRow(stored(outcome.result))).toEqual(['41001']);
  expect(firstRow(stored({ columns, rows, truncated }))).toEqual(['41,001']);
});

test.each([
  ['SELECT city FROM orders ORDER BY round(abs(total))', false],
  ['SELECT * FROM (SELECT city FROM orders ORDER BY total LIMIT 9)', false],
  ["SELECT city FROM orders WHERE city <> 'order by'", true],
])('the order of rows counts only if both queries sort: %s', async (sql, isSame) => {
  expect(sameResult(await answer('SELECT city FROM orders ORDER BY city'), await answer(sql))).toBe(isSame);
});
