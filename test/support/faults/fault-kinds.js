import { setTimeout as sleep } from 'node:timers/promises';
import { until } from './until.js';

// Each fault waits for something to hit, puts things right again, and resolves to whether it did hit.

const AIM_MS = 20_000;
// A worker's steps: checking access, posting the placeholder, asking the model, showing the outcome.
const STEPS = ['users.info', 'chat.postMessage', 'model', 'chat.update'];
const SLACK_METHODS = [
  ...['users.info', 'conversations.info', 'users.conversations', 'views.open'],
  ...['chat.postMessage', 'chat.update', 'chat.delete', 'chat.postEphemeral', 'response_url'],
];
// Redis keeps no empty list.
const WAITING_JOBS = '*:questions:wait';
const LONGER_THAN_A_LEASE_MS = 12_000;

const atStep = (step) => (call) => call.method === step && call.caller?.startsWith('worker');

async function killWorker({ traps, workers, dice, note }) {
  return traps.atNext(
    atStep(dice.pick(STEPS)),
    async ({ method, caller }) => {
      note('Killing a worker', { method, caller });
      await workers.find(({ name }) => name === caller).kill();
    },
    AIM_MS,
  );
}

const listening = ({ listener, slack }) => until(() => listener.state === 'running' && slack.socket.isOpen());

/** One question is acked and another is on its way. */
async function betweenQuestions(run, act) {
  await listening(run);
  const { acked } = await run.crowd.ask();
  run.crowd.ask();
  await act();
  return acked;
}

async function killListenerShowingVote(run) {
  const { traps, listener } = run;
  await listening(run);
  const isShowing = ({ method, caller }) => method === 'chat.update' && caller === listener.name;
  // The call dies with the process.
  return traps.atNext(isShowing, () => listener.kill().then(() => ({ status: 500 })), AIM_MS);
}

/** Slack will not say yet who the voter is, so the process must choose between a late ack and an early one. */
async function killListenerCheckingVote(run) {
  const { traps, listener, crowd } = run;
  await listening(run);
  const message = await until(crowd.lastAnswer, AIM_MS);
  if (!message) return false;
  const voter = crowd.newcomer(message.channel);
  let lookups = 0;
  const lift = traps.set(({ args }) => args.user === voter && ++lookups && { retryAfter: 2 });
  await crowd.vote(message, 'up', voter);
  await until(() => lookups > 0, 1000);
  await listener.kill();
  lift();
  return lookups > 0;
}

/** The model is slow until jobs are waiting, so that Redis has something to lose. */
async function withJobsWaiting({ traps, redis }, act) {
  const { release } = traps.holdModel();
  const isWaiting = await until(async () => (await redis.command('KEYS', WAITING_JOBS)).length > 0, AIM_MS);
  await act().finally(release);
  return isWaiting;
}

async function restartRedis(run) {
  const isHit = await withJobsWaiting(run, run.redis.stop);
  await sleep(run.dice.between(300, 1500));
  await run.redis.start();
  return isHit;
}

async function stopDatabase({ traps, dice, note }, database, step, downMs) {
  const before = database.turnedAway();
  const isCrash = dice.chance(0.5);
  const stop = ({ method, caller }) => {
    note('Stopping a database', { method, caller, isCrash, downMs });
    return database.stop({ isCrash });
  };
  if (!(await traps.atNext(atStep(step), stop, AIM_MS))) return false;
  const [isHit] = await Promise.all([until(() => database.turnedAway() > before, AIM_MS), sleep(downMs)]);
  database.start();
  return isHit;
}

function stopStore(run) {
  const { dice, round, store } = run;
  const downMs = round % 3 === 2 ? LONGER_THAN_A_LEASE_MS : dice.between(500, 2000);
  return stopDatabase(run, store, dice.pick(STEPS), downMs);
}

/** Some spells outlast a client's own retries, which take under 2 s. */
async function spell({ traps, dice, note }, methods, fault) {
  const odds = dice.pick([0.5, 1]);
  const lastsMs = dice.between(300, 2500);
  let hits = 0;
  const lift = traps.set(({ method, caller }) => {
    if (!methods.includes(method) || !dice.chance(odds)) return undefined;
    note('Spoiled a call', { method, caller, fault });
    hits++;
    return fault;
  });
  if (await until(() => hits > 0, AIM_MS)) await sleep(lastsMs);
  lift();
  return hits > 0;
}

/** One method that every question needs, and about half of the others. */
function slackSpell(run, fault, needed = ['users.info', 'chat.postMessage', 'chat.update']) {
  const { dice } = run;
  return spell(run, [dice.pick(needed), ...SLACK_METHODS.filter(() => dice.chance(0.5))], fault);
}

async function redeliverAcked(run) {
  const { crowd, dice } = run;
  await listening(run);
  const events = crowd.questions.filter(({ way, acked }) => acked && way !== 'command');
  // The newest are still being answered, and most of the others are finished.
  const chosen = [...events.slice(-3), ...dice.shuffled(events).slice(0, 3)];
  return (await Promise.all(chosen.map(crowd.redeliver))).includes(true);
}

/** The faults of one lane take turns, with about `restQuestions` acked between them. The lanes run side by side. */
export const LANES = [
  {
    restQuestions: 60,
    faults: {
      'Slack process killed after an ack': (run) => betweenQuestions(run, run.listener.kill),
      'Slack process killed while checking a vote': killListenerCheckingVote,
      'Slack process killed while showing a vote': killListenerShowingVote,
      'socket dropped': (run) => betweenQuestions(run, run.slack.socket.drop),
    },
  },
  { restQuestions: 60, faults: { 'worker killed': killWorker } },
  {
    restQuestions: 30,
    faults: {
      'Redis restarted': restartRedis,
      'Redis flushed': (run) => withJobsWaiting(run, () => run.redis.command('FLUSHALL')),
      'asked database stopped': (run) => stopDatabase(run, run.database, 'model', run.dice.between(500, 2000)),
      'store stopped': stopStore,
    },
  },
  {
    restQuestions: 15,
    faults: {
      'acked events redelivered': redeliverAcked,
      "Slack's replies lost": (run) => slackSpell(run, { loseReply: true }, ['chat.postMessage']),
      'Slack 429': (run) => slackSpell(run, { retryAfter: 1 }),
      'Slack 500': (run) => slackSpell(run, { status: 500 }),
      'model 429': (run) => spell(run, ['model'], { status: 429, headers: { 'retry-after-ms': '300' } }),
      'model 500': (run) => spell(run, ['model'], { status: 500 }),
    },
  },
];
