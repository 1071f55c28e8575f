import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

let bot;
let slack;
let user;
beforeAll(async () => {
  bot = await startBot();
  ({ slack } = bot);
});
beforeEach(() => {
  user = slack.addUser();
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

const ELDEST = 'SELECT name FROM head ORDER BY age DESC LIMIT 1';
const join = (database, flags) => bot.boundChannel({ members: [user], ...flags }, database);
const leave = (channel) => slack.channels.get(channel).members.delete(user);
const inbox = () => slack.messagesIn(slack.dmOf(user));
const notice = async (channel = slack.dmOf(user)) => (await eventually(() => slack.privateRepliesIn(channel)[0])).text;

/** Resolves to the text of the bot's last message. */
async function write(text, replies = [ELDEST], fields = {}) {
  bot.script(...replies);
  await slack.directMessage(text, { user, ...fields });
  await bot.settled();
  return visibleText(inbox().at(-1));
}

test("a direct message asks the database of the person's channel, until they leave it", async () => {
  for (let others = 0; others < 25; others++) slack.addChannel({ members: [user] });
  const channel = await join('archive', { kind: 'private' });
  await join('archive', { is_archived: true });
  expect(await write('the eldest')).toContain('Noor');
  const [answer] = inbox();
  expect(answer.thread_ts).toBeUndefined();

  leave(channel);
  expect(await write('the eldest')).toContain('No database is open to you');
  await slack.vote(answer, 'up', { user });
  expect(await notice()).toContain('not counted');
  await join('staff');
  expect(await write('and the next', [], { thread_ts: answer.ts })).toContain('no longer open to you');
});

test('with several databases the asker picks one, and a reply in the thread keeps to it', async () => {
  await Promise.all([join('staff'), join('staff'), join('archive')]);
  expect(await write('the eldest')).toMatch(/Which database.*\narchive\nstaff$/s);
  const [message] = inbox();
  await slack.press(message, 'staff', { user });
  await eventually(() => visibleText(message).includes('Quillon'));
  const youngest = ['the youngest head', 'SELECT name FROM head ORDER BY age LIMIT 1'];
  expect(await write('the youngest', youngest, { thread_ts: message.ts })).toMatch(/Understood as.*Ida/s);
  expect(inbox()).toMatchObject([{}, { thread_ts: message.ts }]);
});

test("a reply under the person's own message follows it too", async () => {
  await join('staff');
  const ts = slack.nextTs();
  await write('the eldest', [ELDEST], { ts });
  expect(await write('their age', ['age of the eldest', 'SELECT max(age) FROM head'], { thread_ts: ts })).toContain(
    'Understood as',
  );
});

test('a database that has closed since it was offered cannot be picked', async () => {
  const [channel] = await Promise.all([join('staff'), join('archive')]);
  await write('the eldest');
  leave(channel);
  await slack.press(inbox()[0], 'staff', { user });
  expect(await notice()).toContain('no longer open');
});

test('an answer is withheld from someone who left while it was worked out', async () => {
  const channel = await join('staff');
  const model = Promise.withResolvers();
  const writing = write('about to leave', [model.promise]);
  await eventually(() => bot.lastPrompt().includes('about to leave'));
  leave(channel);
  model.resolve(ELDEST);
  expect(await writing).toMatch(/Access to the database changed[^Q]*$/);
});

test('a failed query is withheld too, as its error may quote a value', async () => {
  const channel = await join('archive');
  const reply = Promise.withResolvers();
  const before = bot.model.requests.length;
  bot.script(reply.promise);
  await slack.directMessage('the eldest', { user });
  await eventually(() => bot.model.requests.length > before);
  leave(channel);
  reply.resolve("SELECT json_extract('{}', name) FROM head");
  await bot.settled();
  expect(visibleText(inbox().at(-1))).toMatch(/Access to the database changed[^{]*$/);
});

test("a binding's tables are all that a direct message sees", async () => {
  await bot.store.bindings.bind(await join('staff'), 'staff', ['memo']);
  expect(await write('the eldest')).toContain('no such table: head');
  await bot.store.bindings.bind(await join('staff', { name: 'people' }), 'staff', ['head']);
  expect(await write('the eldest')).toContain('staff, as in #people');
});

test.each([
  ['a guest', { is_restricted: true }, {}, 'allowGuests'],
  ['someone from another organisation', { team_id: 'T0OTHER' }, {}, 'allowExternal'],
  ['a member of a shared channel', {}, { is_ext_shared: true }, 'allowExternal'],
])('%s gets data only once the binding allows it', async (_, userFlags, channelFlags, allow) => {
  user = slack.addUser(userFlags);
  const channel = await join('staff', channelFlags);
  expect(await write('the eldest')).toContain('No database is open');
  await bot.store.bindings.set(channel, { [allow]: true });
  expect(await write('the eldest')).toContain('Quillon');
});

test('nobody gets data when Slack cannot list their channels', async () => {
  await join('staff');
  slack.inject('users.conversations', { error: 'internal_error', times: 4 });
  expect(await write('the eldest')).toContain('Slack could not tell me');
});

test.each([{ bot_id: 'B0BOT' }, { subtype: 'message_changed' }])('a message with %j is ignored', async (fields) => {
  await slack.directMessage('hello', { user, ...fields });
  await bot.settled();
  expect(inbox()).toEqual([]);
});

describe('a binding that answers by direct message only', () => {
  test('posts nothing in its channel, and needs no picker', async () => {
    const [channel] = await Promise.all([join('archive'), join('staff')]);
    expect(await bot.command('/ask-admin answers direct', { user: bot.admin, channel })).toContain('by direct message');
    bot.script(ELDEST);
    await slack.command('/ask the eldest', { user, channel });
    await slack.mention('the eldest', { user, channel });
    await bot.settled();
    expect(slack.messagesIn(channel)).toEqual([]);
    expect(inbox().map(visibleText)).toEqual([expect.stringContaining('Noor'), expect.stringContaining('Noor')]);
    expect(slack.privateRepliesIn(channel).at(-1)).toMatchObject({
      user,
      text: expect.stringContaining('direct message'),
    });
  });

  test("continues from the latest mention in the channel's thread", async () => {
    const channel = await join('staff');
    await bot.store.bindings.set(channel, { directOnly: true });
    const mention = async (text, replies, thread_ts) => {
      bot.script(...replies);
      const { ts } = await slack.mention(text, { user, channel, thread_ts });
      await bot.settled();
      return ts;
    };
    const thread = await mention('the eldest', [ELDEST]);
    await mention('only under 60', ['the eldest under 60', ELDEST], thread);
    await mention('and over 45', ['a rewording without the number', ELDEST], thread);
    expect(visibleText(inbox().at(-1))).toContain('the eldest under 60 (and then: and over 45)');
  });

  test('withholds an answer that was on its way to the channel, and stays so when rebound', async () => {
    const channel = await join('staff');
    const model = Promise.withResolvers();
    bot.script(model.promise);
    await slack.command('/ask about to go quiet', { user, channel });
    await eventually(() => bot.lastPrompt().includes('about to go quiet'));
    expect((await bot.cli(['bind', channel, 'staff', '--answers', 'direct'])).stdout).toContain('direct message');
    model.resolve(ELDEST);
    await bot.settled();
    expect(visibleText(slack.messagesIn(channel)[0])).not.toContain('Quillon');
    expect(await bot.command('/ask-admin bind archive', { user: bot.admin, channel })).toContain('by direct message');
  });
});
