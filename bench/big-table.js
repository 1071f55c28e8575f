// On every engine: the time to profile a 20-million-row table, and the memory that a 10-million-row result takes.
// Usage: node bench/big-table.js   (it makes disposable databases on the servers that the tests use)

import { Prompter } from '../src/answer/prompter.ts';
import { LARGE_MODEL } from '../src/model/profile.ts';
import { reportOnEachEngine } from './engines.js';
import { timed, viewOf } from './rig.js';

const COLUMNS =
  "n AS id, CASE n % 3 WHEN 0 THEN 'open' WHEN 1 THEN 'paid' ELSE 'void' END AS state, n % 1000 AS amount";

async function peakGrowthMb(work) {
  const before = process.memoryUsage.rss();
  let peak = before;
  const sample = () => {
    peak = Math.max(peak, process.memoryUsage.rss());
  };
  const timer = setInterval(sample, 2);
  await work().finally(() => clearInterval(timer));
  sample();
  return Math.round((peak - before) / 2 ** 20);
}

await reportOnEachEngine(20_000_000, COLUMNS, async ({ store, database }) => {
  const prompter = new Prompter(store, { profile: { ...LARGE_MODEL, promptTokens: 4000 } });
  const first = await timed(async () =>
    prompter.prompts(await viewOf(database), 'events by state', { date: '2027-01-01', timeZone: 'UTC' }),
  );
  const view = await viewOf(database);
  const scan = await timed(() => view.run('SELECT DISTINCT state FROM event'));
  return {
    'first prompt, ms': Math.round(first.ms),
    'one full scan, ms': Math.round(scan.ms),
    'lists the states, as a sample': /may be others:\n.*'open', 'paid', 'void'/.test(first.value.first[0].content),
    'memory for 10M rows, MB': await peakGrowthMb(() => view.run('SELECT * FROM event LIMIT 10000000')),
  };
});
