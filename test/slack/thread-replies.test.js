import { globSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { scheduleKey } from '../../src/store/questions/questions.ts';
import { openStore } from '../../src/store/store.ts';
import { createStoppableDatabase } from '../support/faults/stoppable-database.js';
import { postgresFixture } from '../support/postgres.js';
import { scratchDir } from '../support/scratch.js';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, prepareBot, startBot } from '../support/slack/bot.js';

const SQL = 'SELECT name FROM head ORDER BY name';
/** Only messages that are not meant for the bot have this word. */
const GOSSIP = 'zanzibar';

/** The files under the bot's data folder, and its log, that hold a text. */
function placesWith(bot, text) {
  const folder = bot.env.ASKROWS_DATA_DIR;
  const files = globSync('**', { cwd: folder }).map((name) => join(folder, name));
  const holding = files.filter((file) => statSync(file).isFile() && readFileSync(file).includes(text));
  return bot.log().includes(text) ? [...holding, 'the log'] : holding;
}

describe.each(['socket', 'http'])('replies without a mention (%s)', (transport) => {
  let bot;
  let slack;
  let user;
  let colleague;
  let channel;
  beforeAll(async () => {
    bot = await startBot({ transport, env: { ASKROWS_QUESTIONS_PER_HOUR: '1000' } });
    ({ slack, member: user } = bot);
    colleague = slack.addUser();
    bot.script(SQL);
  });
  beforeEach(async () => {
    channel = await bot.boundChannel();
  });
  afterEach(async () => {
    await bot.settled();
    expect(slack.violations).toEqual([]);
  });
  afterAll(() => bot?.close());

  const asked = () => bot.storeFile.prepare('SELECT text FROM questions WHERE channel_id = ?').pluck().all(channel);

  /** Mentions the bot, and gives the fields of its asker's replies in that thread. */
  async function openThread() {
    const { ts } = await slack.mention('the heads', { user, channel });
    await bot.settled();
    return { user, channel, thread_ts: ts };
  }

  /** Writes a message, and resolves to whether it became a question. */
  async function asks(text, fields) {
    const before = asked().length;
    expect((await slack.say(text, fields)).acked).toBe(true);
    await bot.settled();
    return asked().length > before;
  }

  test.each(['public', 'private'])('the asker goes on under a mention in a %s channel', async (kind) => {
    channel = await bot.boundChannel({ kind });
    const thread = await openThread();
    bot.script('the heads over 56', SQL);
    expect(await asks('over 56', thread)).toBe(true);
    expect(slack.messagesIn(channel)[1].thread_ts).toBe(thread.thread_ts);
    expect(visibleText(slack.messagesIn(channel)[1])).toContain('Understood as: the heads over 56');
    expect(await asks('by age', { ...thread, subtype: 'thread_broadcast' })).toBe(true);
  });

  test('the asker goes on under the answer to a command', async () => {
    const { ts } = await bot.ask('the heads', SQL, { channel });
    expect(await asks('over 56', { user, channel, thread_ts: ts })).toBe(true);
  });

  test('once somebody else writes, a mention is needed, and it opens the thread to its writer alone', async () => {
    const thread = await openThread();
    const theirs = { ...thread, user: colleague };
    expect(await asks(`${GOSSIP}?`, theirs)).toBe(false);
    expect(await asks(`yes, ${GOSSIP}`, thread)).toBe(false);
    await slack.mention('over 56', thread);
    expect(await asks('by age', thread)).toBe(true);
    await slack.mention('count them', theirs);
    expect(await asks('by name', theirs)).toBe(true);
    expect(await asks(GOSSIP, thread)).toBe(false);
    expect(await asks(GOSSIP, theirs)).toBe(false);
    expect(slack.privateRepliesIn(channel)).toEqual([]);
  });

  test.each(['<@U0OTHER>', '<!here>', '<!subteam^S0SALES|@sales>'])('a mention of %s ends it', async (mention) => {
    const thread = await openThread();
    expect(await asks('', { ...thread, wire: `${GOSSIP} ${mention}` })).toBe(false);
    expect(await asks(GOSSIP, thread)).toBe(false);
  });

  test('two replies that come at once keep their order', async () => {
    const thread = await openThread();
    const theirs = slack.say(GOSSIP, { ...thread, user: colleague });
    // Two requests over HTTP have no order of their own.
    if (transport === 'http') await theirs;
    await Promise.all([theirs, slack.say(GOSSIP, thread)]);
    expect(asked()).toEqual(['the heads']);
  });

  test.each(['message', 'app_mention'])('a mention is one question, when %s comes first', async (first) => {
    const { ts } = await slack.mention('the heads', { user, channel, first });
    const thread = { user: colleague, channel, thread_ts: ts };
    await slack.mention('over 56', { ...thread, first });
    await slack.say('by age', thread);
    await bot.settled();
    expect(asked().sort()).toEqual(['by age', 'over 56', 'the heads']);
    expect(slack.messagesIn(channel)).toHaveLength(3);
  });

  test('an event that Slack sends again is judged by its place in the thread', async () => {
    const thread = await openThread();
    const theirs = await slack.say(GOSSIP, { ...thread, user: colleague });
    const own = await slack.say(GOSSIP, thread);
    await slack.mention('over 56', thread);
    expect(await asks(GOSSIP, { ...thread, ts: own.ts, retry: 1 })).toBe(false);
    await slack.say(GOSSIP, { ...thread, user: colleague, ts: theirs.ts, retry: 1 });
    const ts = slack.nextTs();
    expect(await asks('by age', { ...thread, ts })).toBe(true);
    expect(await asks('by age', { ...thread, ts, retry: 1 })).toBe(false);
  });

  test("a colleague's reply that comes late still ends it", async () => {
    const thread = await openThread();
    const ts = slack.nextTs();
    await asks('over 56', thread);
    await slack.say(GOSSIP, { ...thread, user: colleague, ts });
    expect(await asks(GOSSIP, thread)).toBe(false);
  });

  test('edits, deletions, joins, bots and thanks neither ask nor interrupt', async () => {
    const thread = await openThread();
    const message = { ...thread, user: colleague, text: GOSSIP };
    for (const fields of [
      { channel, subtype: 'message_changed', message },
      { channel, subtype: 'message_deleted', previous_message: message },
      { channel, subtype: 'channel_join', user: colleague },
      { ...thread, user: 'U0OTHERBOT', bot_id: 'B0OTHER' },
      { ...thread, user: 'USLACKBOT' },
    ]) {
      expect(await asks(GOSSIP, fields)).toBe(false);
    }
    for (const text of ['Great, thanks!', ':+1::skin-tone-3:', '']) expect(await asks(text, thread)).toBe(false);
    expect(await asks('thanks, now by age', thread)).toBe(true);
  });

  test('help leaves the thread as it was', async () => {
    const thread = await openThread();
    await asks('help', thread);
    expect(await asks('by age', thread)).toBe(true);
    const { ts } = await slack.mention('help', { user, channel });
    await bot.settled();
    expect(await asks(GOSSIP, { ...thread, thread_ts: ts })).toBe(false);
  });

  test('the reason for a thumbs-down does not open the thread again', async () => {
    const thread = await openThread();
    await slack.say(GOSSIP, { ...thread, user: colleague });
    const form = await bot.object(slack.messagesIn(channel)[0], user);
    const { action_id } = form.blocks.find(({ type }) => type === 'input').element;
    await bot.fill(user, { [action_id]: 'it should only count heads over 56' });
    await eventually(() => slack.messagesIn(channel).length === 2);
    expect(await asks(GOSSIP, thread)).toBe(false);
  });

  test('under a scheduled post, its owner needs a mention too', async () => {
    const { ts } = await bot.ask('the heads', SQL, { channel });
    const makeRun = bot.storeFile.prepare(
      "UPDATE questions SET unique_key = ?, schedule_id = 'S' WHERE placeholder_ts = ?",
    );
    makeRun.run(scheduleKey('S', 1), ts);
    const thread = { user, channel, thread_ts: ts };
    expect(await asks(`well done, ${GOSSIP}`, thread)).toBe(false);
    await slack.mention('over 56', thread);
    expect(await asks('by age', thread)).toBe(true);
  });

  test("where answers go by direct message, or no longer come, the channel's threads need a mention", async () => {
    const earlier = await openThread();
    await bot.store.bindings.set(channel, { directOnly: true });
    const moved = await openThread();
    for (const thread of [earlier, moved]) expect(await asks(GOSSIP, thread)).toBe(false);
    await bot.store.bindings.set(channel, { directOnly: false });
    expect(await asks(GOSSIP, moved)).toBe(false);
    await bot.store.bindings.unbind(channel);
    expect(await asks(GOSSIP, earlier)).toBe(false);
  });

  test('other messages get no reply, and leave no trace', async () => {
    const calls = slack.calls.length;
    const { ts } = await slack.say(GOSSIP, { user, channel });
    expect(await asks(GOSSIP, { user, channel, thread_ts: ts })).toBe(false);
    expect(slack.calls.slice(calls).filter(({ args }) => args.channel === channel)).toEqual([]);
    expect([...placesWith(bot, GOSSIP), ...placesWith(bot, ts)]).toEqual([]);
  });
});

test.skipIf(!postgresFixture.available)('while the store is down, replies wait in memory, in their order', async () => {
  const home = await createStoppableDatabase();
  const store = await openStore({ dataDir: scratchDir(), url: home.location });
  const bot = await startBot({ env: { ASKROWS_STORE_URL: home.url } });
  onTestFinished(async () => {
    await Promise.all([bot.close(), store.close()]);
    await home.close();
  });
  const { slack, member: user } = bot;
  const channel = slack.addChannel({ members: [user] });
  await store.bindings.bind(channel, 'staff');
  const answers = () => slack.messagesIn(channel).filter((message) => visibleText(message).includes('Quillon'));
  bot.script(SQL);
  const thread = { user, channel, thread_ts: (await slack.mention('the heads', { user, channel })).ts };
  await eventually(() => answers().length === 1);

  await home.stop({ isCrash: true });
  const sent = await Promise.all([
    slack.say(GOSSIP, { user, channel }),
    slack.say('over 56', thread),
    slack.say(GOSSIP, { ...thread, user: slack.addUser() }),
    slack.say(GOSSIP, thread),
  ]);
  expect(sent.map(({ acked }) => acked)).toEqual([true, true, true, true]);
  expect(placesWith(bot, GOSSIP)).toEqual([]);
  home.start();
  await slack.mention('by age', thread);
  await eventually(() => answers().length === 3);
  expect(await store.questions.inThread(channel, thread.thread_ts)).toMatchObject([
    { isInterrupted: false },
    { isInterrupted: true },
    {},
  ]);
  expect(placesWith(bot, GOSSIP)).toEqual([]);
});

test('an app without the history scopes needs a mention, and its help says so', async () => {
  const bot = await prepareBot();
  onTestFinished(() => bot.close());
  const { slack, member: user } = bot;
  for (const scope of ['channels:history', 'groups:history']) slack.grantedScopes.delete(scope);
  await bot.start();
  const channel = await bot.boundChannel();
  const thread = { user, channel, thread_ts: (await bot.ask('the heads', SQL, { channel })).ts };
  await slack.say('over 56', thread);
  await slack.mention('by age', thread);
  await bot.settled();
  expect(slack.messagesIn(channel)).toHaveLength(2);
  expect(await bot.command('/ask help', { user, channel })).toContain('mention me in the thread');
  expect(slack.violations).toEqual([]);
});
