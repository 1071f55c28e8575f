import { globSync } from 'node:fs';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../src/store/store.ts';
import { createStoppableDatabase } from '../support/faults/stoppable-database.js';
import { postgresFixture } from '../support/postgres.js';
import { scratchDir } from '../support/scratch.js';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, prepareBot, startBot } from '../support/slack/bot.js';

const keptBy = (bot) => globSync('inbox/*/*.json', { cwd: bot.env.ASKROWS_DATA_DIR });
const showing = (bot, channel, text) =>
  eventually(() => bot.slack.messagesIn(channel).find((message) => visibleText(message).includes(text)));

describe.skipIf(!postgresFixture.available).each(['socket', 'http'])('while the store is down (%s)', (transport) => {
  let home;
  let store;
  let bot;
  let slack;
  let from;
  beforeAll(async () => {
    home = await createStoppableDatabase();
    store = await openStore({ dataDir: scratchDir(), url: home.location });
    bot = await prepareBot({ transport, env: { ASKROWS_STORE_URL: home.url } });
    ({ slack } = bot);
    await bot.start();
  });
  beforeEach(async () => {
    from = { user: bot.member, channel: slack.addChannel({ members: [bot.member] }) };
    await store.bindings.bind(from.channel, 'staff');
    bot.script('SELECT 4242');
  });
  afterEach(async () => {
    await eventually(() => keptBy(bot).length === 0);
    expect(slack.violations).toEqual([]);
  });
  afterAll(async () => {
    await Promise.all([bot?.close(), store?.close()]);
    await home?.close();
  });

  /** Does each of `actions` while the store is down, and expects it to be acked without a word of failure. */
  async function whileDown(actions, { restart = false } = {}) {
    await home.stop({ isCrash: true });
    for (const act of actions) {
      const { acked, reply } = await act();
      expect([acked, reply?.text || undefined]).toEqual([true, undefined]);
    }
    if (restart) await bot.kill('SIGKILL');
    home.start();
    if (restart) await bot.start();
  }

  async function answer() {
    await slack.command('/ask how many', from);
    return showing(bot, from.channel, '4242');
  }

  test('a command and a mention are answered later, even after a restart', async () => {
    await whileDown([() => slack.command('/ask first', from), () => slack.mention('second', from)], { restart: true });
    await eventually(
      () => slack.messagesIn(from.channel).filter((one) => visibleText(one).includes('4242')).length === 2,
    );
    expect(slack.messagesIn(from.channel)).toHaveLength(2);
  });

  test("votes are counted, and a person's last one stands", async () => {
    const message = await answer();
    const [first, second] = [slack.addUser(), slack.addUser()];
    const vote = (thumb, user) => () => slack.vote(message, thumb, { user });
    await whileDown([vote('up', first), vote('down', second), vote('up', second)], { restart: true });
    await eventually(() => visibleText(message).includes('👍 2') && keptBy(bot).length === 0);
    expect(visibleText(message)).not.toContain('👎 1');
  });

  test('a correction that is sent meanwhile is saved', async () => {
    await bot.object(await answer(), bot.member);
    await whileDown([() => slack.submit(slack.modals.get(bot.member), { comment: 'Too high' }, from)]);
    await eventually(() => !visibleText(slack.modals.get(bot.member)).includes('Working on it'));
    expect(visibleText(slack.modals.get(bot.member))).toContain('An admin will review the answer');
  });

  test("an admin's commands take effect in their order", async () => {
    const admin = (line) => () => slack.command(`/ask-admin ${line}`, { ...from, user: bot.admin });
    await whileDown([admin('unbind'), admin('bind archive')]);
    await eventually(() => slack.privateRepliesIn(from.channel).length === 2);
    expect(await store.bindings.find(from.channel)).toMatchObject({ database: 'archive' });
  });

  test('a notice that the ack would have carried still reaches the asker', async () => {
    await store.bindings.unbind(from.channel);
    await whileDown([() => slack.command('/ask how many', from)]);
    expect((await eventually(() => slack.privateRepliesIn(from.channel)[0])).text).toContain('not bound');
  });

  test('Stop is kept', async () => {
    bot.script(new Promise(() => {}));
    await slack.command('/ask how many', from);
    const message = await showing(bot, from.channel, 'Working on it');
    await whileDown([() => slack.press(message, 'Stop', from)]);
    await eventually(() => !visibleText(message).includes('Working on it'));
    expect(visibleText(message)).toContain('Stopped by the person who asked');
  });

  test('a question that is being answered does not fail, and its model is not asked again', async () => {
    const reply = Promise.withResolvers();
    const before = bot.model.requests.length;
    bot.script(reply.promise);
    await slack.command('/ask what is the number', from);
    await eventually(() => bot.model.requests.length > before);
    await home.stop({ isCrash: false });
    const turnedAway = home.turnedAway();
    reply.resolve('SELECT 4242');
    await eventually(() => home.turnedAway() > turnedAway + 20);
    home.start();
    await showing(bot, from.channel, '4242');
    expect(bot.model.requests).toHaveLength(before + 1);
  });
});

test('a command is acked and kept while another program holds the lock on the embedded store', async () => {
  const bot = await startBot();
  onTestFinished(bot.close);
  const from = { user: bot.member, channel: await bot.boundChannel() };
  bot.script('SELECT 4242');
  bot.storeFile.exec('BEGIN IMMEDIATE');
  const { acked, reply } = await bot.slack.command('/ask how many', from);
  expect([acked, reply?.text, keptBy(bot).length]).toEqual([true, undefined, 1]);
  await bot.kill('SIGKILL');
  bot.storeFile.exec('ROLLBACK');
  await bot.start();
  expect(await showing(bot, from.channel, '4242')).toBeDefined();
});

test('a vote is counted once Slack can say who the voter is', async () => {
  const bot = await startBot();
  onTestFinished(bot.close);
  const channel = await bot.boundChannel();
  const message = await bot.ask('how many', 'SELECT 4242', { channel });
  const lift = bot.slack.inject('users.info', { error: 'internal_error', times: Infinity });
  await bot.slack.vote(message, 'up', { user: bot.member });
  expect((await eventually(() => bot.slack.privateRepliesIn(channel)[0])).text).toContain('Your vote is saved');
  lift();
  bot.storeFile.exec('UPDATE errands SET due_at = 0');
  await bot.hurried(() => visibleText(message).includes('👍 1'));
});
