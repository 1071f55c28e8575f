import { beforeEach, describe, expect, test } from 'vitest';
import { eventually, queueForTest, queueKinds } from './job-rig.js';

const job = (id, dueAt = 1) => ({ id, dueAt });

for (const kind of queueKinds) {
  describe.skipIf(kind.skip)(kind.name, () => {
    let queue;
    let started;
    let gate;
    const hold = async (id) => {
      started.push(id);
      await gate.promise;
    };
    beforeEach(async () => {
      queue = await queueForTest(await kind.create());
      started = [];
      gate = Promise.withResolvers();
    });

    test('runs jobs in order, as many at once as allowed and no more', async () => {
      let running = 0;
      let most = 0;
      queue.consume(
        async (id) => {
          most = Math.max(most, ++running);
          await hold(id);
          running--;
        },
        { concurrency: 2 },
      );
      await queue.add(['a', 'b', 'c', 'd'].map((id) => job(id)));
      await eventually(() => expect(started).toEqual(['a', 'b']));
      gate.resolve();
      await eventually(() => expect(started).toHaveLength(4));
      expect(most).toBe(2);
    });

    test('skips a job that is already waiting or running', async () => {
      queue.consume(hold, { concurrency: 1 });
      await queue.add([job('a'), job('b')]);
      await eventually(() => expect(started).toEqual(['a']));
      await queue.add([job('a'), job('b'), job('last')]);
      gate.resolve();
      await eventually(() => expect(started).toEqual(['a', 'b', 'last']));
    });

    test('runs a question that has come due again while its earlier job hangs', async () => {
      queue.consume(hold, { concurrency: 2 });
      await queue.add([job('a', 1)]);
      await queue.add([job('a', 2)]);
      await eventually(() => expect(started).toEqual(['a', 'a']));
    });

    test('takes a job again after it has failed, and after it has succeeded', async () => {
      queue.consume(
        async (id) => {
          if (started.push(id) === 1) throw new Error('broken');
        },
        { concurrency: 1 },
      );
      await eventually(async () => {
        await queue.add([job('a')]);
        expect(started.length).toBeGreaterThanOrEqual(3);
      });
    });

    test('pauses and closes without waiting for the job in hand, and starts no other', async () => {
      queue.consume(hold, { concurrency: 1 });
      await queue.add([job('a'), job('b')]);
      await eventually(() => expect(started).toEqual(['a']));
      await queue.pause();
      await queue.add([job('c')]);
      await queue.close();
      gate.resolve();
      await new Promise(setImmediate);
      expect(started).toEqual(['a']);
    });
  });
}
