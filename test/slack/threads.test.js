import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { liveTokens, tableIn, visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

let bot;
let slack;
let user;
let channel;
beforeAll(async () => {
  bot = await startBot();
  ({ slack, member: user } = bot);
});
beforeEach(async () => {
  channel = await bot.boundChannel();
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

const ALL = 'SELECT name FROM head ORDER BY name';
const OLD = 'SELECT name FROM head WHERE age > 56 ORDER BY name';
const shows = (message, text) => eventually(() => visibleText(message).includes(text));
const lastPrivate = async (count = 1) => (await eventually(() => slack.privateRepliesIn(channel)[count - 1])).text;

/** Mentions the bot, and resolves to its finished message. */
async function mention(text, replies, fields) {
  bot.script(...replies);
  await slack.mention(text, { user, channel, ...fields });
  await bot.settled();
  return slack.messagesIn(channel).at(-1);
}

async function askAtTop(question, reply) {
  bot.script(reply);
  await slack.command(`/ask ${question}`, { user, channel });
  await bot.settled();
  return slack.messagesIn(channel).at(-1);
}

describe('a mention in a thread', () => {
  test.each(['disputed', 'marked'])('does not build on the SQL of an answer that is %s', async (standing) => {
    const sql = `SELECT '${standing}' AS wrong`;
    const first = await askAtTop(`${standing} figure`, sql);
    if (standing === 'disputed') await bot.object(first, user);
    else {
      await askAtTop('its twin', sql);
      const [{ id }] = await bot.store.questions.answersFrom('staff', 1);
      await bot.store.recalls.recall({ questionId: id, wrongSql: sql, comment: '', adminId: null });
      await bot.store.recalls.markRelated(id);
    }
    await mention('doubled', ['the figure doubled', 'SELECT 2'], { thread_ts: first.ts });
    expect(bot.lastPrompt()).toContain('the figure doubled');
    expect(bot.lastPrompt()).not.toContain(sql);
  });

  test('continues from the latest answer, and a thumbs-up saves the question as understood', async () => {
    const first = await askAtTop('names of the heads', ALL);
    const thread = { thread_ts: first.ts };
    const second = await mention('only those over 56', ['names of the heads over 56', OLD], thread);
    expect(bot.lastPrompt()).toContain(ALL);
    expect(second).toMatchObject(thread);
    expect(visibleText(second)).toMatch(/asked: only those over 56\s+Understood as: names of the heads over 56/);
    expect(tableIn(second).flat()).toEqual(['Name', 'Omar', 'Quillon']);

    await mention('and the weather', ['weather of the heads', 'CANNOT ANSWER: no weather'], thread);
    const colleague = { ...thread, user: slack.addUser() };
    await mention('count them', ['number of heads over 56', 'SELECT count(*) FROM head WHERE age > 56'], colleague);
    expect(bot.model.requests.at(-2).messages.at(-1).content).toContain('names of the heads over 56');
    expect(bot.lastPrompt()).toContain(OLD);

    await slack.vote(second, 'up', { user });
    await shows(second, 'Saved as an example');
    expect(visibleText(second)).toContain('Understood as');
    expect(await bot.store.examples.list('staff')).toMatchObject([
      { question: 'names of the heads over 56', sql: OLD },
    ]);
  });

  test('waits for an answer that is still being worked out', async () => {
    const slow = Promise.withResolvers();
    bot.script(slow.promise, 'slow names over 56', OLD);
    const { ts } = await slack.mention('slow names', { user, channel });
    await eventually(() => bot.lastPrompt().includes('slow names'));
    await slack.mention('over 56', { user, channel, thread_ts: ts });
    await eventually(() =>
      bot.storeFile.prepare("SELECT 1 FROM questions WHERE text = 'over 56' AND due_at > asked_at").get(),
    );
    slow.resolve(ALL);
    await bot.settled();
    expect(visibleText(slack.messagesIn(channel)[1])).toContain('Understood as: slow names over 56');
  });

  test('starts afresh in another thread, and once the channel asks another database', async () => {
    const first = await mention('ages of the heads', ['SELECT age FROM head']);
    expect(visibleText(await mention('elsewhere', [ALL], { thread_ts: '1.000001' }))).not.toContain('Understood');
    await bot.store.bindings.bind(channel, 'archive');
    const after = await mention('names', [ALL], { thread_ts: first.thread_ts });
    expect(visibleText(after)).toContain('Noor');
    expect(bot.lastPrompt()).not.toContain('ages of the heads');
  });

  test("is under today's permissions", async () => {
    const { ts } = await askAtTop('the memos', 'SELECT note FROM memo');
    await mention('and more', [], { thread_ts: ts, user: slack.addUser({ is_restricted: true }) });
    expect(await lastPrivate()).toContain('Guests');
    await bot.store.bindings.bind(channel, 'staff', ['head']);
    await mention('and heads', ['the heads', ALL], { thread_ts: ts });
    expect(bot.lastPrompt()).not.toContain('FROM memo');
  });
});

describe('a question with several readings', () => {
  const READINGS = 'CLARIFY: the oldest | the <!here> first hired';

  test('offers them to its asker alone, and goes on once, in the same message', async () => {
    const message = await askAtTop('the senior head', READINGS);
    const offered = structuredClone(message);
    expect(liveTokens(message)).toEqual([`<@${user}>`]);
    await slack.press(offered, 'the oldest', { user: bot.admin });
    expect(await lastPrivate()).toContain(`Only <@${user}>`);

    bot.script('SELECT name FROM head ORDER BY age DESC LIMIT 1');
    await slack.press(offered, 'the oldest', { user });
    await shows(message, 'Quillon');
    await slack.press(offered, 'the <!here> first hired', { user });
    expect(await lastPrivate(2)).toContain('decided already');
    expect(slack.messagesIn(channel)).toEqual([message]);

    await slack.vote(message, 'up', { user });
    await shows(message, 'Saved as an example');
    expect((await bot.store.examples.list('staff')).at(-1).question).toMatch(/the senior head.*the oldest/);
  });

  test('keeps what a follow-up was understood to mean', async () => {
    const { ts } = await askAtTop('list the heads', ALL);
    const message = await mention('the senior one', ['the senior one of the heads', READINGS], { thread_ts: ts });
    bot.script(OLD);
    await slack.press(message, 'the oldest', { user });
    await shows(message, 'Omar');
    expect(visibleText(message)).toMatch(/Understood as: the senior one of the heads.*the oldest/);
  });

  test('can be settled in words, in its thread', async () => {
    const { ts } = await askAtTop('the best head', READINGS);
    const message = await mention('by age', ['the best head by age', OLD], { thread_ts: ts });
    expect(visibleText(message)).toContain('Understood as: the best head by age');
  });

  test('checks access at the click', async () => {
    const message = await askAtTop('the top head', READINGS);
    await bot.store.bindings.bind(channel, 'archive');
    await slack.press(message, 'the oldest', { user });
    expect(await lastPrivate()).toContain('bound to other data');
  });
});
