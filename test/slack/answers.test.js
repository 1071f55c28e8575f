import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { liveTokens, tableIn, visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';
import { httpTransport } from '../support/slack/transports.js';
import { BOT_USER } from '../support/slack/workspace.js';

let bot;
let slack;
let channel;
let user;
beforeAll(async () => {
  bot = await startBot({ transport: 'http' });
  ({ slack, member: user } = bot);
});
beforeEach(async () => {
  channel = await bot.boundChannel();
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

const ask = (sql, question = 'a question') => bot.ask(question, sql, { channel });

const NUMBERS = Array.from({ length: 28 }, (_, index) => `i * ${index} AS c${index}`).join(', ');
const HUGE = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500)
  SELECT '' AS e, NULL AS z, ${NUMBERS} FROM n WHERE '${'x'.repeat(4500)}' <> ''`;

describe('what an answer shows', () => {
  test('every digit of a large number', async () => {
    const message = await ask("SELECT 9007199254740993 AS n, '12345678901234567.89' AS amount");
    expect(tableIn(message)[1]).toEqual(['9,007,199,254,740,993', '12345678901234567.89']);
  });

  test('both of two columns with one name', async () => {
    expect(tableIn(await ask('SELECT 1 AS id, 2 AS id'))).toEqual([
      ['ID', 'ID'],
      ['1', '2'],
    ]);
  });

  test('markup in a cell or a question as text', async () => {
    const message = await ask('SELECT note FROM memo', 'notes for <!channel> & @here');
    expect(tableIn(message).flat()).toEqual(['Note', '<!channel>', '@here', '*/', '```', '=1+1']);
    expect(visibleText(message)).toContain('notes for <!channel> & @here');
    expect(liveTokens(message)).toEqual([`<@${user}>`]);
  });

  test('that its query had to be rewritten, also after a vote', async () => {
    bot.replies.set('rewritten', [
      'SELECT years FROM head',
      'SELECT max(age) FROM head',
      'SELECT 70 FROM head LIMIT 1',
    ]);
    await slack.command('/ask rewritten', { user, channel });
    await bot.settled();
    const [message] = slack.messagesIn(channel);
    expect(visibleText(message)).toMatch(/70.*was rewritten/s);
    await slack.vote(message, 'down', { user });
    await eventually(() => visibleText(message).includes('👎 1'));
    expect(visibleText(message)).toMatch(/70.*was rewritten/s);
  });

  test('the start of a huge result and of its SQL', async () => {
    const message = await ask(HUGE);
    expect(tableIn(message)[1].slice(0, 4)).toEqual(['(empty)', '(null)', '0', '1']);
    expect(visibleText(message)).toMatch(/first \d+ of .* rows.*first 20 of 30 columns.*SQL is cut short/s);
  });

  test.each([
    ['CANNOT ANSWER: there is no weather <!here>', /No answer.*there is no weather <!here>/s],
    ['DELETE FROM head', /No answer/],
  ])('why there is none, without votes, when the model says %s', async (reply, expected) => {
    const message = await ask(reply);
    expect(visibleText(message)).toMatch(expected);
    expect(liveTokens(message)).toEqual([`<@${user}>`]);
    expect(JSON.stringify(message)).not.toContain('vote');
  });
});

describe('when Slack misbehaves', () => {
  test.each(['invalid_blocks', 'msg_blocks_too_long'])(
    '%s gets a plainer answer that still takes votes',
    async (error) => {
      slack.inject('chat.update', { error, times: 2 });
      const message = await ask('SELECT name, age FROM head WHERE age > 50', error);
      expect(visibleText(message)).toContain('Quillon | 70');
      await slack.vote(message, 'up', { user });
      await eventually(() => visibleText(message).includes('Saved as an example'));
    },
  );

  test.each([2, 3])('a huge result and its warning survive %i refusals of their blocks', async (times) => {
    slack.inject('chat.update', { error: 'invalid_blocks', times });
    const shown = visibleText(await ask(HUGE));
    expect(shown).toMatch(
      /reads no table.*not from your data.*first \d+ of 500 rows.*\(empty\) \| \(null\) \| 0 \| 1/s,
    );
  });

  test('refusing every block still leaves the answer, as text', async () => {
    const fault = { error: 'invalid_blocks', times: Infinity, when: ({ blocks }) => blocks.length > 0 };
    const lifts = [slack.inject('chat.postMessage', fault), slack.inject('chat.update', fault)];
    const message = await ask('SELECT note FROM memo');
    for (const lift of lifts) lift();
    expect(message.text).toContain('&lt;!channel&gt;');
    expect(liveTokens(message)).toEqual([`<@${user}>`]);
  });

  test.each([
    ['chat.postMessage', { retryAfter: 1 }],
    ['chat.update', { retryAfter: 1 }],
    ['chat.update', { status: 503 }],
    ['chat.update', { error: 'internal_error' }],
    ['chat.update', { loseReply: true }],
  ])('%s meeting %j ends in one message, from one call to the model', async (method, fault) => {
    const before = bot.model.requests.length;
    slack.inject(method, fault);
    expect(visibleText(await ask('SELECT 4242'))).toContain('4242');
    expect(slack.messagesIn(channel)).toHaveLength(1);
    expect(bot.model.requests).toHaveLength(before + 1);
  });

  test('an answer that was held up is withheld if the channel has been shared meanwhile', async () => {
    const share = () => Object.assign(slack.channels.get(channel), { is_ext_shared: true });
    slack.inject('chat.update', { error: 'internal_error', when: share });
    const shown = visibleText(await ask('SELECT 4242'));
    expect(shown).toContain('Access to the database changed');
    expect(shown).not.toContain('4242');
  });

  test.each([
    ['shared', () => Object.assign(slack.channels.get(channel), { is_ext_shared: true })],
    ['unbound', () => bot.store.bindings.unbind(channel)],
  ])('an answer is withheld if the channel was %s while the model worked', async (change, apply) => {
    const model = Promise.withResolvers();
    const asking = ask(model.promise, `about to be ${change}`);
    await eventually(() => bot.lastPrompt().includes(`about to be ${change}`));
    await apply();
    model.resolve('SELECT 4242');
    const shown = visibleText(await asking);
    expect(shown).toContain('Access to the database changed');
    expect(shown).not.toContain('4242');
  });

  test('the asker hears of it when the placeholder was deleted', async () => {
    slack.inject('chat.update', { error: 'message_not_found' });
    await ask('SELECT 1');
    expect(slack.privateRepliesIn(channel)).toMatchObject([{ user, text: expect.stringContaining('deleted') }]);
  });

  test('an expired response URL is replaced by an ephemeral message', async () => {
    slack.inject('response_url', { error: 'expired_url' });
    const guest = slack.addUser({ is_restricted: true });
    expect(await bot.command('/ask anything', { user: guest, channel })).toContain('Guests');
  });

  test('acks wait for no call to Slack', async () => {
    const held = Promise.withResolvers();
    const lift = slack.inject('users.info', { until: held.promise, times: Infinity });
    bot.replies.set('held', 'SELECT 1');
    const acks = await Promise.all([
      slack.command('/ask held', { user, channel }),
      slack.mention('held', { user, channel }),
      slack.command('/ask-admin status', { user, channel }),
    ]);
    lift();
    held.resolve();
    expect(acks.map(({ acked }) => acked)).toEqual([true, true, true]);
    await bot.settled();
    expect(slack.messagesIn(channel)).toHaveLength(2);
  });
});

describe('what counts as a question', () => {
  test.each(['/ask', '/ask help', '/ask  HELP '])('"%s" gives help, privately', async (line) => {
    expect(await bot.command(line, { user, channel })).toMatch(/plain words.*`staff`/s);
  });

  test('help says what a thumbs-down does', async () => {
    expect(await bot.command('/ask help', { user, channel })).toMatch(/thumbs-down.*disputed.*form.*right SQL/);
  });

  test('"help desk tickets" is a question', async () => {
    expect(visibleText(await ask('SELECT 4242', 'help desk tickets'))).toContain('4242');
  });

  test('a bare mention gets help once, in the thread that it was in', async () => {
    const fields = { user, channel, ts: slack.nextTs(), thread_ts: '1.000001' };
    await slack.mention('', fields);
    await slack.mention('', { ...fields, retry: 1 });
    await bot.settled();
    const help = { user, thread_ts: '1.000001', text: expect.stringContaining('plain words') };
    expect(slack.privateRepliesIn(channel)).toMatchObject([help]);
  });

  test('a question over the limit is told the limit', async () => {
    expect(await bot.command(`/ask ${'x'.repeat(1001)}`, { user, channel })).toContain('the limit is 1000');
  });

  test("Slack's links and escapes are undone before the model sees it", async () => {
    bot.replies.set('is users.id < 5 & "odd"', 'SELECT 4242');
    await slack.command('/ask', { user, channel, wire: 'is <http://users.id|users.id> &lt; 5 &amp; “odd”' });
    await bot.settled();
    expect(visibleText(slack.messagesIn(channel)[0])).toContain('4242');
  });

  test('a request that Slack did not sign is turned away', async () => {
    const forger = httpTransport(slack.env.PORT, 'another secret');
    const command = { command: '/ask', text: 'forged', user_id: user, channel_id: channel, trigger_id: 'forged' };
    expect(await forger.send('slash_commands', command)).toMatchObject({ acked: false });
    await bot.settled();
    expect(slack.messagesIn(channel)).toEqual([]);
  });

  test('a command delivered twice is answered once', async () => {
    bot.replies.set('twice', 'SELECT 1');
    await Promise.all([1, 2].map(() => slack.command('/ask twice', { user, channel, triggerId: 'same' })));
    await bot.settled();
    expect(slack.messagesIn(channel)).toHaveLength(1);
  });

  test.each([{ bot_id: 'B0OTHER' }, { subtype: 'bot_message' }, { user: BOT_USER }])(
    'a mention with %j is ignored',
    async (fields) => {
      expect(await slack.mention('hello', { user, channel, ...fields })).toMatchObject({ acked: true });
      await bot.settled();
      expect([...slack.messagesIn(channel), ...slack.privateRepliesIn(channel)]).toEqual([]);
    },
  );

  test('a question that cannot be saved is not acked as if it were', async () => {
    bot.replies.set('unsaved', 'SELECT 4242');
    const fields = { user, channel, ts: slack.nextTs() };
    bot.storeFile.exec("CREATE TRIGGER fail BEFORE INSERT ON questions BEGIN SELECT RAISE(ABORT, 'disk full'); END");
    const mention = await slack.mention('unsaved', fields);
    const command = await slack.command('/ask unsaved', { user, channel });
    bot.storeFile.exec('DROP TRIGGER fail');
    expect(mention.acked).toBe(false);
    expect(command.reply.text).toContain('not saved');
    await slack.mention('unsaved', { ...fields, retry: 1 });
    await bot.settled();
    expect(slack.messagesIn(channel).map(visibleText)).toEqual([expect.stringContaining('4242')]);
  });
});
