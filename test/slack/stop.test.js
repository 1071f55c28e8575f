import { afterAll, beforeAll, expect, test } from 'vitest';
import { spawnCli } from '../support/cli.js';
import { postgresFixture } from '../support/postgres.js';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, prepareBot } from '../support/slack/bot.js';

// The click reaches one process, and the question runs in another.
let bot;
let slack;
let user;
let worker;
let server;
beforeAll(async () => {
  server = postgresFixture.available ? await postgresFixture.create('CREATE TABLE t (n integer)') : undefined;
  const limits = { ASKROWS_CONCURRENCY: '1', ASKROWS_QUERY_TIMEOUT_MS: '600000' };
  bot = await prepareBot({ env: { ...limits, ASKROWS_DB_SERVER: server?.location } });
  ({ slack, member: user } = bot);
  worker = spawnCli(['start', '--role', 'worker'], bot.env);
  await bot.start({ role: 'slack' });
});
afterAll(async () => {
  worker?.kill('SIGKILL');
  await bot?.close();
  await server?.drop();
});

async function startQuestion(reply, database) {
  const channel = await bot.boundChannel({}, database);
  const before = bot.model.requests.length;
  bot.script(reply);
  await slack.command('/ask something slow', { user, channel });
  await eventually(() => bot.model.requests.length > before);
  return slack.messagesIn(channel)[0];
}

test("Stop is for the asker or an admin, hangs up on the model and frees the worker's place", async () => {
  const message = await startQuestion({ stall: true });
  const running = structuredClone(message);
  const notice = async (index) => (await eventually(() => slack.privateRepliesIn(message.channel)[index])).text;
  await slack.press(running, 'Stop', { user: slack.addUser() });
  expect(await notice(0)).toContain('or an admin can stop');
  expect(bot.model.openRequests()).toBe(1);

  await slack.press(running, 'Stop', { user: bot.admin });
  await bot.settled();
  expect(visibleText(message)).toMatch(/Stopped by an admin\.$/);
  await eventually(() => bot.model.openRequests() === 0);
  await slack.press(running, 'Stop', { user });
  expect(await notice(1)).toContain('nothing to stop');
  expect(slack.violations).toEqual([]);
});

test('what a stopped question had spent is recorded', async () => {
  const channel = await bot.boundChannel();
  const before = bot.model.requests.length;
  const usage = { prompt_tokens: 700, completion_tokens: 9 };
  bot.script({ content: 'SELECT nothing_like_it FROM head', usage }, { stall: true });
  await slack.command('/ask something to mend', { user, channel });
  await eventually(() => bot.model.requests.length === before + 2);
  await slack.press(slack.messagesIn(channel)[0], 'Stop', { user });
  await bot.settled();
  const { outcome } = bot.storeFile.prepare('SELECT outcome FROM questions WHERE channel_id = ?').get(channel);
  expect(JSON.parse(outcome).usage).toEqual({ modelCalls: 2, promptTokens: 700, completionTokens: 9 });
});

test.skipIf(!postgresFixture.available)('Stop cancels the query on its server', async () => {
  const message = await startQuestion(
    'SELECT count(*) FROM generate_series(1, 99999) a, generate_series(1, 99999) b',
    'server',
  );
  const isRunning = async () =>
    (
      await server.alter(
        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND pid <> pg_backend_pid() AND query LIKE '%generate_series(1, 99999)%'",
      )
    ).length > 0;
  await eventually(isRunning);
  await slack.press(message, 'Stop', { user });
  await eventually(async () => !(await isRunning()));
  await bot.settled();
  expect(visibleText(message)).toContain('Stopped by the person who asked');
});
