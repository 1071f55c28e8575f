import { afterAll, beforeAll, expect, test } from 'vitest';
import { findVerified } from '../../src/answer/saved-query.ts';
import { openRig, viewOf } from '../support/database.js';
import { sqliteFile } from '../support/scratch.js';

const COUNT = 'SELECT count(*) FROM orders';
let rig;
beforeAll(async () => {
  rig = await openRig(sqliteFile('CREATE TABLE orders (total, day, note, margin); CREATE TABLE staff (name);'));
});
afterAll(() => rig.close());

async function verify(question, sql, more) {
  const { id: basisId } = await (await viewOf(rig.database)).basis();
  await rig.store.examples.import('data', [{ question, sql, basisId, ...more }]);
}
const find = async (question, { only, leaveOut } = {}) =>
  findVerified(rig.store, await viewOf(rig.database, only), question, { leaveOut });

test.each([
  ['How many orders?', '  how  MANY orders ', true],
  ['orders at the café', 'Orders at the cafe\u0301 ?!', true],
  ['2025年有多少订单？', '２０２５ 年有多少订单', true],
  ['orders over 5', 'orders over 50', false],
  ['orders over 1.5', 'orders over 15', false],
  ['orders over 7', 'orders over -7', false],
  ['orders over 8', 'orders over 8%', false],
  ['orders over 102', 'orders over 10²', false],
  ['orders of 12', 'orders of 1 2', false],
  ['orders > 3', 'orders < 3', false],
  ['orders of C', 'orders of C#', false],
  ['orders of Peña', 'orders of Pena', false],
  ['paid orders', 'not paid orders', false],
])('"%s" asked again as "%s" is reused: %s', async (first, again, isReused) => {
  await verify(first, COUNT);
  expect(await find(again)).toEqual(isReused ? { id: expect.any(String), sql: COUNT, verifiedBy: null } : undefined);
});

test.each([
  ['in 2025', "day >= '2025-01-01' AND day < '2026-01-01'", true],
  ['in February 2024', "day BETWEEN '2024-02-01' AND '2024-02-29'", true],
  ['in Q2 2025', "day >= '2025-04-01' AND day < '2025-07-01'", true],
  ['2025年3月', "strftime('%Y-%m', day) = '2025-03'", true],
  ['in March', "strftime('%m', day) = '03'", true],
  ['last week', "day >= date('now', '-7 days')", true],
  ['last month', "day LIKE '2026-12%'", false],
  ['in 2026 so far', "day BETWEEN '2026-01-01' AND '2026-06-12'", false],
  ['since March 2026', "day >= '2026-03-01' AND day < '2026-07-01'", false],
  ['上个月', "strftime('%m', day) = '12'", false],
  ['dieses Jahr', "day LIKE '%/2026'", false],
  ['lately', 'day > 1767225600', false],
  ['notes that end in ?', "note LIKE '%?'", false],
])('"%s" with %s is reused: %s', async (question, condition, isReused) => {
  await verify(question, `${COUNT} WHERE ${condition}`);
  expect(Boolean(await find(question.replace('?', '!')))).toBe(isReused);
});

test.each([
  ['Top 10 days of 2026 so far', "day BETWEEN '2026-01-01' AND '2026-10-10'", '2026-10-10', false],
  ['Top 3 days of 2026', "day >= '2026-01-01' AND day < '2026-04-01'", '2026-03-31', false],
  ['the 5 best months of 2026', "strftime('%Y', day) = '2026' AND strftime('%m', day) <= '05'", '2026-05-20', false],
  ['the 7 best days of July 2026', "day BETWEEN '2026-07-01' AND '2026-07-07'", '2026-07-07', false],
  ['2026 to date', "day LIKE '2026%' AND strftime('%j', day) <= '283'", '2026-10-10', false],
  ['each year to date', "strftime('%m-%d', day) <= '10-10'", '2026-10-10', false],
  ['since April 2026', "day BETWEEN '2026-04-01' AND '2026-04-30'", '2026-04-30', false],
  ['since 2024', "day >= '2024-01-01'", '2026-10-10', true],
  ['in April 2026', "day BETWEEN '2026-04-01' AND '2026-04-30'", '2026-04-30', true],
  ['on 10 October 2026', "day = '2026-10-10'", '2026-10-10', true],
  ['on October 10th, 2026', "day = '2026-10-10'", '2026-10-10', true],
  ['from 3 to 9 March 2026', "day >= '2026-03-03' AND day < '2026-03-10'", '2026-10-10', true],
  ['am 10.10.2026', "day = '2026-10-10'", '2026-10-10', true],
  ['in 3/2026', "day LIKE '2026-03%'", '2026-10-10', true],
  ['in week 12', "strftime('%W', day) = '12'", '2026-10-10', true],
])('"%s" with %s, asked on %s, is reused: %s', async (question, condition, askedOn, isReused) => {
  await verify(question, `${COUNT} WHERE ${condition}`, { askedOn });
  expect(Boolean(await find(question))).toBe(isReused);
});

test('a query with dates is reused only in the zone that they were meant in, while the clock follows any zone', async () => {
  await verify('overdue', `${COUNT} WHERE day < CURRENT_DATE`);
  await verify('late', `${COUNT} WHERE day < date()`);
  await verify('from 2020', `${COUNT} WHERE day >= '2020-01-01'`, { timeZone: 'UTC' });
  await verify('all', COUNT, { timeZone: 'UTC' });
  const reused = () =>
    Promise.all(['overdue', 'late', 'from 2020', 'all'].map(async (one) => Boolean(await find(one))));
  await rig.database.admin.setTimeZone('asia/tokyo');
  expect(await reused()).toEqual([true, true, false, true]);
  await rig.database.admin.setTimeZone('utc');
  expect(await reused()).toEqual([true, true, true, true]);
});

test('nothing is reused that reads what the asker may not see', async () => {
  await verify('margin', 'SELECT sum(margin) FROM orders');
  expect(await find('margin')).toBeDefined();
  expect(await find('margin', { only: ['staff'] })).toBeUndefined();
  await rig.database.admin.hide('orders.margin');
  expect(await find('margin')).toBeUndefined();
});

test('examples that contradict each other are not reused, unless one is left out', async () => {
  await verify('size', COUNT);
  await verify('Size?', `${COUNT.toLowerCase()};`);
  expect(await find('size')).toBeDefined();
  await verify('size', 'SELECT sum(total) FROM orders');
  expect(await find('size')).toBeUndefined();
  expect(await find('size', { leaveOut: ({ sql }) => sql.includes('sum') })).toMatchObject({ sql: COUNT });
});
