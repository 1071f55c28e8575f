import { expect, test } from 'vitest';
import { answered, createRig } from './job-rig.js';

/** Starts a run that has read one value, and resolves once that is being shown. */
async function startLongRun(result) {
  const rig = await createRig();
  const [model, showing] = [Promise.withResolvers(), Promise.withResolvers()];
  const showProgress = () => {
    showing.resolve();
    return result;
  };
  const answer = ({ onProgress }) => {
    onProgress({ done: 1, total: 2 });
    return model.promise;
  };
  const jobs = rig.start({ progressMs: 2, delivery: { showProgress }, answer });
  const id = await rig.ask();
  await showing.promise;
  return { ...rig, id, jobs, model };
}

test.each([
  ['shown', 1],
  ['refused', 1],
  ['unknown', 2],
])('after a progress update that ends as %s, the answer is written %i time(s)', async (result, times) => {
  const { id, model, until, seen } = await startLongRun(result);
  model.resolve(answered);
  await until(id, 'delivered');
  expect(seen.deliveries).toHaveLength(times);
  expect(seen.requests).toHaveLength(1);
});

test('an answer is written twice when an earlier worker left a progress update on its way', async () => {
  const { id, jobs, start, until, seen } = await startLongRun(new Promise(() => {}));
  await jobs.stop({ graceMs: 0 });
  start({ progressMs: 2 });
  await until(id, 'delivered');
  expect(seen.deliveries).toHaveLength(2);
});
