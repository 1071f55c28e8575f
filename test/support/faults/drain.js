import { setTimeout as sleep } from 'node:timers/promises';
import { CONCURRENCY } from './installation.js';
import { endingsOf } from './judge.js';
import { PATIENCE_MS, until } from './until.js';

/** Sends SIGTERM to every process while each worker has questions in hand and more are waiting. */
export async function drain(site, crowd) {
  const { traps, workers, processes, slack } = site;
  const violations = [];
  if (!(await until(site.isUp))) violations.push('Not every process came back after the faults.');
  await crowd.quiet();
  await slack.skipToRedeliveries();
  if (!(await until(() => !site.hasKeptRequests()))) violations.push('Requests that were kept were never handled.');

  const { held, release } = traps.holdModel();
  const last = [];
  while (last.length < (workers.length + 1) * CONCURRENCY) last.push(await crowd.ask());
  const idle = () => workers.filter(({ name }) => !held.some(({ caller }) => caller === name));
  await until(() => idle().length === 0);
  violations.push(...idle().map(({ name }) => `${name} took no question after the faults.`));
  crowd.voteOnNewAnswers();
  await crowd.quiet();

  site.note('Sending SIGTERM');
  const stuck = sleep(PATIENCE_MS, 'no exit', { ref: false });
  const exits = processes.map((one) => Promise.race([one.stop('SIGTERM'), stuck]));
  await until(() => workers.every(({ state }) => state !== 'running'));
  release();
  for (const [index, code] of (await Promise.all(exits)).entries()) {
    if (code !== 0) violations.push(`${processes[index].name} met SIGTERM with ${code}.`);
  }

  const isAnswered = (question) => endingsOf(slack, question).some(({ kind }) => kind === 'answer');
  const inHand = crowd.questions.filter(({ number }) => held.some(({ args }) => args.number === number));
  for (const { number } of inHand.filter((question) => !isAnswered(question))) {
    violations.push(`Question ${number} was in hand at SIGTERM, and was not answered before the exit.`);
  }
  const left = (await site.backlog()).questions;
  if (left === 0) violations.push('No question was left for the new worker.');
  // No fault is left to excuse a failure.
  for (const question of last) question.mustBeAnswered = true;
  return { violations, inHand: inHand.length, left };
}
