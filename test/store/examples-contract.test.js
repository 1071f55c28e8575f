import { randomUUID } from 'node:crypto';
import { beforeEach, describe, expect, test } from 'vitest';
import { homes, openForTest } from './homes.js';

const pair = { question: 'how many orders', sql: 'SELECT count(*) FROM orders' };

describe.each(homes)('examples in $name', (home) => {
  let store;
  beforeEach(async () => {
    store = await openForTest(await home.create());
  });

  async function answered({ database = 'shop', status = 'answered', timeZone = 'UTC', ...more } = {}) {
    const { id } = await store.questions.save({
      key: randomUUID(),
      channelId: 'C1',
      userId: 'U1',
      text: pair.question,
      ...more,
    });
    const { lease } = await store.questions.claim(id, 60_000);
    await store.questions.saveDatabase(lease, database);
    await store.questions.saveTimeZone(lease, timeZone);
    await store.questions.saveOutcome(lease, { status, sql: pair.sql });
    await store.questions.finish(lease, 'delivered');
    return id;
  }
  const vote = (questionId, userId, direction) =>
    store.votes.cast({ questionId, userId, direction, isAdmin: userId.startsWith('admin') });
  const levels = async (database = 'shop') => (await store.examples.list(database)).map(({ level }) => level);

  test('come from a thumbs-up, not from an answer, dated in the time zone of its prompt', async () => {
    const id = await answered({ askedAt: new Date('2026-03-01T02:00:00Z'), timeZone: 'America/New_York' });
    expect(await levels()).toEqual([]);
    expect(await vote(id, 'ann', 'up')).toEqual({ up: 1, down: 0, example: 'confirmed' });
    expect(await store.examples.list('shop')).toEqual([
      {
        id: expect.any(String),
        ...pair,
        level: 'confirmed',
        verifiedBy: null,
        askedOn: '2026-02-28',
        timeZone: 'America/New_York',
      },
    ]);
  });

  test('are one however many clicks, voters and answers', async () => {
    const [first, second] = [await answered(), await answered()];
    await Promise.all([
      vote(first, 'ann', 'up'),
      vote(first, 'ann', 'up'),
      vote(first, 'bob', 'up'),
      vote(second, 'cy', 'up'),
    ]);
    expect(await levels()).toEqual(['confirmed']);
    expect(await store.votes.tally(first)).toEqual({ up: 2, down: 0, example: 'confirmed' });
  });

  test('take their level from what backs them, and go with the last thumbs-up', async () => {
    const id = await answered();
    await vote(id, 'admin', 'up');
    expect(await vote(id, 'ann', 'up')).toEqual({ up: 2, down: 0, example: 'verified' });
    expect(await vote(id, 'admin', 'down')).toEqual({ up: 1, down: 1, example: 'confirmed' });
    expect(await vote(id, 'ann', 'down')).toEqual({ up: 0, down: 2, example: null });
    expect(await levels()).toEqual([]);
  });

  test("lose a person's backing when they turn down the same pair under another message", async () => {
    const [first, second] = [await answered(), await answered()];
    await vote(first, 'ann', 'up');
    await vote(second, 'bob', 'down');
    expect(await levels()).toEqual(['confirmed']);
    await vote(second, 'ann', 'down');
    expect(await levels()).toEqual([]);
  });

  test('never cross from one database to another', async () => {
    await vote(await answered(), 'ann', 'up');
    expect(await levels('payroll')).toEqual([]);
    await vote(await answered({ database: 'payroll' }), 'admin', 'up');
    await vote(await answered({ database: 'payroll' }), 'ann', 'down');
    expect([await levels(), await levels('payroll')]).toEqual([['confirmed'], ['verified']]);
  });

  test('do not come from a query that was refused', async () => {
    expect(await vote(await answered({ status: 'refused' }), 'admin', 'up')).toEqual({ up: 1, down: 0, example: null });
    expect(await levels()).toEqual([]);
  });

  test('take no vote on a question that is unknown or still open', async () => {
    const { id } = await store.questions.save({ key: 'open', channelId: 'C1', userId: 'U1', text: 'why' });
    expect(await vote(id, 'ann', 'up')).toBeUndefined();
    expect(await vote('unknown', 'ann', 'up')).toBeUndefined();
    expect(await store.votes.tally(id)).toEqual({ up: 0, down: 0, example: null });
  });

  test('are imported once each, verified, in the order given', async () => {
    const pairs = ['c', 'a', 'd', 'b'].map((question) => ({
      question,
      sql: 'SELECT 1',
      askedOn: '2026-01-02',
      timeZone: 'UTC',
    }));
    expect(await store.examples.import('shop', [...pairs, { question: ' a ', sql: 'SELECT 1\n' }])).toEqual({
      added: 4,
    });
    expect(await store.examples.import('shop', pairs.toReversed())).toEqual({ added: 0 });
    expect(await store.examples.list('shop')).toMatchObject(pairs.map((each) => ({ ...each, level: 'verified' })));
  });

  test('are imported in greater numbers than one statement can bind', async () => {
    const pairs = Array.from({ length: 4001 }, (_, n) => ({ question: `question ${n}`, sql: 'SELECT 1' }));
    expect(await store.examples.import('shop', pairs)).toEqual({ added: 4001 });
  });

  test('are imported all or none', async () => {
    await expect(store.examples.import('shop', [pair, { question: 'no SQL' }])).rejects.toThrow();
    expect(await levels()).toEqual([]);
  });

  test('outlast a withdrawn thumbs-up once imported', async () => {
    const id = await answered();
    await vote(id, 'ann', 'up');
    await store.examples.import('shop', [pair]);
    expect(await vote(id, 'ann', 'down')).toEqual({ up: 0, down: 1, example: 'verified' });
  });

  test('name the admin who verified them', async () => {
    const id = await answered();
    for (const user of ['ann', 'admin']) await vote(id, user, 'up');
    expect(await store.examples.verifiedFor('shop', 'How many  orders?')).toMatchObject([{ verifiedBy: 'admin' }]);
    await store.examples.import('shop', [pair]);
    expect(await store.examples.verifiedFor('shop', pair.question)).toMatchObject([{ verifiedBy: null }]);
  });

  test("stop being verified at an admin's thumbs-down, however they were spelt and whoever verified them", async () => {
    const other = { ...pair, sql: 'SELECT count(id) FROM orders' };
    await store.examples.import('shop', [
      { question: 'HOW many orders', sql: 'select count( * )\nfrom orders;' },
      other,
    ]);
    const [first, reused] = [await answered(), await answered({ text: 'How many orders?' })];
    await vote(first, 'admin2', 'up');
    await vote(reused, 'admin', 'down');
    expect(await store.examples.verifiedFor('shop', pair.question)).toMatchObject([other]);
    expect(await levels()).toEqual(['verified', 'confirmed']);
  });

  test('have a revision that changes when their list does, and only then', async () => {
    const id = await answered();
    const changes = async (step) => {
      const before = await store.examples.revision('shop');
      await step();
      return before !== (await store.examples.revision('shop'));
    };
    expect(await changes(() => vote(id, 'ann', 'down'))).toBe(false);
    expect(await changes(() => vote(id, 'ann', 'up'))).toBe(true);
    expect(await changes(() => vote(id, 'admin', 'up'))).toBe(true);
    expect(await changes(() => vote(id, 'ann', 'down'))).toBe(false);
    expect(await changes(() => vote(id, 'admin', 'down'))).toBe(true);
    expect(await changes(() => store.examples.import('payroll', [pair]))).toBe(false);
    expect(await changes(() => store.examples.import('shop', [pair]))).toBe(true);
    expect(await changes(() => store.examples.import('shop', [pair]))).toBe(false);
  });
});
