import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { shared } from '../../src/core/async.ts';

test('calls during a run share the next one, even if that run fails, and other keys do not wait', async () => {
  const runs = [];
  const call = shared((key) => runs[runs.push({ key, ...Promise.withResolvers() }) - 1].promise);
  const [first, second, third, other] = ['a', 'a', 'a', 'b'].map(call);
  runs[1].resolve('of b');
  expect(await other).toBe('of b');
  runs[0].reject(new Error('stale'));
  await expect(first).rejects.toThrow('stale');
  await setImmediate();
  runs[2].resolve('fresh');
  expect([await second, await third]).toEqual(['fresh', 'fresh']);
  expect(runs.map(({ key }) => key)).toEqual(['a', 'b', 'a']);
});
