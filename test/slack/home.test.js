import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { sqliteFile } from '../support/scratch.js';
import { liveTokens, nodesIn, visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

const WIDE = Array.from({ length: 40 }, (_, n) => `CREATE TABLE t${n} (a, b, c, d, e, f, g, h);`).join('');
const SHOP = `CREATE TABLE a_backup (id INT); CREATE TABLE memo (note TEXT);
  CREATE TABLE orders (id INT, ordered_on DATE, total INT);`;

let bot;
let slack;
let open;
let secret;
let insider;
beforeAll(async () => {
  const env = { ASKROWS_DB_WIDE: sqliteFile(WIDE), ASKROWS_DB_DOWN: 'postgres://ida:hunter2@127.0.0.1:9/shop' };
  bot = await startBot({ env: { ...env, ASKROWS_DB_SHOP: sqliteFile(SHOP) } });
  ({ slack } = bot);
  insider = slack.addUser();
  open = await bot.boundChannel({ members: [bot.member, insider] });
  secret = await bot.boundChannel({ kind: 'private', members: [insider] });
  for (const [question, sql, channel] of [
    ['how many heads <!here>', 'SELECT count(*) FROM head', open],
    ['the mean age', 'SELECT avg(age) FROM head', open],
    ['heads to let go', 'SELECT name FROM head', secret],
    ['my own worry', 'SELECT id FROM head', slack.dmOf(insider)],
  ]) {
    const message = await bot.ask(question, sql, { channel, user: insider });
    await slack.vote(message, 'up', { user: insider });
    await eventually(() => visibleText(message).includes('Saved'));
  }
  await bot.command('/ask-admin hide head.age', { user: bot.admin, channel: open });
  await bot.command('/ask-admin hide memo', { user: bot.admin, channel: open });
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

const UNSEEN = /\bage\b|memo|let go|worry/;
const homeOf = async (user) => visibleText(await bot.home(user));

test('Home and help show the visible tables, and examples only to people where they were asked', async () => {
  const home = await bot.home(bot.member);
  const help = await bot.command('/ask help', { user: bot.member, channel: open });
  for (const text of [visibleText(home), help]) {
    expect(text).toMatch(/staff.*head.*id, name.*how many heads/s);
    expect(text).not.toMatch(UNSEEN);
  }
  expect([...liveTokens(home), ...liveTokens({ text: help })]).toEqual([]);
  expect(visibleText(home)).not.toMatch(/Bindings|recent answers|archive/);
  expect(await bot.command('/ask help', { user: insider, channel: secret })).toContain('heads to let go');
});

test('the reply to a bind says what the data holds, with imported examples', async () => {
  await bot.store.examples.import('staff', [{ question: 'the last id', sql: 'SELECT max(id) FROM head' }]);
  const reply = await bot.command('/ask-admin bind staff', { user: bot.admin, channel: slack.addChannel() });
  expect(reply).toMatch(/`head`: `id, name`.*the last id/s);
  expect(reply).not.toMatch(UNSEEN);
});

test('someone who gets no data learns nothing of it', async () => {
  const guest = slack.addUser({ is_restricted: true });
  slack.channels.get(open).members.add(guest);
  for (const text of [await homeOf(guest), await bot.command('/ask help', { user: guest, channel: open })]) {
    expect(text).toMatch(/No database is open|Guests get no data/);
    expect(text).not.toMatch(/staff|head/);
  }
});

test('Home links to recent answers for as long as their database is open', async () => {
  const links = async () => nodesIn(await bot.home(insider)).filter(({ type }) => type === 'link');
  const [latest] = await links();
  const { channel, ts } = slack.messagesIn(slack.dmOf(insider))[0];
  expect(latest).toMatchObject({
    text: 'my own worry',
    url: `https://team.example/archives/${channel}/p${ts.replace('.', '')}`,
  });
  for (const id of [open, secret]) slack.channels.get(id).members.delete(insider);
  expect(await links()).toEqual([]);
});

test('an admin also sees the bindings, those with a problem first, however many there are', async () => {
  for (let n = 0; n < 60; n++) {
    await bot.store.bindings.bind(slack.addChannel({ members: [bot.admin] }), 'wide', [`t${n % 30}*`]);
  }
  const [down, gone, outside, shared] = await Promise.all([
    bot.boundChannel({ members: [bot.admin] }, 'down'),
    bot.boundChannel({}, 'retired'),
    bot.boundChannel({ is_member: false }),
    bot.boundChannel({ is_ext_shared: true }),
  ]);
  const home = await homeOf(bot.admin);
  const lineOf = (channel) => home.split('Bindings')[1].split(`<#${channel}>`)[1].split('<#')[0];
  expect(lineOf(down)).toContain('⚠️');
  expect(lineOf(gone)).toContain('No database is registered as retired');
  expect(lineOf(outside)).toContain('not in this channel');
  expect(lineOf(shared)).toContain('shared with another organisation');
  expect(lineOf(open)).toMatch(/staff.*1 table · working/s);
  expect(home).toMatch(/cannot be read just now.*Not shown: \d+ more/s);
  expect(home).not.toContain('hunter2');
});

test('Home does not say that nothing is open when Slack cannot tell', async () => {
  const person = bot.slack.addUser();
  await bot.boundChannel({ members: [person] });
  bot.slack.inject('users.conversations', { error: 'internal_error' });
  const text = visibleText(await bot.home(person));
  expect(text).toContain('could not tell me');
  expect(text).not.toContain('No database is open');
});

test('Home and help suggest questions after the examples, and say how to follow up', async () => {
  const user = slack.addUser();
  const channel = await bot.boundChannel({ members: [user] }, 'shop');
  await bot.store.examples.import('shop', [{ question: 'the last memo', sql: 'SELECT max(note) FROM memo' }]);
  for (const text of [await homeOf(user), await bot.command('/ask help', { user, channel })]) {
    expect(text).toMatch(/reply in the thread.*memo.*orders.*a_backup.*the last memo.*to try.*order value by month/s);
  }
});
