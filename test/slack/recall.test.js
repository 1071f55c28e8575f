import { afterAll, beforeAll, expect, test } from 'vitest';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

let bot;
let slack;
let member;
let admin;
beforeAll(async () => {
  bot = await startBot();
  ({ slack, member, admin } = bot);
});
afterAll(() => bot?.close());

const toldTo = (user) => slack.messagesIn(slack.dmOf(user)).map(({ text }) => text);
const idle = () => bot.hurried(() => !bot.storeFile.prepare('SELECT 1 FROM errands').get());
const answers = (...args) => bot.cli(['answers', ...args, '--db', 'staff']);

test('a correction reaches the message, its asker, its schedules and the answers that it spoiled', async () => {
  const [wrong, right] = ['SELECT min(age) FROM head', 'SELECT max(age) FROM head'];
  const channel = await bot.boundChannel({ members: [member, admin] });
  const unrelated = await bot.ask('count', 'SELECT count(*) FROM head', { channel });
  const message = await bot.ask('greatest age', wrong, { channel });
  await slack.vote(message, 'up', { user: member });
  await eventually(() => visibleText(message).includes('Saved'));
  await slack.press(message, 'Repeat this', { user: member });
  await slack.submit(await eventually(() => slack.modals.get(member)), {}, { user: member });
  const leaning = await bot.ask('greatest age plus one', 'SELECT min(age) + 1 FROM head', { channel });
  const hushed = await bot.ask('zebra', wrong.toLowerCase(), { channel: await bot.boundChannel({ kind: 'private' }) });
  const elsewhere = await bot.ask('greatest age', wrong, { channel: await bot.boundChannel({}, 'archive') });

  await bot.object(message, admin);
  expect(visibleText(await bot.fill(admin, { comment: 'that was the least', sql: right }))).toContain('70');
  expect(visibleText(message)).not.toContain('Corrected');
  const list = await bot.fill(admin);
  expect(visibleText(list)).toMatch(/2 other answers.*plus one\s+· leaned.*1 in conversations that you are not in/s);
  expect(JSON.stringify(list)).not.toContain('zebra');
  await idle();
  expect(visibleText(message)).toMatch(/Corrected by an admin.*that was the least.*\n70\n.*max\(age\)/s);
  expect(toldTo(member).sort()).toEqual([
    expect.stringContaining('has corrected'),
    expect.stringContaining('paused your'),
  ]);
  expect(await bot.store.schedules.listFor(member)).toMatchObject([{ nextAt: null }]);
  expect(await bot.store.examples.list('staff')).toMatchObject([{ sql: right, level: 'verified' }]);

  slack.modals.set(member, { ...list, id: 'V0COPY' });
  expect(visibleText(await bot.fill(member))).toContain('Only an admin');
  slack.modals.delete(admin);
  await slack.pressInHome(await bot.home(admin), 'List 2 answers in doubt', { user: admin });
  await eventually(() => slack.modals.get(admin));

  // The marks outlast a 429 and a crash.
  const lifts = ['chat.update', 'chat.postMessage'].map((method) =>
    slack.inject(method, { retryAfter: 600, times: 9 }),
  );
  expect(visibleText(await bot.fill(admin))).toContain('2 answers marked');
  const paused = bot.storeFile.prepare("SELECT count(*) FROM turns WHERE name LIKE 'errands%' AND due_at > ?").pluck();
  await eventually(() => paused.get(Date.now() + 500_000) === 2);
  await bot.kill('SIGKILL');
  for (const lift of lifts) lift();
  await bot.start();
  await idle();
  const marked = [leaning, hushed, unrelated, elsewhere].map((one) => visibleText(one).includes('This may be wrong'));
  expect(marked).toEqual([true, true, false, false]);
  expect(toldTo(member).slice(2)).toEqual([expect.stringContaining('and 1 earlier one, as possibly wrong')]);
  expect(slack.violations).toEqual([]);
});

test('the terminal shows what an answer used and corrects it, within the present access of its channel', async () => {
  const channel = await bot.boundChannel();
  await bot.store.notes.add('staff', { kind: 'definition', text: 'senior means over 56' });
  const message = await bot.ask('greatest senior id', 'SELECT min(id) FROM head', { channel });
  const twin = await bot.ask('first', 'SELECT min(id) FROM head', { channel });
  const { stdout } = await answers('list');
  const [, id] = stdout.match(/^(\S+) .*senior id\n.*\n {2}used example \w+\n {2}used note \w+: senior means/m);
  const correct = ['correct', id, '--sql', 'SELECT 4242'];
  expect(await answers(...correct)).toMatchObject({ stderr: expect.stringContaining('--yes') });
  expect((await bot.store.questions.find(id)).recall).toBeNull();

  slack.channels.get(channel).is_ext_shared = true;
  expect((await answers(...correct, '--yes')).stdout).toMatch(/4242.*first \(ran that SQL\)/s);
  expect((await bot.store.questions.find(id)).outcome.used.notes).toHaveLength(1);
  expect((await answers('mark', id)).stdout).toBe('Marked 1.\n');
  await idle();
  expect(visibleText(message)).toMatch(/Corrected.*no result is shown/s);
  expect(visibleText(message)).not.toMatch(/4,?242/);
  expect(visibleText(twin)).toContain('This may be wrong');
});

test('an answer can be withdrawn without the right SQL, and its query is then not repeated', async () => {
  const channel = await bot.boundChannel();
  const message = await bot.ask('ids', 'SELECT id FROM head', { channel });
  slack.modals.delete(member);
  await slack.press(message, 'Repeat this', { user: member });
  const form = await eventually(() => slack.modals.get(member));
  await slack.submit(form, {}, { user: member });
  await eventually(() => bot.store.schedules.find(form.id));
  await bot.object(message, admin);
  await bot.fill(admin, { comment: 'stale data' });
  await bot.fill(admin);
  await bot.hurried(() => visibleText(message).includes('marked this answer as wrong'));
  expect(visibleText(message)).not.toContain('Repeat this');

  bot.replies.set('ids', 'SELECT id + 100 FROM head');
  await bot.store.schedules.resume(form.id, Date.now());
  await eventually(() => slack.messagesIn(channel).some((one) => visibleText(one).includes('id + 100')));
  expect(bot.lastPrompt()).not.toContain('SELECT id FROM head');
});

test("a form that another admin's correction has overtaken cannot undo it", async () => {
  const [channel, other] = [await bot.boundChannel(), slack.addUser({ is_admin: true })];
  const message = await bot.ask('total age', 'SELECT sum(id) FROM head', { channel });
  for (const user of [admin, other]) await bot.object(message, user);
  await bot.fill(admin, { comment: 'wrong' });
  await bot.fill(other, { comment: 'ages', sql: 'SELECT sum(age) FROM head' });
  await bot.fill(other);
  for (const _ of [1, 2]) expect(visibleText(await bot.fill(admin))).toContain('has changed since');
  expect(await bot.store.examples.verifiedFor('staff', 'total age')).toHaveLength(1);
});

test('withdrawing a correction does not show a result that was withheld', async () => {
  const message = await bot.ask('hushed', 'SELECT 77', { channel: await bot.boundChannel() });
  const [{ id: questionId, outcome }] = await bot.store.questions.answersFrom('staff', 1);
  // As when a column is hidden between a correction and its delivery.
  const right = { ...outcome, sql: 'SELECT gone FROM head', columnsShown: [['head', ['gone']]] };
  await bot.store.recalls.recall({ questionId, wrongSql: outcome.sql, comment: '', adminId: null, right });
  await bot.store.recalls.recall({ questionId, wrongSql: right.sql, comment: '', adminId: null });
  await bot.hurried(() => visibleText(message).includes('marked this answer as wrong'));
  expect(visibleText(message)).toContain('no result is shown');
});
