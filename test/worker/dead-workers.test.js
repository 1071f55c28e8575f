import { fork } from 'node:child_process';
import { once } from 'node:events';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { answered, createRig, eventually, queueKinds } from './job-rig.js';

for (const kind of queueKinds) {
  describe.skipIf(kind.skip)(`on ${kind.name}`, () => {
    let redisUrl;
    let rig;
    let id;
    beforeEach(async () => {
      redisUrl = await kind.create();
      rig = await createRig(redisUrl);
      id = await rig.ask();
    });

    async function killWorkerDuring(step) {
      const worker = fork(new URL('doomed-worker.js', import.meta.url), [step, rig.dataDir, redisUrl ?? ''], {
        execArgv: [],
      });
      onTestFinished(() => worker.kill('SIGKILL'));
      expect(await once(worker, 'exit')).toEqual([null, 'SIGKILL']);
    }

    async function abandonClaims(count) {
      for (let n = 0; n < count; n++) await rig.store.questions.claim(id, 0);
    }

    test('the next worker fills the placeholder of one killed while answering', async () => {
      await killWorkerDuring('answer');
      rig.start();
      await rig.until(id, 'delivered');
      expect(rig.seen).toMatchObject({
        placeholders: [],
        deliveries: [{ placeholderTs: 'first.0', outcome: answered }],
      });
    });

    test('the next worker delivers the saved outcome of one killed while delivering', async () => {
      await killWorkerDuring('deliver');
      rig.start();
      await rig.until(id, 'delivered');
      expect(rig.seen).toMatchObject({ requests: [], deliveries: [{ outcome: { message: 'From the first worker' } }] });
    });

    test('a channel unbound since the crash gets no data, and no placeholder left hanging', async () => {
      await killWorkerDuring('answer');
      rig.start({ delivery: { admit: async () => null } });
      await rig.until(id, 'delivered');
      expect(rig.seen).toMatchObject({
        requests: [],
        deliveries: [{ placeholderTs: 'first.0', outcome: { status: 'declined' } }],
      });
    });

    test.each([
      [2, 'answered'],
      [3, 'failed'],
    ])('a question that has outlived %i workers is %s', async (deaths, status) => {
      await abandonClaims(deaths);
      rig.start();
      await rig.until(id, 'delivered');
      expect(rig.seen.deliveries).toMatchObject([{ outcome: { status } }]);
      expect(rig.seen.requests).toHaveLength(status === 'answered' ? 1 : 0);
    });

    test('a question whose very delivery kills workers is dropped', async () => {
      await abandonClaims(6);
      rig.start();
      await rig.until(id, 'undeliverable');
      expect(rig.seen.placeholders).toEqual([]);
    });

    test('its placeholder, if it has one, first becomes a plain failure', async () => {
      const { lease } = await rig.store.questions.claim(id, 0);
      await rig.store.questions.savePlaceholder(lease, '1.0');
      await rig.store.questions.saveOutcome(lease, answered);
      await abandonClaims(5);
      rig.start();
      await rig.until(id, 'undeliverable');
      expect(rig.seen.deliveries).toMatchObject([{ placeholderTs: '1.0', outcome: { cause: 'workers-died' } }]);
    });

    test('a worker that is late renewing does not start its own question over', async () => {
      const answer = Promise.withResolvers();
      const { questions } = rig.store;
      const store = {
        ...rig.store,
        questions: { ...questions, claim: (each, ms) => questions.claim(each, each === id ? 0 : ms) },
      };
      rig.start({ store, answer: ({ question }) => (question === 'quick' ? answered : answer.promise) });
      await eventually(() => expect(rig.seen.requests).toHaveLength(1));
      // Saved without being queued, so its answer shows that a sweep has passed over the lapsed lease.
      const quick = await questions.save({ key: 'quick', channelId: 'C1', userId: 'U1', text: 'quick' });
      await rig.until(quick.id, 'delivered');
      answer.resolve(answered);
      expect(await rig.until(id, 'delivered')).toMatchObject({ attempts: 1, outcome: answered });
    });

    test('a worker renews its lease, and stops work once it finds the lease taken over', async () => {
      const answer = Promise.withResolvers();
      const { questions } = rig.store;
      const renewals = [];
      let stalled = false;
      // As if the worker had been frozen past its lease: a rival gets in just before the next renewal.
      async function renew(lease) {
        if (stalled && (await questions.renew(lease, 0))) await questions.claim(id, 3_600_000);
        renewals.push(await questions.renew(lease, 3_600_000));
        return renewals.at(-1);
      }
      const store = { ...rig.store, questions: { ...questions, renew } };
      const jobs = rig.start({ store, leaseMs: 30, sweepMs: 3_600_000, answer: () => answer.promise });
      await eventually(() => expect([rig.seen.requests.length, ...renewals.slice(0, 2)]).toEqual([1, true, true]));
      stalled = true;
      await eventually(() => expect(rig.seen.requests[0].signal.aborted).toBe(true));
      answer.resolve(answered);
      await jobs.stop();
      expect(rig.seen.deliveries).toEqual([]);
      expect(await questions.find(id)).toMatchObject({ state: 'running', outcome: null });
    });
  });
}
