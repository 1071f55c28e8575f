import { describe, expect, test } from 'vitest';
import { nextRun, resultDigest } from '../../src/app/schedules.ts';
import { answered, createRig, eventually, queueForTest, queueKinds } from './job-rig.js';

test.each([
  [
    'a time that the clocks skip',
    { every: 'day', time: '02:30' },
    '2026-03-07T12:00Z',
    ['2026-03-08T07:30', '2026-03-09T06:30'],
  ],
  [
    'a time that they pass twice',
    { every: 'day', time: '01:30' },
    '2026-10-31T12:00Z',
    ['2026-11-01T05:30', '2026-11-02T06:30'],
  ],
  [
    'the 31st',
    { every: 'month', day: 31, time: '09:00' },
    '2028-01-31T14:00Z',
    ['2028-02-29T14:00', '2028-03-31T13:00', '2028-04-30T13:00'],
  ],
  ['weekdays', { every: 'weekday', time: '23:00' }, '2026-06-05T12:00Z', ['2026-06-06T03:00', '2026-06-09T03:00']],
  ['Sundays', { every: 'week', day: 7, time: '00:00' }, '2026-12-25T12:00Z', ['2026-12-27T05:00', '2027-01-03T05:00']],
])('in New York, a schedule for %s runs once each time', (_, recurrence, from, expected) => {
  let time = Date.parse(from);
  const runs = expected.map(() => {
    time = nextRun({ ...recurrence, timeZone: 'America/New_York' }, time);
    return new Date(time).toISOString().slice(0, 16);
  });
  expect(runs).toEqual(expected);
});

test('a new order is a change only where one was asked for, and a cut result is never known to be the same', () => {
  const digest = (sql, texts, truncated) =>
    resultDigest({ sql, result: { rows: texts.map((text) => [{ text }]), truncated } });
  expect(digest('SELECT a FROM t', ['1', '2'])).toBe(digest('SELECT a FROM t', ['2', '1']));
  expect(digest('SELECT a FROM t ORDER BY b', ['1', '2'])).not.toBe(digest('SELECT a FROM t ORDER BY b', ['2', '1']));
  expect(digest('SELECT a FROM t', ['1'], true)).toBeNull();
});

const MONTH_MS = 30 * 24 * 3_600_000;
const repeats = { sql: 'SELECT 5', warnings: [], askedOn: '2026-01-01', basisId: null };
const overdue = (id) => ({
  id,
  userId: 'U1',
  channelId: 'C1',
  database: 'shop',
  only: null,
  question: id,
  repeats,
  recurrence: { every: 'month', day: 1, time: '09:00', timeZone: 'UTC' },
  postsWhen: 'always',
  lastDigest: null,
  nextAt: Date.now() - 12 * MONTH_MS,
});

for (const kind of queueKinds) {
  describe.skipIf(kind.skip)(`on ${kind.name}`, () => {
    test('after a long stop each schedule runs once, for today, across workers and a restart', async () => {
      const redisUrl = await kind.create();
      const rig = await createRig(redisUrl);
      const { store, seen } = rig;
      const ids = ['a', 'b', 'c'];
      const started = Date.now();
      for (const id of ids) await store.schedules.add(overdue(id));
      await store.schedules.add({
        ...overdue('lost'),
        recurrence: { every: 'day', time: '09:00', timeZone: 'Mars/Olympus' },
      });
      const first = rig.start({ answer: () => new Promise(() => {}) });
      await eventually(() => expect(seen.requests).toHaveLength(3));
      await first.stop({ graceMs: 0 });
      expect(seen.placeholders).toEqual([]);

      for (let workers = 0; workers < 3; workers++) rig.start({ queue: await queueForTest(redisUrl) });
      await eventually(() => expect(seen.deliveries).toHaveLength(3));
      await Promise.all(seen.placeholders.map((id) => rig.until(id, 'delivered')));
      expect(await store.schedules.listDue(10)).toEqual([]);
      expect(await store.questions.listDue(10)).toEqual([]);
      expect(
        seen.requests
          .slice(3)
          .map(({ question }) => question)
          .sort(),
      ).toEqual(ids);
      expect(seen.requests[3]).toMatchObject({ repeats });
      expect(seen.requests[3].askedAt.getTime()).toBeGreaterThanOrEqual(started);
      expect(seen.deliveries[0].outcome).toEqual(answered);
    });
  });
}
