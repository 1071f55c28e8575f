import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { answerChecked } from '../../src/answer/run-sql.ts';
import { QuerySlots } from '../../src/database/query-slots.ts';
import { homes, openForTest } from '../store/homes.js';
import { TODAY, testRig, viewOf } from '../support/database.js';
import { worded } from '../support/outcomes.js';
import { sqliteFile } from '../support/scratch.js';

describe.each(homes)('with the store in $name', (home) => {
  async function workers(count, limits) {
    const options = await home.create();
    const open = async (database = 'shop') => {
      const slots = new QuerySlots((await openForTest(options)).leases, database, { waitMs: 50_000, ...limits });
      onTestFinished(() => slots.close());
      return slots;
    };
    const all = [];
    while (all.length < count) all.push(await open());
    return Object.assign(all, { open });
  }

  test('workers together run as many queries as the cap and no more, and all get a slot', async () => {
    const all = await workers(3, { atOnce: 2 });
    const full = Promise.withResolvers();
    let running = 0;
    let most = 0;
    async function query() {
      most = Math.max(most, ++running);
      if (running === 2) full.resolve();
      await Promise.all([full.promise, sleep(10)]);
      running -= 1;
    }
    await Promise.all(all.flatMap((slots) => Array.from({ length: 8 }, () => slots.use(query))));
    expect(most).toBe(2);
  });

  test('a worker that always has more to run lets another in', async () => {
    const [greedy, modest] = await workers(2, { atOnce: 1 });
    let isServed = false;
    await greedy.use(async () => {});
    const hog = async () => {
      while (!isServed) await greedy.use(() => sleep(5));
    };
    const hogging = Promise.all([hog(), hog(), hog()]);
    isServed = await modest.use(async () => true);
    await hogging;
    expect(isServed).toBe(true);
  });

  test('a query that gets no slot says so, a stopped one leaves the line, and other databases go on', async () => {
    const all = await workers(2, { atOnce: 1, waitMs: 1500 });
    const [started, done] = [Promise.withResolvers(), Promise.withResolvers()];
    const long = all[0].use(() => started.resolve() ?? done.promise);
    await started.promise;
    const stop = new AbortController();
    const stopped = all[1].use(async () => 'ran', stop.signal);
    stop.abort(new Error('stopped'));
    await expect(stopped).rejects.toThrow('stopped');
    await expect(all[1].use(async () => 'ran')).rejects.toThrow(/busy with other questions.*at most 1 at once/);
    expect(await (await all.open('staff')).use(async () => 'ran')).toBe('ran');
    done.resolve();
    await long;
  });
});

test('a saved query and its checks take one slot, so a query that waits behind them cannot cost the answer', async () => {
  const file = sqliteFile("CREATE TABLE head (name TEXT); INSERT INTO head VALUES ('Ida')");
  const view = await viewOf((await testRig(file, { queriesAtOnce: 1 })).database);
  const answering = answerChecked({ view, today: TODAY }, { sql: "SELECT count(*) FROM head WHERE name = 'ida'" });
  const hogging = view.inSlot(() => answering);
  expect(worded(await hogging)).toMatchObject({ status: 'answered', warnings: [expect.stringContaining('ida')] });
});
