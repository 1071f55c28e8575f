import { setTimeout as sleep } from 'node:timers/promises';
import { CHANNEL } from './bots.js';
import { questionAt } from './workload.js';

let asked = 0;

/** Throws at a failure, which would be quicker than an answer. */
export async function ask(bot, question = questionAt((asked++ * 7919) % 10_000)) {
  const reply = await bot.ask(question, CHANNEL);
  if (reply.message.includes('No answer')) throw new Error(`No answer: ${reply.message}`);
  return reply;
}

/** `count` questions from `askers` people, who each wait for an answer before they ask again. */
export async function inTurns(bot, count, askers = 1) {
  const replies = [];
  let left = count;
  const start = performance.now();
  async function asker() {
    while (left-- > 0) replies.push(await ask(bot));
  }
  await Promise.all(Array.from({ length: askers }, asker));
  return { replies, perSecond: count / ((performance.now() - start) / 1000) };
}

/** At a steady rate, however long the answers take. */
export async function atRate(bot, count, perSecond) {
  const replies = [];
  const start = performance.now();
  for (let n = 0; n < count; n++) {
    const waitMs = start + (n * 1000) / perSecond - performance.now();
    if (waitMs > 0) await sleep(waitMs);
    replies.push(ask(bot));
  }
  return Promise.all(replies);
}
