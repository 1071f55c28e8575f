// askrows beside a bare Bolt bot, with an instant Slack and model: node bench/speed.js [--shared] [PART…]
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { quantile, timed } from './rig.js';
import { CHANNEL, withAskrows, withEchoBot } from './speed/bots.js';
import { ask, atRate, inTurns } from './speed/loads.js';
import { CHART, RUNAWAY } from './speed/workload.js';

const { values, positionals } = parseArgs({ allowPositionals: true, options: { shared: { type: 'boolean' } } });
const withBot = (options, use) => withAskrows({ isShared: values.shared, ...options }, use);
const at = (share, field, replies) =>
  quantile(
    replies.map((reply) => reply[field]),
    share,
  );
const warmUp = (bot) => inTurns(bot, 1000, 32);
const short = (number) => Number(number.toPrecision(3));

function report(name, ours, theirs, other = 'the echo bot') {
  console.log(`${name}: ${short(ours)}, against ${short(theirs)} for ${other} (${short(ours / theirs)} times)`);
}

async function underLoad(bot) {
  await warmUp(bot);
  return {
    'Ask to answer, median ms': at(0.5, 'answerMs', (await inTurns(bot, 500)).replies),
    'Questions a second': (await inTurns(bot, 2000, 64)).perSecond,
    'Ack p99 at 100 a second, ms': at(0.99, 'ackMs', await atRate(bot, 1000, 100)),
    'Ack p99 in a burst of 1,000, ms': at(0.99, 'ackMs', await atRate(bot, 1000, Number.POSITIVE_INFINITY)),
  };
}

/** The bots take turns, so that the machine's noise falls on both. */
async function compareExamples(bots) {
  for (const bot of bots) await warmUp(bot);
  const [plain, afterVotes] = [
    [[], []],
    [[], []],
  ];
  for (let round = 0; round < 400; round++) {
    for (const [n, bot] of bots.entries()) plain[n].push(await ask(bot));
  }
  for (let round = 0; round < 40; round++) {
    for (const [n, bot] of bots.entries()) {
      await bot.thumbsUp(plain[n][round].message, CHANNEL);
      afterVotes[n].push(await ask(bot));
    }
  }
  const medians = (both) => both.map((replies) => at(0.5, 'answerMs', replies));
  report('Ask to answer with 10,000 examples, median ms', ...medians(plain), '100');
  report('The same, just after a thumbs-up', ...medians(afterVotes), '100');
}

const PARTS = {
  async load() {
    const [echo, ours] = [await withEchoBot(underLoad), await withBot({}, underLoad)];
    for (const name of Object.keys(ours)) report(name, ours[name], echo[name]);
  },

  runaways: () =>
    withBot({ env: { ASKROWS_QUERY_TIMEOUT_MS: '10000' } }, async (bot) => {
      await warmUp(bot);
      const runaways = Promise.all([1, 2].map(() => bot.ask(RUNAWAY, CHANNEL)));
      const charts = Promise.all(Array.from({ length: 10 }, (_, n) => sleep(n * 1000).then(() => ask(bot, CHART))));
      const p99 = at(0.99, 'ackMs', await atRate(bot, 1000, 100));
      await charts;
      const stopped = (await runaways).filter(({ message }) => message.includes('No answer')).length;
      console.log(
        `Ack p99 at 100 a second, ms: ${short(p99)}, beside ${stopped} runaways and ${bot.uploads()} PNG charts`,
      );
    }),

  async model() {
    for (const concurrency of [4, 20, 50]) {
      await withBot({ concurrency }, async (bot) => {
        await warmUp(bot);
        bot.model.delayMs = 2000;
        const { perSecond } = await inTurns(bot, 20 * concurrency, 2 * concurrency);
        report(
          `Questions a second, with a 2 s model and ${concurrency} at once`,
          perSecond,
          concurrency / 2,
          'no overhead',
        );
      });
    }
  },

  memory: () =>
    withBot({}, async (bot) => {
      for (let count = 2000; count <= 10_000; count += 2000) {
        await inTurns(bot, 2000, 64);
        const { heapUsed, rss } = await bot.memory();
        console.log(`After ${count} questions: heap ${short(heapUsed / 1e6)} MB, resident ${short(rss / 1e6)} MB`);
      }
    }),

  examples: () =>
    withBot({ examples: 10_000 }, (many) => withBot({ examples: 100 }, (few) => compareExamples([many, few]))),

  async help() {
    const commands = [
      ['-e', ''],
      [join(import.meta.dirname, '../dist/cli/bin.js'), '--help'],
    ];
    const times = [[], []];
    for (let round = 0; round < 30; round++) {
      for (const [n, args] of commands.entries())
        times[n].push((await timed(() => execFileSync(process.execPath, args))).ms);
    }
    report('askrows --help, median ms', quantile(times[1], 0.5), quantile(times[0], 0.5), 'node');
  },
};

if (!positionals.every((name) => Object.hasOwn(PARTS, name))) {
  console.error(`Arguments: [--shared] [${Object.keys(PARTS).join('] [')}]`);
  process.exit(1);
}
for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS)) await PARTS[name]();
