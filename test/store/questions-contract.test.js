import { beforeEach, describe, expect, test } from 'vitest';
import { outcomeOf, resultOf } from '../support/outcomes.js';
import { homes, openForTest } from './homes.js';

const HOUR_MS = 3_600_000;
const asked = {
  key: 'C1:1700000000.000100',
  channelId: 'C1',
  threadTs: '1700000000.000100',
  userId: 'U1',
  text: '北京有多少客户？',
  responseUrl: 'http://127.0.0.1/respond',
  askedAt: new Date('2026-03-01T12:00:00.123Z'),
};
const outcome = outcomeOf('answered', { sql: 'SELECT 1', result: resultOf(['9007199254740993', null], 'number') });

describe.each(homes)('a question in $name', (home) => {
  let questions;
  let elsewhere;
  let id;
  beforeEach(async () => {
    const options = await home.create();
    ({ questions } = await openForTest(options));
    ({ questions: elsewhere } = await openForTest(options));
    ({ id } = await questions.save(asked));
  });

  test('is there for another connection as soon as it is saved', async () => {
    expect(await elsewhere.find(id)).toMatchObject({ ...asked, state: 'queued', database: null, outcome: null });
    expect(await elsewhere.listDue(10)).toEqual([{ id, dueAt: expect.any(Number) }]);
  });

  test('is saved once under its key', async () => {
    expect(await elsewhere.save({ ...asked, text: 'edited' })).toEqual({ id, duplicate: true });
    expect((await questions.find(id)).text).toBe(asked.text);
    const both = await Promise.all([questions, elsewhere].map((each) => each.save({ ...asked, key: 'other' })));
    expect(both.map(({ duplicate }) => duplicate).sort()).toEqual([false, true]);
  });

  test('goes to one of the workers that claim it at once', async () => {
    const claims = await Promise.all([questions, elsewhere, questions].map((each) => each.claim(id, HOUR_MS)));
    expect(claims.filter(Boolean)).toMatchObject([{ question: { state: 'running', attempts: 1 } }]);
    expect(await questions.listDue(10)).toEqual([]);
  });

  test('stays with a worker that renews its lease', async () => {
    const { lease } = await questions.claim(id, 0);
    expect(await questions.renew(lease, HOUR_MS)).toBe(true);
    expect(await elsewhere.claim(id, HOUR_MS)).toBeUndefined();
  });

  test('takes no write from a worker whose lease was taken over', async () => {
    const { lease } = await questions.claim(id, 0);
    const { question } = await elsewhere.claim(id, HOUR_MS);
    expect(question.attempts).toBe(2);
    const writes = await Promise.all([
      questions.renew(lease, 0),
      questions.saveDatabase(lease, 'shop'),
      questions.savePlaceholder(lease, '1.1'),
      questions.saveOutcome(lease, outcome),
      questions.release(lease),
      questions.finish(lease, 'cancelled'),
    ]);
    expect(writes).not.toContain(true);
    expect(await questions.find(id)).toEqual(question);
  });

  test('keeps its first outcome, and what else was saved, for the next worker', async () => {
    const { lease } = await questions.claim(id, HOUR_MS);
    await questions.saveDatabase(lease, 'shop');
    await questions.savePlaceholder(lease, '1.10');
    expect(await questions.saveOutcome(lease, outcome)).toBe(true);
    expect(await questions.saveOutcome(lease, outcomeOf('failed'))).toBe(false);
    await questions.release(lease);
    const { question } = await elsewhere.claim(id, HOUR_MS);
    expect(question).toMatchObject({
      state: 'answered',
      database: 'shop',
      placeholderTs: '1.10',
      outcome,
      attempts: 1,
      retries: 0,
    });
  });

  test('cannot be claimed during its backoff', async () => {
    const { lease } = await questions.claim(id, HOUR_MS);
    await questions.release(lease, { retryInMs: HOUR_MS });
    expect(await questions.renew(lease, 0)).toBe(false);
    expect(await questions.claim(id, HOUR_MS)).toBeUndefined();
    expect(await questions.find(id)).toMatchObject({ state: 'queued', attempts: 0, retries: 1 });
  });

  const confirm = outcomeOf('confirm', { sql: 'SELECT 1', calls: 300 });
  const offer = { awaits: 'confirm', calls: 300 };

  test('waits for its asker without coming due, and takes one decision on the count that was shown', async () => {
    const { lease } = await questions.claim(id, 0);
    await questions.saveOutcome(lease, confirm);
    await questions.awaitAsker(lease);
    expect(await elsewhere.find(id)).toMatchObject({ state: 'waiting', responseUrl: null });
    expect(await elsewhere.listDue(10)).toEqual([]);
    expect(await elsewhere.claim(id, HOUR_MS)).toBeUndefined();
    expect(await elsewhere.decide(id, { ...offer, calls: 299 })).toBeUndefined();
    const decided = await Promise.all([questions, elsewhere].map((each) => each.decide(id, offer)));
    expect(decided.filter(Boolean)).toEqual(await questions.listDue(10));
    expect((await elsewhere.claim(id, HOUR_MS)).question).toMatchObject({
      decided: confirm,
      outcome: null,
      attempts: 1,
    });
  });

  test.each([undefined, outcomeOf('declined')])(
    'keeps a decision (%j) made before its worker let go',
    async (outcome) => {
      const { lease } = await questions.claim(id, HOUR_MS);
      await questions.saveOutcome(lease, confirm);
      await elsewhere.decide(id, offer, { outcome });
      expect(await elsewhere.claim(id, HOUR_MS)).toBeUndefined();
      await questions.awaitAsker(lease);
      expect((await elsewhere.claim(id, HOUR_MS)).question.outcome).toEqual(outcome ?? null);
    },
  );

  test('shares its turns to show progress with the questions of other workers', async () => {
    const { lease } = await questions.claim(id, HOUR_MS);
    const other = await elsewhere.claim((await elsewhere.save({ ...asked, key: 'other' })).id, HOUR_MS);
    expect(await questions.claimProgressUpdate(lease, HOUR_MS)).toBe(true);
    expect(await elsewhere.claimProgressUpdate(other.lease, HOUR_MS)).toBe(false);
    expect(await elsewhere.claimProgressUpdate(other.lease, 0)).toBe(true);
  });

  test('lets one process say that it is queued, and one notify its asker', async () => {
    expect(await questions.takeLongQueued(HOUR_MS, 10)).toEqual([]);
    const taken = await Promise.all([questions, elsewhere].map((each) => each.takeLongQueued(0, 10)));
    expect(taken.flat()).toMatchObject([{ id, waitingSince: asked.askedAt.getTime() }]);
    const ended = await Promise.all([questions, elsewhere].map((each) => each.endWait(taken.flat()[0])));
    expect(ended.sort()).toEqual([false, true]);
  });

  test('once finished, is never due again and has no response URL', async () => {
    const { lease } = await questions.claim(id, 0);
    await questions.finish(lease, 'delivered');
    expect(await questions.renew(lease, 0)).toBe(false);
    expect(await questions.listDue(10)).toEqual([]);
    expect(await questions.claim(id, HOUR_MS)).toBeUndefined();
    expect(await questions.find(id)).toMatchObject({ state: 'delivered', responseUrl: null });
  });
});
