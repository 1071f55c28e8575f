import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, prepareBot } from '../support/slack/bot.js';

let bot;
let slack;
let user;
let channel;

function useBot({ withoutScope } = {}) {
  beforeAll(async () => {
    bot = await prepareBot();
    ({ slack, member: user } = bot);
    slack.grantedScopes.delete(withoutScope);
    bot.script('SELECT 4242');
    await bot.start();
  });
  beforeEach(async () => {
    channel = await bot.boundChannel();
  });
  afterEach(() => expect(slack.violations).toEqual([]));
  afterAll(() => bot?.close());
}

const shownIn = (where) => slack.messagesIn(where).map(visibleText);
const ONE_ANSWER = [expect.stringContaining('4242')];

async function expectOnlyTheAnswer(where) {
  await bot.settled();
  await bot.hurried(() => shownIn(where).length === 1);
  expect(shownIn(where)).toEqual(ONE_ANSWER);
}

describe('an app with the scopes of manifest.yml', () => {
  useBot();

  test.each([
    ['a command', () => slack.command('/ask how many', { user, channel })],
    ['a mention', () => slack.mention('how many', { user, channel })],
  ])('leaves no placeholder of %s behind when replies to its posts are lost', async (_, ask) => {
    slack.inject('chat.postMessage', { loseReply: true });
    await ask();
    await expectOnlyTheAnswer(channel);
  });

  test('deletes a placeholder that is posted after its worker has died and another has answered', async () => {
    const late = Promise.withResolvers();
    slack.inject('chat.postMessage', { until: late.promise });
    await slack.command('/ask how many', { user, channel });
    await eventually(() =>
      slack.calls.some(({ method, args }) => method === 'chat.postMessage' && args.channel === channel),
    );
    await bot.kill('SIGKILL');
    bot.storeFile.exec('UPDATE questions SET due_at = 1 WHERE due_at IS NOT NULL');
    await bot.start();
    await bot.settled();
    late.resolve();
    await bot.hurried(() =>
      slack.calls.some(({ method, args }) => method === 'chat.delete' && args.channel === channel),
    );
    await expectOnlyTheAnswer(channel);
  });

  test('deletes the placeholder of a question that is turned away before its ts is known', async () => {
    const late = Promise.withResolvers();
    const channels = slack.channels;
    const share = () => Object.assign(channels.get(channel), { is_ext_shared: true }) && (late.resolve() ?? true);
    slack.inject('chat.postMessage', { loseReply: true, when: share });
    await slack.command('/ask how many', { user, channel });
    await late.promise;
    await bot.settled();
    await bot.hurried(() => !shownIn(channel).some((text) => text.includes('Working on it')));
    expect(slack.privateRepliesIn(channel)).toMatchObject([{ text: expect.stringContaining('shared with another') }]);
  });

  test("takes no other app's message for its own", async () => {
    const { metadata } = await bot.ask('how many', 'SELECT 4242', { channel });
    const copy = { type: 'message_metadata_posted', bot_id: 'B0OTHER', channel_id: channel, metadata };
    expect(await slack.event({ ...copy, message_ts: slack.nextTs() })).toMatchObject({ acked: true });
    expect(bot.storeFile.prepare('SELECT * FROM errands').all()).toEqual([]);
    expect(slack.calls.filter(({ method, args }) => method === 'chat.delete' && args.channel === channel)).toEqual([]);
  });
});

describe('an app without the scope for metadata', () => {
  useBot({ withoutScope: 'metadata.message:read' });

  test('leaves no placeholder behind in a direct message', async () => {
    slack.inject('chat.postMessage', { loseReply: true });
    await slack.directMessage('how many', { user });
    await expectOnlyTheAnswer(slack.dmOf(user));
  });

  test('answers once in a channel, and deletes the first placeholder when its Stop is pressed', async () => {
    slack.inject('chat.postMessage', { loseReply: true });
    await slack.command('/ask how many', { user, channel });
    await bot.settled();
    expect(shownIn(channel)).toEqual([expect.stringContaining('Working on it'), ...ONE_ANSWER]);
    await slack.press(slack.messagesIn(channel)[0], 'Stop', { user });
    await expectOnlyTheAnswer(channel);
  });

  test('posts again without its key where Slack cannot find the first message of that key', async () => {
    slack.inject('chat.postMessage', { error: 'duplicate_message_not_found', when: (args) => args.client_msg_id });
    await slack.command('/ask how many', { user, channel });
    await expectOnlyTheAnswer(channel);
  });
});
