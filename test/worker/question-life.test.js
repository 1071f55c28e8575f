import { setTimeout as sleep } from 'node:timers/promises';
import { beforeEach, describe, expect, test } from 'vitest';
import { UserError } from '../../src/core/errors.ts';
import { DeliveryError } from '../../src/worker/delivery.ts';
import { answered, createRig, eventually, queueKinds } from './job-rig.js';

for (const kind of queueKinds) {
  describe.skipIf(kind.skip)(`on ${kind.name}, a question`, () => {
    let rig;
    let seen;
    beforeEach(async () => {
      rig = await createRig(await kind.create());
      seen = rig.seen;
    });

    const failingFirst = (name, ...errors) => ({
      async [name](...parameters) {
        if (errors.length > 0) throw errors.shift();
        return rig.delivery[name](...parameters);
      },
    });

    test('that arrives twice gets one placeholder and one answer, with no help from the sweep', async () => {
      rig.start({ sweepMs: 3_600_000 });
      const question = { key: 'C1:1.1', askedAt: new Date(0) };
      const [id, again] = await Promise.all([rig.ask(question), rig.ask(question)]);
      expect(await rig.until(id, 'delivered')).toMatchObject({ id: again, database: 'shop', outcome: answered });
      expect(seen.requests).toMatchObject([{ database: 'shop', question: 'how many', askedAt: new Date(0) }]);
      expect(seen.deliveries).toEqual([{ placeholderTs: '1.0', outcome: answered }]);
    });

    test('saved while no worker ran is answered when one starts', async () => {
      const id = await rig.ask();
      rig.start();
      await rig.until(id, 'delivered');
      expect(seen.deliveries).toHaveLength(1);
    });

    test.each(['admit', 'postPlaceholder'])('that %s turns away reaches no model', async (step) => {
      rig.start({ delivery: { [step]: async () => null } });
      await rig.until(await rig.ask(), 'cancelled');
      expect(seen).toMatchObject({ placeholders: [], requests: [], deliveries: [] });
    });

    test.each(['admit', 'postPlaceholder', 'deliver'])('is answered once though %s fails many times', async (step) => {
      rig.start({ delivery: failingFirst(step, ...Array(7).fill(new Error('socket hang up'))) });
      expect(await rig.until(await rig.ask(), 'delivered')).toMatchObject({ retries: 7 });
      expect(seen.requests).toHaveLength(1);
      expect(seen.deliveries).toEqual([{ placeholderTs: '1.0', outcome: answered }]);
    });

    test('waits as long as Slack asks, without holding up the next', async () => {
      const delivery = failingFirst('deliver', new DeliveryError('ratelimited', { retryAfterMs: 3_600_000 }));
      rig.start({ concurrency: 1, delivery });
      const id = await rig.ask();
      await rig.until(await rig.ask(), 'delivered');
      expect(await rig.store.questions.find(id)).toMatchObject({ state: 'answered', retries: 1 });
      expect(seen.logs.map((line) => JSON.parse(line).retryInMs)).toContain(3_600_000);
    });

    test('that Slack is slow to take lets the next be answered, but not a pile of them', async () => {
      const slack = Promise.withResolvers();
      const deliver = (...parameters) => slack.promise.then(() => rig.delivery.deliver(...parameters));
      rig.start({ concurrency: 1, delivery: { deliver } });
      const ids = [await rig.ask(), await rig.ask(), await rig.ask()];
      await rig.until(ids[1], 'answered');
      await sleep(100);
      expect(await rig.store.questions.find(ids[2])).toMatchObject({ state: 'queued' });
      slack.resolve();
      for (const id of ids) await rig.until(id, 'delivered');
      expect(seen.deliveries).toHaveLength(3);
    });

    test('is given up after a permanent delivery error', async () => {
      rig.start({ delivery: failingFirst('deliver', new DeliveryError('is_archived', { permanent: true })) });
      const id = await rig.ask({ responseUrl: 'http://127.0.0.1/respond' });
      expect(await rig.until(id, 'undeliverable')).toMatchObject({ responseUrl: null });
      expect(seen.logs.join()).toContain('is_archived');
    });

    test('whose answering throws ends in one plain failure that quotes no data, nor does the log', async () => {
      rig.start({
        answer: () => Promise.reject(Object.assign(new RangeError('bad cell MARKER'), { rows: ['MARKER'] })),
      });
      await rig.until(await rig.ask(), 'delivered');
      expect(seen.requests).toHaveLength(1);
      expect(seen.deliveries).toMatchObject([
        { outcome: { status: 'failed', message: expect.stringContaining('Ask again') } },
      ]);
      expect(seen.logs.join()).toContain('RangeError');
      expect(JSON.stringify(seen)).not.toContain('MARKER');
    });

    test('whose answering meets a mistake that a person can put right ends in those words', async () => {
      const message = 'No database is registered as shop.';
      rig.start({
        answer() {
          throw new UserError(message);
        },
      });
      await rig.until(await rig.ask(), 'delivered');
      expect(seen.deliveries).toMatchObject([{ outcome: { status: 'failed', message } }]);
    });

    test('that is running when the worker stops is finished first, and the next is left queued', async () => {
      const answer = Promise.withResolvers();
      const jobs = rig.start({ concurrency: 1, answer: () => answer.promise });
      const [first, second] = [await rig.ask(), await rig.ask()];
      await eventually(() => expect(seen.requests).toHaveLength(1));
      const stopped = jobs.stop({ graceMs: 3_600_000 });
      answer.resolve(answered);
      await stopped;
      expect((await rig.store.questions.find(first)).state).toBe('delivered');
      expect((await rig.store.questions.find(second)).state).toBe('queued');
    });

    test('that outlasts the grace period is aborted and handed back at no cost', async () => {
      const answer = ({ signal }) =>
        new Promise((resolve) => signal.addEventListener('abort', () => resolve({ status: 'failed' })));
      const jobs = rig.start({ answer });
      const id = await rig.ask();
      await eventually(() => expect(seen.requests).toHaveLength(1));
      await jobs.stop({ graceMs: 0 });
      expect(seen.requests[0].signal.aborted).toBe(true);
      expect(await rig.store.questions.find(id)).toMatchObject({ state: 'queued', attempts: 0, outcome: null });
      expect(await rig.store.questions.listDue(10)).toMatchObject([{ id }]);
    });
  });
}
