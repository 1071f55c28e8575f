import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createCrowd } from './crowd.js';
import { drain } from './drain.js';
import { install } from './installation.js';
import { judge } from './judge.js';
import { storm } from './storm.js';
import { until } from './until.js';

/** Resolves to the counts and the `violations`. If there are any, `logs` is a folder that is kept. */
export async function runFaults({ seed, questions: wanted, workers }) {
  const folder = mkdtempSync(join(tmpdir(), 'askrows-faults-'));
  const closers = [];
  // Unacked questions do not count, and the first round of faults may need more than were asked for.
  const most = 2 * wanted + 5000;
  let report;
  try {
    const site = await install({ seed, workers, parcels: most + 100, folder, defer: (close) => closers.push(close) });
    if (!(await until(site.isUp))) throw new Error(`askrows did not start. Its logs are in ${folder}`);
    report = await putThrough(site, { seed, wanted, most });
  } finally {
    for (const close of closers.reverse()) await close();
  }
  if (report.violations.length > 0) return { ...report, logs: folder };
  rmSync(folder, { recursive: true });
  return report;
}

async function putThrough(site, plan) {
  const crowd = createCrowd(site, plan.seed);
  const faults = await storm(site, crowd, plan);
  const { violations, ...drained } = await drain(site, crowd);

  const successor = site.launch('worker-new', 'worker');
  await until(() => successor.state === 'running');
  await settle(site);
  await successor.stop('SIGTERM');

  const verdict = judge(site.slack, crowd, await site.kept());
  const { acked } = verdict;
  if (acked < plan.wanted) violations.push(`The bot stalled after ${acked} acked questions.`);
  for (const [kind, hits] of Object.entries(faults)) if (hits === 0) violations.push(`No fault hit: ${kind}.`);
  for (const { name, crashes } of site.processes) {
    violations.push(...crashes.map((code) => `${name} ended by itself, with ${code}.`));
  }
  const redelivered = crowd.questions.filter(({ deliveries }) => deliveries > 1).length;
  return { ...verdict, faults, redelivered, drained, violations: [...verdict.violations, ...violations] };
}

/** Waits until the bot has nothing more to do, or has stopped getting on with it. */
async function settle({ backlog }) {
  const size = () => backlog().then(({ questions, updates }) => questions + updates);
  for (let left = await size(); left > 0; left = await size()) {
    if (!(await until(async () => (await size()) < left))) return;
  }
}
