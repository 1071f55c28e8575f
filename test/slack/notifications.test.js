import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { queuedNotices as watchQueue } from '../../src/slack/delivery/tell-asker.ts';
import { QUEUED } from '../../src/slack/messages/notices.ts';
import { tableIn, visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

const HOUR_MS = 3_600_000;
const NAMES = 'SELECT name FROM head';
const MANY_ROWS = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200) SELECT i FROM n';
const BLEND = "SELECT name FROM head WHERE {{LLMMap('Is this name short?', name)}} = TRUE";

let bot;
let slack;
let user;
let channel;
beforeAll(async () => {
  const env = { ASKROWS_NOTIFY_AFTER_MS: '60000', ASKROWS_CONCURRENCY: '1', ASKROWS_BLEND_CONFIRM_CALLS: '2' };
  bot = await startBot({ env });
  ({ slack, member: user } = bot);
  await bot.command('/ask-admin sharing rows', { user: bot.admin, channel: await bot.boundChannel() });
});
beforeEach(async () => {
  channel = await bot.boundChannel();
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

const isNotification = ({ text, blocks }) => !blocks && text.startsWith('<@');
const notifications = (where = channel) => slack.messagesIn(where).filter(isNotification);
const queuedNotices = () => slack.privateRepliesIn(channel).filter(({ text }) => text === QUEUED);
const ask = () => slack.command('/ask who are the heads', { user, channel });
const outboxIsEmpty = () => bot.hurried(() => !bot.storeFile.prepare('SELECT 1 FROM errands').get());

/** Keeps the only worker busy while `act` runs, and makes all that was asked meanwhile an hour old. */
async function whileBusy(act, ...replies) {
  const held = Promise.withResolvers();
  const before = bot.model.requests.length;
  bot.script(held.promise, ...replies);
  await slack.command('/ask take your time', { user, channel: await bot.boundChannel() });
  await eventually(() => bot.model.requests.length > before);
  try {
    return await act();
  } finally {
    bot.storeFile.exec(`UPDATE questions SET waiting_since = waiting_since - ${HOUR_MS} WHERE state = 'queued'`);
    held.resolve('SELECT 1');
    await bot.settled();
  }
}

async function askQuickly(reply) {
  bot.script(reply);
  await ask();
  await bot.settled();
  return slack.messagesIn(channel)[0];
}

describe('a reply is followed by a new message', () => {
  test('not when it is quick, even if its file arrives much later', async () => {
    const failed = Promise.withResolvers();
    slack.inject('files.getUploadURLExternal', { status: 500, until: failed.promise });
    const asking = askQuickly(MANY_ROWS);
    await eventually(() => slack.calls.some(({ method }) => method === 'files.getUploadURLExternal'));
    failed.resolve();
    await eventually(() => bot.storeFile.prepare('SELECT 1 FROM questions WHERE retries > 0').get());
    bot.storeFile.exec(`UPDATE questions SET waiting_since = waiting_since - ${HOUR_MS}`);
    expect(tableIn(await asking)).toHaveLength(100);
    expect([notifications(), queuedNotices()]).toEqual([[], []]);
  });

  test.each([
    [NAMES, 'your answer is ready.'],
    ['DELETE FROM head', 'I could not answer your question. My reply to it says why.'],
    ['CLARIFY: by age | by name', 'your question needs a choice from you.'],
  ])('when "%s" was slow, in its thread and with nothing of the data', async (reply, news) => {
    await whileBusy(ask, reply);
    const [answer] = slack.messagesIn(channel);
    expect(notifications()).toMatchObject([{ text: `<@${user}>, ${news}`, thread_ts: answer.ts }]);
  });

  test('in the thread of a mention, and only in private where answers are private', async () => {
    const { ts } = await whileBusy(() => slack.mention('who are the heads', { user, channel }), NAMES);
    expect(notifications()).toMatchObject([{ thread_ts: ts }]);
    await bot.command('/ask-admin answers direct', { user: bot.admin, channel });
    await whileBusy(ask, NAMES);
    expect([notifications().length, notifications(slack.dmOf(user)).length]).toEqual([1, 1]);
  });

  test.each([
    ['Slack fails the post', 'chat.postMessage', { status: 500, when: isNotification }],
    ['Slack limits the post', 'chat.postMessage', { retryAfter: 1, when: isNotification }],
    ['the reply to the post is lost', 'chat.postMessage', { loseReply: true, when: isNotification }],
    ['the answer is delivered again for its file', 'files.getUploadURLExternal', { status: 500 }],
  ])('once, when %s', async (_, method, fault) => {
    slack.inject(method, fault);
    await whileBusy(ask, MANY_ROWS);
    await outboxIsEmpty();
    expect(notifications()).toHaveLength(1);
  });

  test('at once when it needs a go-ahead, and the wait for the answer counts from the click', async () => {
    const message = await askQuickly(BLEND);
    expect(notifications()).toMatchObject([{ text: `<@${user}>, your question needs your go-ahead.` }]);
    bot.storeFile.exec(`UPDATE questions SET asked_at = asked_at - ${HOUR_MS}`);
    bot.script('true');
    await slack.press(message, 'Go ahead', { user });
    await bot.settled();
    expect([tableIn(message).length, notifications().length]).toEqual([4, 1]);
  });
});

test('while every worker is busy, a question and a click each get one private notice', async () => {
  const message = await askQuickly('CLARIFY: by age | by name');
  const other = slack.addUser();
  await whileBusy(async () => {
    await slack.press(message, 'by age', { user });
    await slack.mention('who are the heads', { user: other, channel });
    await eventually(() => queuedNotices().length === 2);
    expect(await bot.store.questions.hasLongQueued(0)).toBe(false);
  }, NAMES);
  expect(
    queuedNotices()
      .map((notice) => notice.user)
      .sort(),
  ).toEqual([user, other]);
  expect(notifications()).toHaveLength(2);
});

test('the store is searched for queued questions only just after a request, or until it answers', async () => {
  const search = vi.spyOn(bot.store.questions, 'hasLongQueued');
  vi.useFakeTimers();
  onTestFinished(() => {
    vi.useRealTimers();
    search.mockRestore();
  });
  const notices = watchQueue({ store: bot.store, limits: { notifyAfterMs: 0 }, logger: { debug() {} } });
  const searchesInAnHour = async () => {
    search.mockClear();
    await vi.advanceTimersByTimeAsync(HOUR_MS);
    return search.mock.calls.length;
  };
  expect(await searchesInAnHour()).toBe(0);
  notices.watch();
  notices.watch();
  expect(await searchesInAnHour()).toBe(3);
  for (let failure = 0; failure < 5; failure++) search.mockRejectedValueOnce(new Error('The store is away'));
  notices.watch();
  expect(await searchesInAnHour()).toBe(6);
});

describe('an attached file', () => {
  const files = [{ id: 'F1', name: 'sales.csv' }];

  test('is said to be unread in the answer, which keeps saying so after a vote', async () => {
    bot.script(NAMES);
    await slack.mention('who is in this list', { user, channel, files });
    await bot.settled();
    const [answer] = slack.messagesIn(channel);
    await slack.vote(answer, 'up', { user });
    await eventually(() => visibleText(answer).includes('👍'));
    expect(visibleText(answer)).toMatch(/cannot read attached files.*Ida/s);
  });

  test.each([
    ['no text', ''],
    ['no text field', undefined],
  ])('in a message with %s gets one word, and the model is not asked', async (_, text) => {
    const sender = slack.addUser();
    const dm = slack.dmOf(sender);
    const before = bot.model.requests.length;
    const event = { type: 'message', subtype: 'file_share', channel_type: 'im', channel: dm, user: sender, ts: '1.1' };
    for (const retry of [0, 1]) await slack.event({ ...event, text, files }, { retry });
    await bot.settled();
    expect(slack.messagesIn(dm)).toMatchObject([{ text: expect.stringContaining('cannot read attached files') }]);
    expect(bot.model.requests).toHaveLength(before);
  });
});
