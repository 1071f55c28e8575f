import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { hasRedis, startRedis } from '../support/redis-server.js';
import { tableIn, visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';
import { manifest } from '../support/slack/workspace.js';

const OLDER = 'SELECT count(*) FROM head WHERE age > 56';
const withRedis = hasRedis();

for (const [transport, queue] of [
  ['socket', 'the process'],
  ['http', 'the process'],
  ['socket', 'Redis'],
  ['http', 'Redis'],
]) {
  describe.skipIf(queue === 'Redis' && !withRedis)(`over ${transport}, queued in ${queue}`, () => {
    let bot;
    let redis;
    beforeAll(async () => {
      redis = queue === 'Redis' ? await startRedis() : undefined;
      bot = await startBot({ transport, env: redis && { REDIS_URL: redis.url } });
    });
    afterAll(async () => {
      await bot?.close();
      await redis?.stop();
    });

    test('an admin binds, a member asks, and a thumbs-up teaches the next question', async () => {
      const { slack, member, admin } = bot;
      const channel = slack.addChannel({ kind: 'private' });
      expect(await bot.command('/ask-admin bind staff', { user: admin, channel })).toContain('now bound to `staff`');

      const model = Promise.withResolvers();
      bot.replies.set('how many heads have age > 56', model.promise);
      expect(await slack.command('/ask how many heads have age > 56', { user: member, channel })).toMatchObject({
        acked: true,
      });
      const message = await eventually(() => slack.messagesIn(channel)[0]);
      expect(visibleText(message)).toMatch(new RegExp(`<@${member}>.*how many heads have age > 56.*Working`, 's'));

      model.resolve(OLDER);
      await bot.settled();
      expect(slack.messagesIn(channel)).toEqual([message]);
      expect(visibleText(message).split('\n')).toEqual(expect.arrayContaining(['2', OLDER]));
      expect(tableIn(message)).toBeUndefined();

      await slack.vote(message, 'up', { user: member });
      await eventually(() => visibleText(message).includes('Saved as an example'));
      await bot.ask('how many heads have age > 60', 'SELECT 1', { channel });
      expect(bot.lastPrompt()).toContain(OLDER);
    });

    test('a mention is answered once, in its thread, despite retries, new event ids and edits', async () => {
      const { slack, member: user } = bot;
      const channel = await bot.boundChannel();
      bot.replies.set('list the heads', 'SELECT name, age FROM head ORDER BY age');
      const first = { user, channel, ts: slack.nextTs(), eventId: 'Ev1' };
      await Promise.all([
        slack.mention('list the heads', first),
        slack.mention('list the heads', { ...first, retry: 1 }),
        slack.mention('list the heads', { ...first, eventId: 'Ev2' }),
      ]);
      await bot.settled();
      await slack.mention('list the heads, please', { ...first, eventId: 'Ev3', edited: { user, ts: slack.nextTs() } });
      await bot.settled();
      expect(slack.messagesIn(channel)).toMatchObject([{ thread_ts: first.ts, updates: 1 }]);
      expect(tableIn(slack.messagesIn(channel)[0]).slice(0, 2)).toEqual([
        ['Name', 'Age'],
        ['Ida', '41'],
      ]);
    });

    test('direct messages get answers, files and schedules', async () => {
      const { slack, member: user } = bot;
      bot.replies.set('every long name', "SELECT name, printf('%.3000c', 'x') AS filler FROM head");
      await slack.directMessage('every long name', { user });
      await bot.settled();
      const [message] = slack.messagesIn(slack.dmOf(user));
      expect(slack.filesIn(message.channel)).toMatchObject([{ filename: 'result.csv', thread_ts: message.ts }]);
      await slack.press(message, 'Repeat this', { user });
      await slack.submit(await eventually(() => slack.modals.get(user)), {}, { user });
      await eventually(() => slack.messagesIn(message.channel)[1]?.text.startsWith('Scheduled.'));

      const channel = await bot.boundChannel();
      await bot.store.bindings.set(channel, { directOnly: true });
      await bot.ask('quietly', 'SELECT 1', { channel });
      expect(slack.messagesIn(message.channel)).toHaveLength(3);
    });

    test('row access that names a user group looks its members up', async () => {
      const channel = await bot.boundChannel({}, 'archive');
      await bot.command(`/ask-admin access set ${bot.slack.addGroup([bot.member])} desk=3`, {
        user: bot.admin,
        channel,
      });
      await bot.ask('what is my desk', 'SELECT :desk AS desk', { channel });
      expect(bot.slack.messagesIn(bot.slack.dmOf(bot.member)).at(-1).text).toContain('Desk: 3.');
    });

    test('manifest.yml has the scopes that all this needed, and no others', () => {
      expect(bot.slack.violations).toEqual([]);
      expect([...bot.slack.scopesUsed].sort()).toEqual(manifest.oauth_config.scopes.bot);
    });

    test('SIGTERM lets a running question finish, and the log holds no token, question or row', async () => {
      const channel = await bot.boundChannel();
      const model = Promise.withResolvers();
      bot.replies.set('who is the eldest', model.promise);
      await bot.slack.command('/ask who is the eldest', { user: bot.member, channel });
      await eventually(() => bot.lastPrompt().includes('who is the eldest'));
      const exit = bot.kill('SIGTERM');
      await eventually(() => bot.log().includes('Stopping'));
      model.resolve('SELECT name FROM head ORDER BY age DESC LIMIT 1');
      expect(await exit).toBe(0);
      expect(visibleText(bot.slack.messagesIn(channel)[0])).toContain('Quillon');
      expect(bot.log()).not.toMatch(/xoxb-|xapp-|signing-secret|eldest|Quillon|\/respond\//);
    });
  });
}
