import Sqlite from 'better-sqlite3';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from 'vitest';
import { readRequest } from '../support/blend.js';
import { tableIn, visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

let bot;
let slack;
let user;
let channel;
let query;
let judge;
let read;
beforeAll(async () => {
  const env = { ASKROWS_BLEND_CONFIRM_CALLS: '2', ASKROWS_BLEND_VALUES_PER_CALL: '1', ASKROWS_CONCURRENCY: '2' };
  bot = await startBot({ env });
  ({ slack, member: user } = bot);
  await bot.command('/ask-admin sharing rows', { user: bot.admin, channel: await bot.boundChannel() });
  bot.model.setReply((body) => {
    if (!/^Input, /m.test(body.messages.at(-1).content)) return query;
    const [input] = readRequest(body).inputs;
    read.push(input);
    return judge(input);
  });
});
beforeEach(async () => {
  channel = await bot.boundChannel();
  judge = (name) => String(name === 'Ida');
  read = [];
  await bot.store.cache.clear('staff');
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

const SHORT = "SELECT name, age FROM head WHERE {{LLMMap('Is this name short?', name)}} = TRUE";
const JUDGED = 'A model answered “Is this name short?” for 3 values.';
const shows = (message, text) => eventually(() => visibleText(message).includes(text));
const saved = (message) =>
  bot.store.questions.find(
    bot.storeFile.prepare('SELECT id FROM questions WHERE placeholder_ts = ?').get(message.ts).id,
  );

function ask(sql = SHORT, options) {
  query = sql;
  return bot.ask('which heads have a short name', sql, { channel, ...options });
}

async function press(message, label, by = user) {
  await slack.press(message, label, { user: by });
  await bot.settled();
}

/** Resolves to the private reply. */
async function pressInVain(message, label, by = user) {
  const before = slack.privateRepliesIn(channel).length;
  await press(message, label, by);
  const reply = await eventually(() => slack.privateRepliesIn(channel)[before]);
  expect(reply.user).toBe(by);
  return reply.text;
}

test('a costly question waits through a restart, runs once on a double click, and can then teach', async () => {
  const message = await ask();
  expect(visibleText(message)).toContain('up to 3 values');
  expect(visibleText(message)).toContain(SHORT);
  const { id, state } = await saved(message);
  expect({ state, read }).toEqual({ state: 'waiting', read: [] });
  expect(await bot.store.votes.cast({ questionId: id, userId: user, direction: 'up' })).toBeUndefined();

  await bot.kill('SIGKILL');
  await bot.start();
  const old = structuredClone(message);
  await Promise.all([press(old, 'Go ahead'), press(old, 'Go ahead')]);
  await shows(message, JUDGED);
  await bot.settled();
  expect(read.sort()).toEqual(['Ida', 'Omar', 'Quillon']);
  expect(tableIn(message).slice(1)).toEqual([['Ida', '41']]);
  expect((await saved(message)).outcome.usage.modelCalls).toBe(4);
  await eventually(() => slack.privateRepliesIn(channel).length === 1);
  expect(await pressInVain(old, 'Cancel')).toContain('decided already');
  expect(visibleText(message)).toContain(JUDGED);
  expect(slack.messagesIn(channel)).toHaveLength(1);

  await slack.vote(message, 'up', { user });
  await shows(message, 'Saved as an example');
  expect(visibleText(message)).toContain(JUDGED);
  await ask('SELECT 1');
  expect(bot.lastPrompt()).toContain(SHORT);
  expect((await bot.cli(['dataset', 'export', '--db', 'staff'])).stdout).toContain(SHORT);
});

test('waiting questions hold no worker, and only their asker can cancel them, for good', async () => {
  const [message] = [await ask(), await ask(), await ask()];
  const old = structuredClone(message);
  for (const label of ['Go ahead', 'Cancel'])
    expect(await pressInVain(old, label, bot.admin)).toContain(`Only <@${user}>`);
  expect(message).toEqual(old);
  await press(old, 'Cancel');
  expect(visibleText(message)).toContain('Cancelled');
  expect(visibleText(message)).not.toContain('Go ahead');
  expect(await pressInVain(old, 'Go ahead')).toContain('decided already');
  expect(read).toEqual([]);
});

test('a run that needs more than was agreed asks again, and the old button does not agree to that', async () => {
  const message = await ask("SELECT note FROM memo WHERE {{LLMMap('Is this odd?', note)}} = TRUE");
  const old = structuredClone(message);
  const staff = new Sqlite(bot.env.ASKROWS_DB_STAFF);
  staff.exec("INSERT INTO memo VALUES ('new'), ('newer')").close();
  await press(old, 'Go ahead');
  expect(visibleText(message)).toContain('up to 7 values');
  expect(await pressInVain(old, 'Go ahead')).toContain('decided already');
  expect(read).toEqual([]);
  await press(message, 'Go ahead');
  expect(visibleText(message)).toContain('for 7 values');
  expect((await saved(message)).outcome.usage.modelCalls).toBe(8);
});

test('a question that has waited for over a day is not run', async () => {
  const message = await ask();
  bot.storeFile
    .prepare('UPDATE questions SET awaited_at = awaited_at - ? WHERE placeholder_ts = ?')
    .run(25 * 3_600_000, message.ts);
  await press(message, 'Go ahead');
  expect(visibleText(message)).toMatch(/more than a day.*Ask again/);
  expect(read).toEqual([]);
});

test('access is checked at the click', async () => {
  const asker = slack.addUser();
  const message = await ask(SHORT, { user: asker });
  slack.users.get(asker).is_restricted = true;
  expect(await pressInVain(message, 'Go ahead', asker)).toContain('Guests get no data');
  slack.users.get(asker).is_restricted = false;
  await bot.store.bindings.bind(channel, 'archive');
  expect(await pressInVain(message, 'Go ahead', asker)).toContain('bound to other data');
  expect((await saved(message)).state).toBe('waiting');
});

test('an approved query is not run once the channel asks another database', async () => {
  const message = await ask();
  await bot.kill('SIGKILL');
  await bot.start({ role: 'slack' });
  await slack.press(message, 'Go ahead', { user });
  await eventually(async () => (await saved(message)).state === 'queued');
  await bot.store.bindings.bind(channel, 'archive');
  await bot.kill('SIGKILL');
  await bot.start();
  await bot.settled();
  expect(visibleText(message)).toContain('Access to the database changed');
  expect(read).toEqual([]);
});

test('the query is withheld, and nothing waits, if the channel was shared while it was written', async () => {
  const written = Promise.withResolvers();
  const before = bot.model.requests.length;
  const asking = ask(written.promise);
  await eventually(() => bot.model.requests.length > before);
  slack.channels.get(channel).is_ext_shared = true;
  written.resolve(SHORT);
  const message = await asking;
  expect(visibleText(message)).not.toContain('LLMMap');
  expect((await saved(message)).state).toBe('delivered');
});

const isProgress = (args) => args.channel === channel && /Read \d/.test(visibleText(args));
const progressCalls = () => slack.calls.filter(({ method, args }) => method === 'chat.update' && isProgress(args));

/** Goes ahead with a run that is stuck on its last value until `finish` is called. */
async function startLongRun() {
  const last = Promise.withResolvers();
  judge = (name) => (name === 'Quillon' ? last.promise : 'true');
  const message = await ask();
  await slack.press(message, 'Go ahead', { user });
  await eventually(() => progressCalls().length > 0);
  return { message, finish: () => last.resolve('false') };
}

test('a long run shows progress, and a slow update neither lands on its answer nor holds up another', async () => {
  const slow = Promise.withResolvers();
  slack.inject('chat.update', { when: isProgress, until: slow.promise });
  const { message, finish } = await startLongRun();
  expect(visibleText(progressCalls()[0].args)).toContain('Read 2 of 3 values');
  expect(visibleText(message)).not.toContain('Go ahead');
  finish();
  query = 'SELECT max(age) FROM head';
  await slack.command('/ask the highest age', { user, channel });
  await shows(await eventually(() => slack.messagesIn(channel)[1]), '70');
  slow.resolve();
  await bot.settled();
  expect(visibleText(message)).toContain(JUDGED);
});

test('a rate-limited progress update is not retried, and the answer does not wait it out', async () => {
  slack.inject('chat.update', { when: isProgress, retryAfter: 3600 });
  const { message, finish } = await startLongRun();
  finish();
  await bot.settled();
  expect(visibleText(message)).toContain(JUDGED);
  expect(progressCalls()).toHaveLength(1);
});
