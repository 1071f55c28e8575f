import { randomUUID } from 'node:crypto';
import { beforeEach, describe, expect, test } from 'vitest';
import { exampleId } from '../../src/store/examples/pairs.ts';
import { outcomeOf } from '../support/outcomes.js';
import { homes, openForTest } from './homes.js';

const pair = { question: 'how many orders', sql: 'SELECT count(*) FROM orders' };

describe.each(homes)('examples in $name', (home) => {
  let store;
  beforeEach(async () => {
    store = await openForTest(await home.create());
  });

  async function answered({ database = 'shop', status = 'answered', timeZone = 'UTC', outcome, ...more } = {}) {
    const { id } = await store.questions.save({
      key: randomUUID(),
      channelId: 'C1',
      userId: 'U1',
      text: pair.question,
      ...more,
    });
    const { lease } = await store.questions.claim(id, 60_000);
    await store.questions.saveDatabase(lease, database);
    await store.questions.savePlaceholder(lease, '1.1');
    await store.questions.saveTimeZone(lease, timeZone);
    await store.questions.saveOutcome(lease, outcomeOf(status, { sql: pair.sql, ...outcome }));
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
        askerId: 'U1',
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

  test('take their level from what backs them, and stop teaching at a thumbs-down', async () => {
    const id = await answered();
    await vote(id, 'admin', 'up');
    expect(await vote(id, 'ann', 'up')).toEqual({ up: 2, down: 0, example: 'verified' });
    expect(await vote(id, 'bob', 'down')).toEqual({ up: 2, down: 1, example: null });
    await vote(id, 'cy', 'up');
    expect(await levels()).toEqual([]);
    expect(await store.examples.verifiedFor('shop', pair.question)).toEqual([]);
    expect(await vote(id, 'admin', 'up')).toMatchObject({ example: 'verified' });
  });

  test("lose a person's backing when they turn down the same pair under another message", async () => {
    const [first, second] = [await answered(), await answered()];
    await vote(first, 'ann', 'up');
    await vote(second, 'ann', 'down');
    expect(await store.votes.tally(first)).toEqual({ up: 0, down: 0, example: null });
  });

  test('never cross from one database to another', async () => {
    await vote(await answered(), 'ann', 'up');
    expect(await levels('payroll')).toEqual([]);
    await vote(await answered({ database: 'payroll' }), 'admin', 'up');
    await vote(await answered(), 'bob', 'down');
    expect([await levels(), await levels('payroll')]).toEqual([[], ['verified']]);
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

  test('are settled by an import, unless they were retired', async () => {
    const id = await answered();
    await vote(id, 'ann', 'down');
    await store.examples.import('shop', [pair]);
    expect(await levels()).toEqual(['verified']);
    await store.review.retire((await store.review.all('shop'))[0]);
    await store.examples.import('shop', [pair, { ...pair, sql: pair.sql.toLowerCase() }]);
    await vote(await answered({ text: 'How many orders?' }), 'bob', 'up');
    expect(await levels()).toEqual([]);
    expect(await store.review.waiting(['shop'], 5)).toEqual({ items: [], total: 0 });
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
    expect(await levels()).toEqual(['verified']);
  });

  test('keep to their private channel, follow it when it moves or opens, and carry no comment out of it', async () => {
    const id = await answered();
    await vote(id, 'admin', 'up');
    const reusable = async (channel) => (await store.examples.verifiedFor('shop', pair.question, channel)).length;
    await store.bindings.move('C1', 'C3');
    expect([await reusable('C3'), await reusable('C2')]).toEqual([1, 0]);
    expect([...(await store.examples.confined('shop')).values()]).toEqual([['C3']]);
    await store.origins.setPublic('C3', true);
    expect(await reusable('C2')).toBe(1);

    const hushed = await answered({ channelId: 'C9' });
    for (const questionId of [id, hushed]) await vote(questionId, 'ann', 'down');
    await store.votes.explain({ questionId: hushed, userId: 'ann' }, { comment: 'secret' });
    expect((await store.review.all('shop'))[0].objections).toMatchObject([{ channelId: 'C9', comment: 'secret' }]);
  });

  test('are recalled once, with their tasks, and a form opened before disputes nothing after', async () => {
    const [id, twin] = [await answered(), await answered({ text: 'orders so far' })];
    await vote(twin, 'ann', 'up');
    await vote(id, 'ann', 'down');
    const right = outcomeOf('answered', { sql: 'SELECT 2' });
    const recall = () =>
      store.recalls.recall({ questionId: id, wrongSql: pair.sql, comment: '', adminId: 'admin', right });
    expect((await Promise.all([recall(), recall()])).sort()).toEqual([false, true]);
    expect(await store.votes.explain({ questionId: id, userId: 'ann' }, { comment: 'late' })).toBe(false);
    expect([await store.recalls.markRelated(id), await store.recalls.markRelated(id)]).toEqual([1, 0]);
    expect(await store.examples.list('shop')).toMatchObject([{ sql: 'SELECT 2', verifiedBy: 'admin' }]);

    const first = await store.outbox.next('update');
    await store.outbox.add([{ kind: 'refresh', questionId: id }]);
    await store.outbox.finish(first);
    expect(await store.outbox.next('update')).toMatchObject({ task: { questionId: id } });
  });

  test("do not come from a member's thumbs-up on an answer that a recall has marked", async () => {
    const [id, twin] = [await answered(), await answered({ text: 'orders so far' })];
    await store.recalls.recall({ questionId: id, wrongSql: pair.sql, comment: '', adminId: 'admin' });
    await store.recalls.markRelated(id);
    expect(await vote(twin, 'ann', 'up')).toMatchObject({ example: null });
    expect(await vote(twin, 'admin', 'up')).toMatchObject({ example: 'verified' });
  });

  test('put the follow-ups of a recall in doubt, but not an answer that has its correction', async () => {
    await store.examples.import('shop', [{ ...pair, question: 'How many orders?' }]);
    const [imported] = await store.examples.list('shop');
    const leaning = (example, sql) => ({ sql, used: { examples: [example], notes: [] } });
    const id = await answered();
    await answered({ outcome: leaning(imported.id, 'SELECT 2') });
    const followUp = await answered({ text: 'and today', outcome: leaning(exampleId('shop', pair), 'SELECT 3') });
    const right = outcomeOf('answered', { sql: 'SELECT 2' });
    await store.recalls.recall({ questionId: id, wrongSql: pair.sql, comment: '', adminId: 'admin', right });
    expect(await store.recalls.related(id)).toMatchObject([{ id: followUp }]);
    await store.recalls.markRelated(id);
    expect(await levels()).toEqual(['verified']);
  });

  test('are checked in slices, and reported in one task', async () => {
    await store.examples.import(
      'shop',
      ['a', 'b', 'c'].map((question) => ({ question, sql: 'SELECT 1' })),
    );
    const sizes = [];
    for (const _ of [1, 2]) {
      const slice = await store.checks.unchecked('shop', 'now', 2);
      sizes.push(slice.length);
      const found = slice.flat().map((example) => [example, { problem: 'gone', conflict: null }]);
      await store.checks.save('shop', { state: 'now', revision: await store.examples.revision('shop') }, found);
    }
    await Promise.all([store.checks.report('shop'), store.checks.report('shop')]);
    const due = await store.outbox.next('post');
    await store.outbox.finish(due);
    expect([sizes, due.task.news.aside, await store.outbox.next('post')]).toEqual([[2, 1], 3, undefined]);
    const leases = await Promise.all([1, 2, 3].map(() => store.leases.take(['upkeep'], 60_000)));
    expect(leases.filter(Boolean)).toHaveLength(1);
  });

  test('have a revision that changes when their list does, and only then', async () => {
    const id = await answered();
    const changes = async (step) => {
      const before = await store.examples.revision('shop');
      await step();
      return before !== (await store.examples.revision('shop'));
    };
    expect(await changes(() => vote(id, 'ann', 'up'))).toBe(true);
    expect(await changes(() => vote(id, 'bob', 'up'))).toBe(false);
    expect(await changes(() => vote(id, 'admin', 'up'))).toBe(true);
    expect(await changes(() => vote(id, 'ann', 'down'))).toBe(true);
    expect(await changes(() => vote(id, 'admin', 'down'))).toBe(true);
    expect(await changes(() => store.examples.import('payroll', [pair]))).toBe(false);
    expect(await changes(() => store.examples.import('shop', [pair]))).toBe(true);
    expect(await changes(() => store.examples.import('shop', [pair]))).toBe(false);
  });
});
