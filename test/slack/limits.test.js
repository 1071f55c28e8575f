import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

const COUNT = 'SELECT count(*) FROM head';
const costing = (tokens) => ({ content: COUNT, usage: { prompt_tokens: tokens, completion_tokens: 0 } });

let bot;
let slack;
beforeAll(async () => {
  bot = await startBot({ env: { ASKROWS_QUESTIONS_PER_HOUR: '3', ASKROWS_DAILY_TOKENS: '100000' } });
  ({ slack } = bot);
  await bot.addWorker();
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

const textsIn = (channel) => slack.messagesIn(channel).map(visibleText);

test('a person gets their hourly number of answers from two workers, and is told when to come back', async () => {
  bot.script(COUNT);
  const [user, channel] = [slack.addUser(), await bot.boundChannel()];
  await Promise.all([1, 2, 3, 4, 5].map((n) => slack.mention(`how many heads ${n}`, { user, channel })));
  await bot.settled();
  expect(slack.messagesIn(channel)).toHaveLength(3);
  const notice = expect.stringMatching(/limit on questions, which is 3 an hour.*ask again in (59|60) minutes/);
  expect(slack.privateRepliesIn(channel).map(({ text }) => text)).toEqual([notice, notice]);
  expect(await bot.command('/ask how many heads', { user, channel })).toEqual(notice);
  expect(await bot.command('/ask help', { user, channel })).toContain('Ask in plain words');

  expect(visibleText(await bot.ask('how many heads', COUNT, { user: slack.addUser(), channel }))).toContain(COUNT);
  // Those that are turned away do not put off the next.
  const age = bot.storeFile.prepare(
    "UPDATE questions SET asked_at = asked_at - 1800000 WHERE user_id = ? AND state = 'delivered'",
  );
  age.run(user);
  await Promise.all([6, 7, 8, 9, 10].map((n) => slack.mention(`how many heads ${n}`, { user, channel })));
  await bot.settled();
  for (const { text } of slack.privateRepliesIn(channel).slice(-5)) expect(text).toMatch(/in (29|30) minutes/);
  age.run(user);
  await slack.command('/ask once more', { user, channel });
  await bot.settled();
  expect(textsIn(channel).at(-1)).toMatch(/once more.*1 row/s);
});

test("a binding's tokens run out for its channel and its direct messages, until an admin raises them", async () => {
  bot.script(costing(60_000));
  const [user, other] = [slack.addUser(), slack.addUser()];
  const channel = await bot.boundChannel({ members: [user, other] });
  await bot.ask('first', COUNT, { user, channel });
  await slack.directMessage('second', { user });
  await bot.settled();
  expect(textsIn(slack.dmOf(user))).toEqual([expect.stringContaining('1 row')]);

  const calls = bot.model.requests.length;
  const refused = visibleText(await bot.ask('third', COUNT, { user: other, channel }));
  expect(refused).toMatch(/budget for the model is used up.*100,000 tokens.*midnight UTC/);
  expect(bot.model.requests).toHaveLength(calls);
  const elsewhere = { user: slack.addUser(), channel: await bot.boundChannel() };
  expect(visibleText(await bot.ask('fourth', COUNT, elsewhere))).toContain('1 row');

  await bot.boundChannel({ members: [user] });
  await slack.directMessage('by another channel', { user });
  await bot.settled();
  expect(textsIn(slack.dmOf(user)).at(-1)).toContain('1 row');

  const admin = { user: bot.admin, channel };
  expect(await bot.command('/ask-admin budget 1.5', admin)).toContain('Nothing was changed');
  expect(await bot.command('/ask-admin budget 150,000', admin)).toContain('120,000, of a budget of 150,000');
  expect(visibleText(await bot.ask('fifth', COUNT, { user: other, channel }))).toContain('1 row');
  await bot.command('/ask-admin budget default', admin);
  expect(await bot.command('/ask-admin status', admin)).toContain('180,000, of a budget of 100,000');
});

test('a call that is still running counts against the budget', async () => {
  const reply = Promise.withResolvers();
  bot.script(reply.promise);
  const channel = await bot.boundChannel();
  await bot.store.bindings.set(channel, { dailyTokens: 10 });
  await slack.command('/ask slow', { user: slack.addUser(), channel });
  await eventually(() => bot.model.openRequests() === 1);
  for (let n = 0; n < 5; n++) await slack.command('/ask quick', { user: slack.addUser(), channel });
  await eventually(() => textsIn(channel).filter((text) => text.includes('used up')).length === 5);
  expect(bot.model.openRequests()).toBe(1);
  reply.resolve(costing(7));
  await bot.settled();
  expect(await bot.command('/ask-admin budget', { user: bot.admin, channel })).toContain(': 7, of a budget of 10');
});
