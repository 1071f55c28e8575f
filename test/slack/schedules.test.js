import Sqlite from 'better-sqlite3';
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from 'vitest';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

let bot;
let slack;
let user;
let channel;
let dueAt = 0;
beforeAll(async () => {
  bot = await startBot();
  ({ slack } = bot);
});
beforeEach(async () => {
  user = slack.addUser({ tz: 'Asia/Tokyo' });
  channel = await bot.boundChannel({ members: [user] });
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

const alter = (sql) => new Sqlite(bot.env.ASKROWS_DB_STAFF).exec(sql).close();
const runs = () => slack.messagesIn(channel).slice(1).map(visibleText);
const inbox = () => slack.messagesIn(slack.dmOf(user)).map(visibleText);
const own = () => bot.store.schedules.listFor(user);
const notice = async (index = 0) => (await eventually(() => slack.privateRepliesIn(channel)[index])).text;

async function openForm(sql, question = 'the report') {
  const message = await bot.ask(question, sql, { channel });
  await slack.press(message, 'Repeat this', { user });
  return eventually(() => slack.modals.get(user));
}

async function schedule(sql, choices = {}, question = undefined) {
  await slack.submit(await openForm(sql, question), choices, { user });
  await notice();
  return (await own())[0];
}

/** Makes the schedule due, and waits for its run to end. */
async function run({ id }) {
  bot.storeFile.prepare('UPDATE schedules SET next_at = ? WHERE id = ?').run(++dueAt, id);
  await eventually(async () => (await bot.store.schedules.find(id)).nextAt !== dueAt);
  await bot.settled();
}

test("a colleague's answer is repeated in one's own time zone, on today's data, with no model", async () => {
  const form = await openForm('SELECT max(age) FROM head');
  expect(visibleText(form)).toContain('Asia/Tokyo');
  const choices = { days: 'Weekly, on Monday', time: '07:30' };
  await Promise.all([1, 2].map(() => slack.submit(form, choices, { user })));
  expect(await notice()).toContain('Weekly, on Monday at 07:30 (Asia/Tokyo). Next on Monday');
  const [made, twice] = await own();
  expect(twice).toBeUndefined();
  expect(new Date(made.nextAt).toUTCString()).toMatch(/^Sun.* 22:30:00/);

  alter("INSERT INTO head VALUES (4, 'Una', 93)");
  const calls = bot.model.requests.length;
  await run(made);
  expect(runs()).toEqual([expect.stringMatching(new RegExp(`<@${user}>\\s+scheduled: the report\\n93\\n`))]);
  expect(bot.model.requests).toHaveLength(calls);
});

test('a query with dates that its question does not state is written afresh for each run', async () => {
  alter("CREATE TABLE sale (day DATE); INSERT INTO sale VALUES ('2020-01-06'), ('2020-01-13'), ('2020-01-14')");
  const since = (day) => `SELECT count(*) FROM sale WHERE day >= '${day}'`;
  const made = await schedule(since('2020-01-06'), {}, 'sales last week');
  bot.replies.set('sales last week', since('2020-01-13'));
  await run(made);
  expect(runs()).toEqual([expect.stringContaining(since('2020-01-13'))]);
});

test.each([
  ['Only when there are rows', 'Vic', [0, 1, 2]],
  ['Only when the result has changed', 'Wen', [0, 1, 1]],
])('"%s" posts nothing otherwise', async (posts, name, expected) => {
  const made = await schedule(`SELECT name FROM head WHERE name = '${name}'`, { posts });
  const counts = [];
  for (const change of ['', `INSERT INTO head (name) VALUES ('${name}')`, '']) {
    alter(change);
    await run(made);
    counts.push(runs().length);
  }
  expect(counts).toEqual(expected);
});

test.each([
  ['its owner has left the channel', () => slack.channels.get(channel).members.clear(), 'no longer open'],
  ['its owner is deactivated', () => Object.assign(slack.users.get(user), { deleted: true }), 'no longer open'],
  ['the channel asks another database', () => bot.store.bindings.bind(channel, 'archive'), 'no longer open'],
  ['its table is out of bounds', () => bot.store.bindings.bind(channel, 'staff', ['memo']), 'no such table'],
  ['the channel takes no posts', () => slack.inject('chat.postMessage', { error: 'is_archived' }), 'is_archived'],
])('a schedule pauses and tells its owner when %s', async (_, change, reason) => {
  const made = await schedule('SELECT min(age) FROM head');
  await change();
  await run(made);
  expect(runs()).toEqual([]);
  expect(inbox()).toEqual([expect.stringMatching(new RegExp(`paused.*the report.*${reason}`, 's'))]);
  expect(visibleText(await bot.home(user))).toMatch(new RegExp(`Paused.*${reason}.*Resume`, 's'));
});

test('a run waits out a fault of Slack, and follows its channel to direct messages', async () => {
  const made = await schedule('SELECT min(age) FROM head');
  await bot.store.bindings.set(channel, { directOnly: true });
  slack.inject('users.info', { error: 'internal_error' });
  await run(made);
  expect([runs(), inbox()]).toEqual([[], [expect.stringContaining('41')]]);
});

/** Makes the schedule due, and waits for its run to be put off. Resolves to a function that tries it `minutes` on. */
async function putOffRun({ id }) {
  const { storeFile } = bot;
  storeFile.prepare('UPDATE schedules SET next_at = ? WHERE id = ?').run(++dueAt, id);
  const waiting = storeFile.prepare(
    "SELECT 1 FROM questions WHERE schedule_id = ? AND state = 'queued' AND due_at > ?",
  );
  await eventually(() => waiting.get(id, Date.now() + 15_000));
  return (minutes) => {
    const hurry = 'UPDATE questions SET due_at = 1, asked_at = asked_at - ? WHERE schedule_id = ?';
    storeFile.prepare(hurry).run(minutes * 60_000, id);
    return bot.settled();
  };
}

const DOWN = { status: 503, headers: { 'retry-after-ms': '1' } };
const OLD_DATE = "SELECT min(age) FROM head WHERE '2020-01-06' < '2020-01-13'";

test('a run outlasts a short outage, and is posted once', async () => {
  const made = await schedule(OLD_DATE, {}, 'the youngest last week');
  bot.replies.set('the youngest last week', DOWN);
  const tryAgain = await putOffRun(made);
  bot.replies.set('the youngest last week', OLD_DATE);
  await tryAgain(1);
  expect([runs(), inbox()]).toEqual([[expect.stringContaining('41')], []]);
  expect((await own())[0].nextAt).not.toBeNull();
});

test('a run that still fails after half an hour pauses its schedule', async () => {
  const made = await schedule(OLD_DATE, {}, 'the youngest last month');
  bot.replies.set('the youngest last month', DOWN);
  await (await putOffRun(made))(31);
  expect([runs(), inbox()]).toEqual([[], [expect.stringContaining('paused')]]);
  expect(await own()).toMatchObject([{ nextAt: null }]);
});

test('the owner hears of a pause even if Slack fails at the first try', async () => {
  const made = await schedule('SELECT min(age) FROM head');
  slack.channels.get(channel).members.clear();
  slack.inject('conversations.open', { status: 503 });
  await run(made);
  expect(inbox()).toEqual([expect.stringContaining('paused')]);
  expect(await own()).toMatchObject([{ nextAt: null }]);
});

test('only its owner can pause, resume and delete it, and resuming checks their access', async () => {
  await schedule('SELECT min(age) FROM head');
  const press = (view, label, by = user) => bot.home(by, () => slack.pressInHome(view, label, { user: by }));
  const active = await bot.home(user);
  expect(visibleText(await press(active, 'Delete', bot.member))).toContain('no such schedule');
  const paused = await press(active, 'Pause');
  expect(await own()).toMatchObject([{ nextAt: null }]);

  slack.channels.get(channel).members.clear();
  expect(visibleText(await press(paused, 'Resume'))).toContain('It stays paused');
  slack.channels.get(channel).members.add(user);
  expect(visibleText(await press(paused, 'Resume'))).toContain('Next on');
  await press(active, 'Delete');
  expect(await own()).toEqual([]);
});

test('access is checked at the click, and again when the form is sent', async () => {
  const form = await openForm('SELECT min(age) FROM head');
  slack.users.get(user).is_restricted = true;
  await slack.press(slack.messagesIn(channel)[0], 'Repeat this', { user });
  expect(await notice()).toContain('Guests');
  await slack.submit(form, {}, { user });
  expect(await notice(1)).toContain('Nothing was scheduled. Guests');
  expect(await own()).toEqual([]);
});

test('as many schedules as are allowed fit in Home', async () => {
  const made = await schedule('SELECT min(age) FROM head');
  for (let n = 1; n < 15; n++) {
    await bot.store.schedules.add({ ...made, id: `copy ${n}` });
    await bot.store.schedules.pause(`copy ${n}`, 'It failed.');
  }
  await slack.press(slack.messagesIn(channel)[0], 'Repeat this', { user });
  expect(await notice(1)).toContain('which is the limit');
  expect(visibleText(await bot.home(user)).match(/the report/g)).toHaveLength(15);
});
