import { expect, test } from 'vitest';
import { checkAnswer } from '../../../src/answer/checks/check-answer.ts';
import { TODAY, testRig, texts, viewOf } from '../../support/database.js';
import { engineRig } from '../../support/engines.js';
import { postgresFixture } from '../../support/postgres.js';
import { sqliteFile } from '../../support/scratch.js';

const numbers = (count) =>
  `(WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < ${count}) SELECT n FROM c) AS c`;

/** Checks a query, and records the probes that it took. */
async function check({ database }, sql, more) {
  const view = await viewOf(database);
  const probes = [];
  const run = (probe, options) => (options?.dryRun || probes.push(probe)) && view.run(probe, options);
  const doubts = await checkAnswer({
    view: { ...view, run },
    sql,
    result: await view.run(sql),
    today: TODAY,
    budgetMs: 60_000,
    ...more,
  });
  return { doubts, kinds: doubts.map(({ kind }) => kind), probes };
}

test.runIf(postgresFixture.available)("PostgreSQL's sum of a real is doubted once it loses digits", async () => {
  const rig = await engineRig(
    postgresFixture,
    `CREATE TABLE sale AS SELECT n AS id, CAST(1234.56 AS real) AS amount FROM ${numbers(5000)}`,
  );
  const { doubts } = await check(rig, 'SELECT sum(amount) FROM sale');
  expect(doubts).toMatchObject([{ kind: 'imprecise-sum' }]);
  expect(Number(texts(await rig.run(doubts[0].reading.sql))[0][0])).toBeCloseTo(6_172_800, 2);
  expect((await check(rig, 'SELECT sum(amount) FROM sale WHERE id <= 2')).kinds).toEqual([]);
});

test("SQLite's silent misreadings of text are doubted, also in a column of numbers and far down", async () => {
  const rig = await testRig(
    sqliteFile(`CREATE TABLE bill (issued TEXT, amount REAL);
      INSERT INTO bill SELECT '1/15/2024', CASE WHEN n = 900 THEN '1,200' ELSE 5 END FROM ${numbers(1000)}`),
  );
  const { doubts } = await check(rig, 'SELECT sum(amount) FROM bill');
  expect(doubts).toMatchObject([
    { kind: 'numbers-as-text', warning: expect.stringContaining('6,195 instead of 4,996') },
  ]);
  expect((await check(rig, "SELECT strftime('%Y', issued), count(*) FROM bill GROUP BY 1")).kinds).toEqual([
    'dates-as-text',
  ]);
});

test('after a slow query, a doubled sum is proved by row counts, and a period by the first and last rows', async () => {
  // An order's two lines lie further apart than any part that a probe reads.
  const rig = await testRig(
    sqliteFile(`CREATE TABLE orders (id INTEGER PRIMARY KEY, total INTEGER, placed DATE); CREATE TABLE line (order_id INTEGER);
      INSERT INTO orders SELECT n, 5, date('2025-01-01', (n / 50) || ' days') FROM ${numbers(30_000)};
      INSERT INTO line SELECT 1 + n % 30000 FROM ${numbers(60_000)}`),
  );
  const sql =
    "SELECT sum(o.total) FROM orders o JOIN line l ON l.order_id = o.id WHERE o.placed BETWEEN '2025-02-01' AND '2026-01-31'";
  const { kinds, probes } = await check(rig, sql, { queryMs: 5000 });
  expect(kinds).toEqual(['multiplied-rows']);
  expect(probes.filter((probe) => !/ LIMIT |^SELECT count\(\*\) FROM \w+$/.test(probe))).toEqual([]);
});
