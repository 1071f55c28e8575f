import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { checkAnswer } from '../../../src/answer/checks/check-answer.ts';
import { openRig, TODAY, viewOf } from '../../support/database.js';
import { ENGINES } from '../../support/engines.js';

const DATES = {
  named: ['Jan 15, 2024 9:30 AM CST', 'Feb 2, 2024 1:00 PM CST'],
  german: ['Januar 2024', 'März 2024'],
  months: ['January', 'February'],
  slashed: ['1/15/24', '12/2/23'],
  quarters: ['Q4 2023', 'Q1 2024'],
  unpadded: ['2024/2/1', '2024/10/11'],
  scripted: ['Mon Jan 15 2024 GMT (W. Europe Standard Time)', 'Thu Feb 01 2024 GMT (W. Europe Standard Time)'],
};
const OTHERS = {
  iso: ['2024-01-15 09:30:00', '2024-02-02 13:00:00'],
  people: ['April', 'Bob'],
  versions: ['1.2.10', '1.3.11'],
  streets: ['12 High Street', '3 Mill Lane'],
};
const COLUMNS = Object.entries({ ...DATES, ...OTHERS });
const row = (index) => `(${COLUMNS.map(([, values]) => `'${values[index]}'`)})`;

describe.each(ENGINES)('dates as text on $name', (engine) => {
  let made;
  let rig;
  beforeAll(async () => {
    made = await engine.create(
      `CREATE TABLE t (${COLUMNS.map(([name]) => `${name} VARCHAR(60)`)}); INSERT INTO t VALUES ${row(0)}, ${row(1)};`,
    );
    rig = await openRig(made.location);
  });
  afterAll(async () => {
    await rig?.close();
    await made?.drop();
  });

  async function isDoubted(sql) {
    const view = await viewOf(rig.database);
    const doubts = await checkAnswer({ view, sql, result: await view.run(sql), today: TODAY, budgetMs: 60_000 });
    return doubts.some(({ kind }) => kind === 'dates-as-text');
  }

  test.each([
    ...Object.keys(DATES).map((name) => `SELECT max(${name}) FROM t`),
    'SELECT * FROM t ORDER BY named DESC LIMIT 1',
    "SELECT count(*) FROM t WHERE slashed >= '2024-01-01'",
    'WITH x AS (SELECT named AS d FROM t) SELECT max(d) FROM x',
    'SELECT x.named FROM (SELECT * FROM t) x ORDER BY x.named',
  ])('warns of %s', async (sql) => {
    expect(await isDoubted(sql)).toBe(true);
  });

  test.each([
    ...Object.keys(OTHERS).map((name) => `SELECT ${name} FROM t ORDER BY ${name} LIMIT 1`),
    "SELECT named FROM t WHERE months = 'January'",
    'WITH x AS (SELECT iso AS named FROM t) SELECT max(named) FROM x',
  ])('is silent on %s', async (sql) => {
    expect(await isDoubted(sql)).toBe(false);
  });
});
