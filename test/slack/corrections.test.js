import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { liveTokens, nodesIn, visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

let bot;
let slack;
let member;
let admin;
let channel;
let reviewers;
beforeAll(async () => {
  bot = await startBot();
  ({ slack, member, admin } = bot);
  channel = await bot.boundChannel({ members: [member, admin] });
  reviewers = slack.addChannel();
  await bot.command('/ask-admin review staff', { user: admin, channel: reviewers });
});
afterEach(async () => {
  expect(slack.violations).toEqual([]);
  for (const example of await bot.store.review.all('staff')) await bot.store.review.retire(example);
});
afterAll(() => bot?.close());

const teaching = () => bot.store.examples.list('staff');
const typedIn = (view) => nodesIn(view).flatMap(({ initial_value }) => initial_value ?? []);
const pressInHome = (view, label, user = admin) => bot.home(user, () => slack.pressInHome(view, label, { user }));
async function taught(question, sql, { user = member, ...where } = {}) {
  const message = await bot.ask(question, sql, { channel, ...where });
  await slack.vote(message, 'up', { user });
  await eventually(() => visibleText(message).includes('Saved as an example'));
  return message;
}

test('a thumbs-down whose form is dismissed stops an example teaching until an admin verifies it', async () => {
  const sql = 'SELECT max(age) AS oldest FROM head';
  const first = await taught('greatest age', sql, { user: admin });
  await bot.object(await bot.ask('greatest age', sql, { channel }), member);
  await bot.ask('greatest age', 'SELECT 5', { channel });
  expect(bot.lastPrompt()).toContain('greatest age');
  expect(bot.lastPrompt()).not.toContain(sql);
  for (const command of ['examples', 'dataset']) {
    const exported = await bot.cli([command, 'export', '--db', 'staff']);
    expect(exported).toMatchObject({ stdout: '', stderr: expect.stringMatching(/ 1\b.* disputed/) });
  }
  await bot.hurried(() => visibleText(first).includes('Not used as an example') && slack.messagesIn(reviewers)[0]);
  expect(slack.messagesIn(reviewers).map(({ text }) => text)).toEqual([
    expect.stringMatching(/disputed <https.*`staff`/),
  ]);

  expect(visibleText(await bot.home(member))).not.toContain('To review');
  const home = await bot.home(admin);
  expect(visibleText(home)).toMatch(/greatest age\s+staff · disputed/);
  for (const label of ['Verify', 'Edit', 'Retire', 'Correct the answer']) {
    expect(visibleText(await pressInHome(home, label, member))).toContain('Only an admin');
  }
  expect(await teaching()).toEqual([]);
  await pressInHome(home, 'Verify');
  expect(await teaching()).toMatchObject([{ sql, level: 'verified' }]);
  await bot.hurried(() => visibleText(first).includes('Saved as an example'));
});

test("a member's SQL passes the guard under their access, is shown first, and is only confirmed", async () => {
  const limited = slack.addChannel({ members: [member] });
  await bot.store.bindings.bind(limited, 'staff', ['head']);
  await bot.object(await bot.ask('seniors', 'SELECT count(*) FROM head', { channel: limited }), member);
  const comment = 'only over 56 <!channel>';
  for (const sql of [
    'DELETE FROM head',
    'SELECT * FROM memo',
    "SELECT readfile('marker')",
    'select count(*) from head',
  ]) {
    const refused = await bot.fill(member, { comment, sql });
    expect([refused.submit.text, ...typedIn(refused)]).toEqual(['Send', comment, sql]);
    expect(visibleText(refused)).toContain('⚠️');
  }
  expect(visibleText(await bot.fill(member, { sql: 'SELECT 1234 AS n' }))).toContain('N\n1,234');
  const sql = 'SELECT count(*) AS n FROM head WHERE age > 56';
  expect(visibleText(await bot.fill(member, { sql }))).toContain('N\n2');
  expect(await teaching()).toEqual([]);
  expect(visibleText(await bot.fill(member))).toContain('saved as an example');
  expect(await teaching()).toMatchObject([{ question: 'seniors', sql, level: 'confirmed' }]);
  const home = await bot.home(admin);
  expect(visibleText(home)).toContain(comment);
  expect(liveTokens(home)).toEqual([]);
});

test('a slow check costs neither the form nor its ack, and access is checked again when it is sent', async () => {
  const user = slack.addUser();
  const message = await bot.ask('slow', 'SELECT 1', { channel });
  let held = Promise.withResolvers();
  slack.inject('users.info', { until: held.promise });
  await slack.vote(message, 'down', { user });
  const form = await eventually(() => slack.modals.get(user));
  held.resolve();
  await eventually(() => visibleText(message).includes('👎 1'));

  held = Promise.withResolvers();
  slack.inject('users.info', { until: held.promise });
  slack.users.get(user).is_restricted = true;
  expect(await slack.submit(form, { comment: 'no', sql: 'SELECT 2' }, { user })).toMatchObject({ acked: true });
  held.resolve();
  await eventually(() => visibleText(slack.modals.get(user)).includes('Guests get no data'));
  expect(typedIn(slack.modals.get(user))).toEqual(['no', 'SELECT 2']);
});

test('an admin edits or retires an example in Home, and no member brings the old pair back', async () => {
  await taught('youngest', 'SELECT max(id) FROM head');
  slack.modals.delete(admin);
  await slack.pressInHome(await bot.home(admin), 'Edit', { user: admin });
  await eventually(() => slack.modals.get(admin));
  const sql = 'SELECT min(age) FROM head';
  expect(visibleText(await bot.fill(admin, { question: 'least age', sql }))).toContain('41');
  await bot.fill(admin);
  const again = await bot.ask('Youngest?', 'SELECT max(id) FROM head', { channel });
  expect(visibleText(again)).toContain('An admin has rejected this query');
  await slack.vote(again, 'up', { user: member });
  await eventually(() => visibleText(again).includes('👍 1 · Not used'));
  expect(await teaching()).toMatchObject([{ question: 'least age', sql, level: 'verified' }]);

  await taught('ids', 'SELECT id FROM head');
  await pressInHome(await bot.home(admin), 'Retire');
  expect(await teaching()).toHaveLength(1);
});

test('words from a private channel teach there, and appear nowhere else', async () => {
  const insider = slack.addUser({ is_admin: true });
  const hushed = await bot.boundChannel({ kind: 'private', members: [member, insider] });
  const sql = "SELECT count(*) FROM head WHERE name <> 'Zebra'";
  const message = await taught('layoffs for zebra', sql, { channel: hushed, user: insider });
  await bot.ask('layoffs planned', 'SELECT 1', { channel: hushed });
  expect(bot.lastPrompt()).toContain(sql);
  expect(visibleText(await bot.ask('layoffs for zebra', 'SELECT 1', { channel }))).not.toContain('Zebra');
  expect(bot.lastPrompt()).not.toContain('Zebra');

  await bot.object(message, member);
  await bot.fill(member, { comment: 'zebra is a secret' });
  const notice = await bot.hurried(() => slack.messagesIn(reviewers).find(({ text }) => text.includes('private')));
  const [outside, inside] = [await bot.home(admin), await bot.home(insider)];
  expect(visibleText(outside)).toContain('From a private conversation');
  expect(JSON.stringify([outside, notice])).not.toMatch(/zebra/i);
  expect(notice.text).not.toContain(hushed);
  expect(visibleText(inside)).toMatch(/layoffs for zebra.*zebra is a secret.*'Zebra'/s);
  expect(visibleText(await pressInHome(inside, 'Edit', admin))).toContain('that you are not in');
});

test.each([
  ['made private', {}],
  ['made private, and the bot has left', { is_member: false }],
])('an example keeps to its channel once that is %s', async (_, change) => {
  const closing = await bot.boundChannel();
  await taught(`merger heads ${closing}`, "SELECT 'Yak'", { channel: closing });
  await bot.ask('merger plans', 'SELECT 1', { channel });
  expect(bot.lastPrompt()).toContain('Yak');
  Object.assign(slack.channels.get(closing), { kind: 'private', is_private: true, ...change });
  await bot.hurried(async () =>
    (await bot.store.origins.channels()).some((one) => one.channelId === closing && !one.isPublic),
  );
  await bot.ask('merger plans', 'SELECT 1', { channel });
  expect(bot.lastPrompt()).not.toContain('Yak');
});
