import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { AS_OPERATOR } from '../../src/app/access.ts';
import { usageReport, useWords } from '../../src/app/admin/usage.ts';
import { openStore } from '../../src/store/store.ts';
import { utcDay } from '../../src/store/usage.ts';
import { outcomeOf, resultOf } from '../support/outcomes.js';
import { writeFirstVersion } from './first-version.js';
import { homes, openForTest, temporaryFolder } from './homes.js';

const ALL_DAYS = 100_000;
const tomorrow = () => new Date(Date.now() + 86_400_000);
const answered = outcomeOf('answered', { sql: 'SELECT 1', result: resultOf(['1']) });

async function ask({ questions }, { outcome, state = 'delivered', bindingId, ...more }) {
  const { id } = await questions.save({ key: crypto.randomUUID(), channelId: 'C1', userId: 'U1', text: 'q', ...more });
  const { lease } = await questions.claim(id, 60_000);
  await questions.saveDatabase(lease, 'shop', null, bindingId);
  await questions.savePlaceholder(lease, id);
  if (outcome) await questions.saveOutcome(lease, outcome);
  if (state) await questions.finish(lease, state);
  return id;
}

describe.each(homes)('in $name', (home) => {
  test('use goes to the binding, follows it to a new id, and has a spend only where there is a price', async () => {
    const store = await openForTest(await home.create());
    await ask(store, { outcome: answered, bindingId: 'C1' });
    await ask(store, { outcome: outcomeOf('failed', { cause: 'query-timeout' }), channelId: 'D1', bindingId: 'C1' });
    await ask(store, { state: 'cancelled', channelId: 'D2' });
    await ask(store, { outcome: answered, askedAt: new Date(1) });
    await ask(store, { state: null });
    const day = utcDay(new Date());
    for (const [channelId, model] of [
      ['C1', 'a'],
      ['C2', 'a'],
      ['C1', 'b'],
    ]) {
      await store.spending.add({ day, channelId, model }, { promptTokens: 2e9, completionTokens: 1e6 });
    }
    await store.bindings.move('C1', 'C2');

    const report = await usageReport({ store }, AS_OPERATOR, new Map([['a', { prompt: 0.001, completion: 3 }]]), 2);
    expect(report).toMatchObject({
      channels: [
        { channelId: 'C2', questions: 2, answered: 1, promptTokens: 6e9, spend: 10, unpricedTokens: 2.001e9 },
        { channelId: null, questions: 1 },
      ],
      failures: [
        { cause: 'query-timeout', count: 1 },
        { cause: 'cancelled', count: 1 },
      ],
      unpricedModels: ['b'],
    });
    expect(useWords(report.total).spend).toBe('$10.00, and some with no price');
    expect(await store.counts.backlog()).toEqual({ unfinished: 1, waitMs: 0 });
  });

  test('each of the calls that are booked at once sees those before it, on any model', async () => {
    const { spending } = await openForTest(await home.create());
    const add = (model) => spending.add({ day: 'd', channelId: 'C1', model }, { promptTokens: 9, completionTokens: 1 });
    await add('other');
    expect((await Promise.all(['m', 'm', 'm'].map(add))).sort()).toEqual([20, 30, 40]);
  });

  test("a recall does not improve the votes, and every change is in its database's trail", async () => {
    const store = await openForTest(await home.create());
    const questionId = await ask(store, { outcome: answered });
    await store.votes.cast({ questionId, userId: 'U2', direction: 'down', isAdmin: false });
    await store.recalls.recall({ questionId, wrongSql: answered.sql, comment: '', adminId: null });
    expect((await usageReport({ store }, AS_OPERATOR, new Map(), 2)).total).toMatchObject({ up: 0, down: 1 });
    await store.bindings.bind('C1', 'shop');
    await store.bindings.unbind('C1');
    const trail = await Array.fromAsync(store.audit.read({ since: new Date(0), database: 'shop' }));
    expect(trail.map(({ who, action }) => `${action} ${who}`).sort()).toEqual([
      'ask U1',
      'bind askrows',
      'recall askrows',
      'unbind askrows',
      'vote U2',
    ]);
  });

  test('expiry erases every old result and cache entry, but no result that is yet to be delivered', async () => {
    const store = await openForTest(await home.create());
    const [done, pending] = [
      await ask(store, { outcome: answered }),
      await ask(store, { outcome: answered, state: null }),
    ];
    const keys = Array.from({ length: 700 }, (_, n) => String(n));
    await store.cache.set('shop', 'blend', new Map(keys.map((key) => [key, 1])));
    expect(await store.expiry.eraseSome(new Date(0))).toBe(false);
    expect((await store.questions.find(done)).outcome).toEqual(answered);

    while (await store.expiry.eraseSome(tomorrow()));
    expect((await store.questions.find(done)).outcome).toMatchObject({ result: { rows: [] }, isExpired: true });
    expect((await store.questions.find(pending)).outcome).toEqual(answered);
    expect(await store.cache.get('shop', 'blend', keys, z.unknown())).toEqual(new Map());
  });

  test('the trail is read whole, in order, past a page', async () => {
    const store = await openForTest(await home.create());
    const rules = Array.from({ length: 210 }, (_, n) => ({ table: `t${n}`, column: null, visible: false }));
    await ask(store, { askedAt: new Date(5) });
    await store.visibility.set('shop', rules);
    const entries = await Array.fromAsync(store.audit.read({ since: new Date(5), database: 'shop' }));
    expect(entries[0]).toMatchObject({ at: new Date(5), who: 'U1', action: 'ask' });
    expect(
      entries
        .slice(1)
        .map(({ detail }) => detail)
        .sort(),
    ).toEqual(rules.map(({ table }) => table).sort());
  });

  test("an older store's answers and tokens are counted, and its results age from the upgrade", async () => {
    const options = await home.create();
    const outcome = { ...answered, usage: { modelCalls: 1, promptTokens: 600, completionTokens: 40 } };
    await writeFirstVersion(options, { outcome: JSON.stringify(outcome) });
    const beforeUpgrade = new Date(Date.now() - 1);
    const store = await openForTest(options);
    const { channels } = await usageReport({ store }, AS_OPERATOR, new Map(), ALL_DAYS);
    expect(channels).toMatchObject([{ channelId: 'C1', answered: 1, up: 1, promptTokens: 600, completionTokens: 40 }]);
    await store.expiry.eraseSome(beforeUpgrade);
    expect((await store.questions.find('q')).outcome).toEqual(outcome);
    await store.expiry.eraseSome(tomorrow());
    expect((await store.questions.find('q')).outcome.isExpired).toBe(true);
    expect(await store.examples.list('shop')).toHaveLength(1);
  });
});

test("expired rows, and the values that warnings quoted, cannot be read from the embedded store's file", async () => {
  const dataDir = temporaryFolder();
  const store = await openStore({ dataDir });
  const warnings = [
    {
      kind: 'check',
      check: 'filter',
      text: 'Quillon is left out.',
      reading: { label: 'Add Quillon', sql: "'Quillon'" },
    },
    { kind: 'disagreed', figure: 'Quillon' },
  ];
  await ask(store, { outcome: { ...answered, result: resultOf(Array(2000).fill('Quillon')), warnings } });
  await store.expiry.eraseSome(tomorrow());
  await store.close();
  expect(readFileSync(join(dataDir, 'store.sqlite')).includes('Quillon')).toBe(false);
});
