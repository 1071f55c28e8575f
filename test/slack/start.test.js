import { describe, expect, test } from 'vitest';
import { hasRedis, startRedis } from '../support/redis-server.js';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, prepareBot, startBot } from '../support/slack/bot.js';

describe.concurrent('a running bot', () => {
  test.for([
    ['socket', 'the process'],
    ['http', 'Redis'],
  ])(
    'over %s, queued in %s, finishes after a restart what it held when killed',
    async ([transport, queue], context) => {
      if (queue === 'Redis' && !hasRedis()) context.skip();
      const redis = queue === 'Redis' ? await startRedis() : undefined;
      context.onTestFinished(() => redis?.stop());
      const bot = await startBot({ transport, env: { REDIS_URL: redis?.url, ASKROWS_CONCURRENCY: '2' } });
      context.onTestFinished(bot.close);
      const { slack, member: user } = bot;
      const [running, waiting] = [await bot.boundChannel(), await bot.boundChannel()];
      const retired = await bot.boundChannel({}, 'archive');
      bot.replies.set('before the crash', { stall: true });
      await slack.mention('before the crash', { user, channel: running });
      await slack.command('/ask before the crash', { user, channel: retired });
      await eventually(() => bot.model.requests.length === 2);
      await slack.command('/ask before the crash', { user, channel: waiting });
      await bot.kill('SIGKILL');
      expect([running, waiting].map((channel) => slack.messagesIn(channel).length)).toEqual([1, 0]);

      bot.replies.set('before the crash', 'SELECT 4242');
      await bot.start({ env: { ASKROWS_DB_ARCHIVE: undefined } });
      await bot.settled();
      const shown = (channel) => slack.messagesIn(channel).map(visibleText);
      expect(shown(running)).toEqual([expect.stringContaining('4242')]);
      expect(shown(waiting)).toEqual([expect.stringContaining('4242')]);
      expect(shown(retired)).toEqual([expect.stringContaining('No answer')]);
      expect(slack.privateRepliesIn(retired)).toMatchObject([
        { text: expect.stringMatching(/archive.*no longer set up/) },
      ]);
    },
  );

  test('keeps answering after Slack refreshes the socket, and after it drops', async (context) => {
    const bot = await startBot();
    context.onTestFinished(bot.close);
    const { socket } = bot.slack;
    for (const upset of [socket.refresh, socket.drop]) {
      const before = socket.connections();
      bot.slack.inject('apps.connections.open', { status: 503 });
      upset();
      await eventually(() => socket.connections() > before);
      const channel = await bot.boundChannel();
      expect(visibleText(await bot.ask('still there', 'SELECT 4242', { channel }))).toContain('4242');
    }
  });

  test('can be split into a listener without a model and a worker, and obeys ASKROWS_ADMINS', async (context) => {
    const bot = await prepareBot({ env: { ASKROWS_ADMINS: 'U0CHOSEN' } });
    context.onTestFinished(bot.close);
    await bot.start({ role: 'slack', env: NO_MODEL });
    const channel = bot.slack.addChannel();
    expect(await bot.command('/ask-admin bind staff', { user: bot.admin, channel })).toContain('Only <@U0CHOSEN>');
    expect(await bot.command('/ask anything', { user: bot.member, channel })).toContain('<@U0CHOSEN> can type');
    await bot.command('/ask-admin bind staff', { user: 'U0CHOSEN', channel });

    bot.replies.set('saved only', 'SELECT 4242');
    await bot.slack.command('/ask saved only', { user: bot.member, channel });
    await bot.kill('SIGKILL');
    expect(bot.slack.messagesIn(channel)).toEqual([]);
    await bot.start({ role: 'worker', env: { SLACK_APP_TOKEN: undefined } });
    await bot.settled();
    expect(bot.slack.messagesIn(channel).map(visibleText)).toEqual([expect.stringContaining('4242')]);
  });
});

const NO_MODEL = { OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined, ASKROWS_MODEL: undefined };

test.concurrent.for([
  ['no bot token', { SLACK_BOT_TOKEN: undefined }, /SLACK_BOT_TOKEN/],
  ['no way to hear from Slack', { SLACK_APP_TOKEN: undefined }, /SLACK_APP_TOKEN.*SLACK_SIGNING_SECRET/s],
  ['a bad bot token', { SLACK_BOT_TOKEN: 'xoxb-wrong' }, /turned down SLACK_BOT_TOKEN \(invalid_auth\)/],
  ['a bad app token', { SLACK_APP_TOKEN: 'xapp-wrong' }, /turned down SLACK_APP_TOKEN \(invalid_auth\)/],
  ['no chosen model', NO_MODEL, /ASKROWS_MODEL=local/],
  ['no database', { ASKROWS_DB_STAFF: undefined, ASKROWS_DB_ARCHIVE: undefined }, /ASKROWS_DB_/],
])('start stops with a plain message, given %s', async ([, env, expected], context) => {
  const bot = await prepareBot({ env });
  context.onTestFinished(bot.close);
  const { code, stderr } = await bot.cli(['start']);
  expect(code).toBe(1);
  expect(stderr).toMatch(expected);
  expect(stderr).not.toMatch(/-wrong|^\s+at /m);
});
