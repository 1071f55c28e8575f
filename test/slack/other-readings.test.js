import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from 'vitest';
import { DAY_MS } from '../../src/core/time.ts';
import { sqliteFile } from '../support/scratch.js';
import { liveTokens, visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

const SHOP = `CREATE TABLE sale (id INTEGER PRIMARY KEY, amount INTEGER, region TEXT);
  INSERT INTO sale VALUES (1, 10, 'north'), (2, 200, 'south'), (3, 3000, 'south'), (4, 0, NULL);`;
const LARGE = 'SELECT sum(amount) FROM sale WHERE amount > 1000';
const MEDIUM = { label: 'Include medium sales', sql: 'SELECT sum(amount) FROM sale WHERE amount > 100' };
const ALL = { label: 'Include all sales', sql: 'SELECT sum(amount) FROM sale' };
const FIX = 'The query asked for "South", which is stored as "south", so that spelling was used.';

let bot;
let slack;
let user;
let channel;
let asked = 0;
beforeAll(async () => {
  bot = await startBot({ env: { ASKROWS_DB_STAFF: sqliteFile(SHOP), ASKROWS_QUESTIONS_PER_HOUR: '4' } });
  ({ slack } = bot);
});
beforeEach(async () => {
  user = slack.addUser();
  channel = await bot.boundChannel({ members: [user, bot.admin] });
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

const latest = (where = channel) => slack.messagesIn(where).at(-1);
const rowOf = ({ ts }) => bot.storeFile.prepare('SELECT * FROM questions WHERE placeholder_ts = ?').get(ts);
const change = (message, column, value) =>
  bot.storeFile.prepare(`UPDATE questions SET ${column} = ? WHERE placeholder_ts = ?`).run(value, message.ts);
const examplesOf = async (question) =>
  (await bot.store.examples.list('staff')).filter((example) => example.question === question);

/** Gives a posted answer a warning for each reading, and has its message drawn again. */
async function offer(message, readings, fields) {
  const { id, outcome } = rowOf(message);
  const warnings = readings.map((reading) => ({ kind: 'check', check: 'filter', text: 'Some are left out.', reading }));
  change(message, 'outcome', JSON.stringify({ ...JSON.parse(outcome), warnings, ...fields }));
  await bot.store.outbox.add([{ kind: 'mark', questionId: id }]);
  await bot.hurried(() => visibleText(message).includes('Some are left out.'));
  return message;
}

async function answerWith(readings, { question = `the total of kind ${++asked}`, ...fields } = {}) {
  return offer(await bot.ask(question, LARGE, { channel, user }), readings, fields);
}

async function choose(message, { label }) {
  await slack.press(message, label, { user });
  await bot.settled();
  return latest(message.channel);
}

/** Resolves to what the person is told in private. */
async function refusalOf(message, { label }, by = user) {
  const before = slack.privateRepliesIn(channel).length;
  await slack.press(message, label, { user: by });
  return (await eventually(() => slack.privateRepliesIn(channel)[before])).text;
}

test("a check's own reading can be chosen", async () => {
  const first = await bot.ask('sales outside the south', "SELECT count(*) FROM sale WHERE region <> 'south'", {
    channel,
    user,
  });
  expect(visibleText(first)).toContain(
    'This leaves out 1 sale with no region. The other reading gives 2 instead of 1.',
  );
  const second = await choose(first, { label: 'Include those with no region' });
  expect(JSON.parse(rowOf(second).outcome)).toMatchObject({ result: { rows: [[{ text: '2' }]] }, warnings: [] });
});

test('a chosen reading runs once with no model, in the thread, and is explained and audited', async () => {
  const first = await answerWith([MEDIUM, ALL], { fixes: [FIX] });
  const [before, calls] = [visibleText(first), bot.model.requests.length];
  expect(before).toContain(`\n🔧 ${FIX}`);
  await Promise.all([1, 2].map(() => slack.press(first, MEDIUM.label, { user })));
  await bot.settled();

  const [, second, third] = slack.messagesIn(channel);
  expect(third).toBeUndefined();
  expect(second.thread_ts).toBe(first.ts);
  expect(visibleText(second)).toMatch(
    /chose another reading of: the total.*Reading chosen: Include medium sales\n3,200\n/s,
  );
  expect(visibleText(second)).toMatch(/🔧 The query asked.*How this was worked out/s);
  expect(visibleText(first)).toBe(before);
  expect(bot.model.requests).toHaveLength(calls);
  expect((await eventually(() => slack.privateRepliesIn(channel)[0])).text).toContain('chosen that reading already');
  const trail = await Array.fromAsync(bot.store.audit.read({ since: new Date(0), who: user }));
  expect(trail).toContainEqual(expect.objectContaining({ action: 'query', detail: MEDIUM.sql }));
});

test('each answer keeps its own votes, and teaches its own query', async () => {
  const first = await answerWith([MEDIUM], { question: 'the takings' });
  const second = await choose(first, MEDIUM);
  await slack.vote(second, 'up', { user });
  await eventually(() => visibleText(second).includes('👍 1'));
  await bot.object(first, user);
  expect(visibleText(first)).not.toContain('👍');
  expect(await examplesOf('the takings')).toMatchObject([{ sql: MEDIUM.sql }]);
  expect(await bot.store.votes.tally(rowOf(second).id)).toEqual({ up: 1, down: 0, example: 'confirmed' });
});

test('a further reading names both choices, and a follow-up continues from the last', async () => {
  const first = await answerWith([MEDIUM]);
  const third = await choose(await offer(await choose(first, MEDIUM), [ALL]), ALL);
  expect(visibleText(third)).toContain('Reading chosen: Include medium sales; then: Include all sales\n3,210');

  await slack.mention('doubled', { user, channel, thread_ts: first.ts });
  await bot.settled();
  expect(bot.lastPrompt()).toContain(`${ALL.sql}\n`);
  expect(bot.lastPrompt()).not.toContain(LARGE);
});

test('the reading of a follow-up keeps the question as it was understood', async () => {
  const { ts } = await bot.ask('the sales', ALL.sql, { channel, user });
  bot.replies.set('only large ones', ['the sales, only large ones', LARGE]);
  await slack.mention('only large ones', { user, channel, thread_ts: ts });
  await bot.settled();
  const calls = bot.model.requests.length;
  const chosen = await choose(await offer(latest(), [MEDIUM]), MEDIUM);
  expect(chosen.thread_ts).toBe(ts);
  expect(visibleText(chosen)).toMatch(/Understood as: the sales, only large ones.*3,200/s);
  expect(bot.model.requests).toHaveLength(calls);
});

test('in a direct message, a follow-up under the question itself continues from the chosen reading', async () => {
  bot.replies.set('my view of sales', LARGE);
  const { ts } = await slack.directMessage('my view of sales', { user });
  await bot.settled();
  const chosen = await choose(await offer(latest(slack.dmOf(user)), [MEDIUM]), MEDIUM);
  expect(visibleText(chosen)).toContain('3,200');
  await slack.directMessage('halved', { user, thread_ts: ts });
  await bot.settled();
  expect(rowOf(latest(slack.dmOf(user))).follows_id).toBe(rowOf(chosen).id);
});

test('a verified example stays as it is, and a schedule keeps the chosen reading and the fixes', async () => {
  const question = 'the verified total';
  const taught = await bot.ask(question, LARGE, { channel, user });
  await slack.vote(taught, 'up', { user: bot.admin });
  await eventually(() => visibleText(taught).includes('👍'));
  const first = await answerWith([MEDIUM], { question, fixes: [FIX] });
  const second = await choose(first, MEDIUM);
  expect(visibleText(first)).toContain('Verified by');
  expect(visibleText(second)).not.toContain('Verified by');
  expect(await examplesOf(question)).toMatchObject([{ sql: LARGE, level: 'verified' }]);

  await slack.press(second, 'Repeat this', { user });
  await slack.submit(await eventually(() => slack.modals.get(user)), {}, { user });
  const { id } = await eventually(async () => (await bot.store.schedules.listFor(user))[0]);
  bot.storeFile.prepare('UPDATE schedules SET next_at = 1 WHERE id = ?').run(id);
  await eventually(() => /scheduled:.*1 row/s.test(visibleText(latest())));
  await bot.settled();
  expect(visibleText(latest())).toMatch(/Reading chosen: Include medium sales\n3,200\n.*🔧 The query asked/s);

  expect(visibleText(await choose(await offer(latest(), [ALL]), ALL))).toContain('3,210');
  expect((await bot.store.schedules.find(id)).repeats.sql).toBe(MEDIUM.sql);
});

test('only the asker can choose, and only a reading that is stored, while the channel has that data', async () => {
  const first = await answerWith([MEDIUM]);
  expect(await refusalOf(first, MEDIUM, bot.admin)).toContain(`Only <@${user}>`);
  const forged = JSON.parse(JSON.stringify(first).replace(/other-reading:\w+/, 'other-reading:0'));
  expect(await refusalOf(forged, MEDIUM)).toContain('no longer offered');
  await bot.store.bindings.bind(channel, 'archive');
  expect(await refusalOf(first, MEDIUM)).toContain('bound to other data');
  expect(slack.messagesIn(channel)).toHaveLength(1);
});

test('a reading is refused after a day, and on the next day if the question depends on the date', async () => {
  const old = await answerWith([MEDIUM]);
  change(old, 'asked_at', Date.now() - DAY_MS - 1000);
  expect(await refusalOf(old, MEDIUM)).toContain('from an earlier day');

  const lastNight = Math.floor(Date.now() / DAY_MS) * DAY_MS - 1;
  const [dated, undated] = [await answerWith([MEDIUM], { question: 'sales today' }), await answerWith([MEDIUM])];
  for (const message of [dated, undated]) change(message, 'asked_at', lastNight);
  expect(await refusalOf(dated, MEDIUM)).toContain('from an earlier day');
  expect(visibleText(await choose(undated, MEDIUM))).toContain('3,200');
});

test('a recalled answer loses its buttons, and casts doubt on the reading that was chosen from it', async () => {
  const first = await answerWith([MEDIUM, ALL]);
  const [stale, second] = [structuredClone(first), await choose(first, MEDIUM)];
  const { id } = rowOf(first);
  await bot.store.recalls.recall({ questionId: id, wrongSql: LARGE, comment: '', adminId: null });
  await bot.hurried(() => visibleText(first).includes('marked this answer as wrong'));
  expect(visibleText(first)).not.toContain(ALL.label);
  expect(await refusalOf(stale, ALL)).toContain('no longer offered');
  expect(await bot.store.recalls.related(id)).toContainEqual(expect.objectContaining({ ts: second.ts }));
});

test('nothing of a reading is shown while its column is hidden, and it can be chosen again afterwards', async () => {
  const south = { label: 'Only <!here> south', sql: "SELECT sum(amount) FROM sale WHERE region = 'south'" };
  const first = await answerWith([south], { columnsShown: [['sale', ['amount', 'region']]] });
  await bot.command('/ask-admin hide sale.region', { user: bot.admin, channel });
  const start = slack.calls.length;
  expect(visibleText(await choose(first, south))).toContain('has been hidden or removed since');
  expect(JSON.stringify(slack.calls.slice(start))).not.toContain('south');

  await bot.command('/ask-admin show sale.region', { user: bot.admin, channel });
  const second = await choose(first, south);
  expect(visibleText(second)).toContain('3,200');
  expect(liveTokens(second)).toEqual([`<@${user}>`]);
});

test('a chosen reading goes through the guard, and counts towards the hourly limit', async () => {
  const write = { label: 'Remove them', sql: 'DELETE FROM sale' };
  const first = await answerWith([write, ALL, MEDIUM]);
  expect(rowOf(await choose(first, write)).ending).toBe('query-not-read-only');
  expect(visibleText(await choose(first, ALL))).toContain('3,210');
  await choose(first, write);
  expect(await refusalOf(first, MEDIUM)).toContain('reached the limit');
  expect(slack.privateRepliesIn(channel).at(-1).thread_ts).toBeUndefined();
});
