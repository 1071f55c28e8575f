import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

let bot;
let slack;
let channel;
let user;
beforeAll(async () => {
  bot = await startBot();
  ({ slack, member: user } = bot);
});
beforeEach(async () => {
  channel = await bot.boundChannel();
});
afterAll(() => bot?.close());

const examplesOf = async (question, database = 'staff') =>
  (await bot.store.examples.list(database)).filter((example) => example.question === question);
const shows = (message, text) => eventually(() => visibleText(message).includes(text));

test('a double click and a second voter make one example and one line of the dataset', async () => {
  const message = await bot.ask('count the heads', 'SELECT count(*) FROM head', { channel });
  await Promise.all([user, user, slack.addUser()].map((voter) => slack.vote(message, 'up', { user: voter })));
  await shows(message, '👍 2 · Saved as an example');
  expect(await examplesOf('count the heads')).toMatchObject([{ level: 'confirmed' }]);
  const { stdout } = await bot.cli(['dataset', 'export', '--db', 'staff']);
  expect(stdout.split('\n').filter((line) => line.includes('count the heads'))).toHaveLength(1);
  expect(slack.messagesIn(channel)).toHaveLength(1);
});

test('nothing is learned without a vote, and a thumbs-down takes a thumbs-up back', async () => {
  const message = await bot.ask('mean age', 'SELECT avg(age) FROM head', { channel });
  expect(await examplesOf('mean age')).toEqual([]);
  await slack.vote(message, 'up', { user });
  await shows(message, 'Saved as an example');
  await slack.vote(message, 'down', { user });
  await shows(message, '👎 1 · Not used as an example');
  expect(await examplesOf('mean age')).toEqual([]);
});

test("an admin's thumbs-up verifies the example", async () => {
  const message = await bot.ask('least age', 'SELECT min(age) FROM head', { channel });
  await slack.vote(message, 'up', { user: bot.admin });
  await shows(message, 'Saved');
  expect(await examplesOf('least age')).toMatchObject([{ level: 'verified' }]);
});

test('neither an example nor an answer crosses to a channel on another database', async () => {
  const sql = 'SELECT max(age) AS oldest FROM head';
  const message = await bot.ask('greatest age', sql, { channel });
  await slack.vote(message, 'up', { user });
  await shows(message, 'Saved');
  const other = await bot.ask('greatest age', sql, { channel: await bot.boundChannel({}, 'archive') });
  expect(visibleText(other).split('\n')).toContain('99');
  expect(bot.lastPrompt()).not.toContain(sql);
  expect(await examplesOf('greatest age', 'archive')).toEqual([]);
});

test.each([
  ['a guest', () => ({ user: slack.addUser({ is_restricted: true }) })],
  ['someone from another organisation', () => ({ user: slack.addUser({ team_id: 'T0OTHER' }) })],
  ['someone Slack does not know', () => ({ user: 'U0UNKNOWN' })],
  ['another channel', async () => ({ user, channel: await bot.boundChannel() })],
])('a click from %s is not counted, and leaves the answer as it was', async (question, clicker) => {
  const message = await bot.ask(question, 'SELECT 1', { channel });
  const before = structuredClone(message);
  const from = { channel, ...(await clicker()) };
  await slack.vote(message, 'up', from);
  expect((await eventually(() => slack.privateRepliesIn(from.channel)[0])).text).toContain('not counted');
  expect(message).toEqual(before);
  expect(await examplesOf(question)).toEqual([]);
});

test('a vote that cannot be shown is kept, and the voter is told', async () => {
  const message = await bot.ask('unshown', 'SELECT 1', { channel });
  slack.inject('chat.update', { error: 'edit_window_closed' });
  await slack.vote(message, 'up', { user });
  expect((await eventually(() => slack.privateRepliesIn(channel)[0])).text).toContain('vote is saved');
  expect(await examplesOf('unshown')).toHaveLength(1);
});

test('a vote whose checks are slow is acked, and survives a shutdown', async () => {
  const message = await bot.ask('slow', 'SELECT 1', { channel });
  const held = Promise.withResolvers();
  slack.inject('conversations.info', { until: held.promise });
  expect(await slack.vote(message, 'up', { user })).toMatchObject({ acked: true });
  const exit = bot.kill('SIGTERM');
  await eventually(() => bot.log().includes('Stopping'));
  held.resolve();
  await exit;
  expect(await examplesOf('slow')).toHaveLength(1);
});

test('a vote that was acked before its checks outlives a kill, and is checked all the same', async () => {
  await bot.start();
  const message = await bot.ask('killed', 'SELECT 1', { channel });
  const guest = slack.addUser({ is_restricted: true });
  const lift = slack.inject('users.info', { until: new Promise(() => {}), times: Number.POSITIVE_INFINITY });
  await Promise.all([user, guest].map((voter) => slack.vote(message, 'up', { user: voter })));
  await bot.kill('SIGKILL');
  lift();
  bot.storeFile.exec('UPDATE errands SET due_at = 0');
  await bot.start();
  await bot.hurried(() => visibleText(message).includes('👍 1') && slack.privateRepliesIn(channel).length > 0);
  expect(slack.privateRepliesIn(channel)).toMatchObject([
    { user: guest, text: expect.stringContaining('not counted') },
  ]);
});

test('a click that is counted late undoes neither a later vote nor a recall', async () => {
  const message = await bot.ask('late', 'SELECT 2', { channel });
  const { id: questionId } = bot.storeFile.prepare('SELECT id FROM questions WHERE placeholder_ts = ?').get(message.ts);
  const cast = (direction, clickedAt) =>
    bot.store.votes.cast({ questionId, userId: user, isAdmin: true, direction, clickedAt });
  await cast('down', 2);
  expect(await cast('up', 1)).toMatchObject({ up: 0, down: 1 });
  await bot.store.recalls.recall({ questionId, wrongSql: 'SELECT 2', comment: '', adminId: null });
  expect(await cast('up', 3)).toMatchObject({ up: 0 });
  expect((await bot.store.questions.find(questionId)).recall).toMatchObject({ kind: 'withdrawn' });
});
