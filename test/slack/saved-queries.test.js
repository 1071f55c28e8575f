import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { alterSqlite, sqliteFile } from '../support/scratch.js';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

const SHOP = `CREATE TABLE sales_eu (amount); INSERT INTO sales_eu VALUES (100);
  CREATE TABLE sales_us (amount); INSERT INTO sales_us VALUES (800);
  CREATE TABLE visit (page, guest); INSERT INTO visit VALUES ('home', 'a'), ('home', 'b');
  CREATE TABLE deal (owner, worth); INSERT INTO deal VALUES ('Dana', 71), ('Bo', 52);
  CREATE TABLE stock (units); INSERT INTO stock VALUES (3), (4);`;
const EU = 'SELECT sum(amount) FROM sales_eu';
const ALL = 'SELECT sum(amount) FROM (SELECT amount FROM sales_eu UNION ALL SELECT amount FROM sales_us)';

let bot;
let slack;
let dueAt = 0;
beforeAll(async () => {
  bot = await startBot({ env: { ASKROWS_DB_SHOP: sqliteFile(SHOP) } });
  ({ slack } = bot);
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

const newChannel = (...others) => bot.boundChannel({ members: [bot.member, bot.admin, ...others] }, 'shop');
const administer = (line, channel) => bot.command(`/ask-admin ${line}`, { user: bot.admin, channel });
const answer = async (...asked) => visibleText(await bot.ask(...asked));

async function vote(message, thumb, user = bot.admin) {
  await slack.vote(message, thumb, { user });
  await eventually(() => visibleText(message).includes(thumb === 'up' ? '👍' : '👎'));
}

/** Schedules the answer. Resolves to a function that runs the schedule, and gives the text of its post. */
async function schedule(message) {
  const user = slack.addUser();
  slack.channels.get(message.channel).members.add(user);
  await slack.press(message, 'Repeat this', { user });
  await slack.submit(await eventually(() => slack.modals.get(user)), {}, { user });
  const { id } = await eventually(async () => (await bot.store.schedules.listFor(user))[0]);
  return async () => {
    bot.storeFile.prepare('UPDATE schedules SET next_at = ? WHERE id = ?').run(++dueAt, id);
    await eventually(async () => (await bot.store.schedules.find(id)).nextAt !== dueAt);
    await bot.settled();
    return visibleText(slack.messagesIn(message.channel).at(-1));
  };
}

test('a query verified on some tables is only an example once the channel has more, and so is its schedule', async () => {
  const channel = await newChannel();
  await administer('bind shop --only sales_eu', channel);
  const first = await bot.ask('total sales', EU, { channel });
  await vote(first, 'up');
  const run = await schedule(first);
  expect(await answer('total sales', ALL, { channel })).toMatch(/\n100\n.*Verified by/s);

  await administer('bind shop --only *', channel);
  const widened = await answer('total sales', ALL, { channel });
  expect(widened).toContain('\n900\n');
  expect(widened).not.toContain('Verified');
  expect(bot.lastPrompt()).toContain(EU);
  expect(await run()).toMatch(/\n900\n.*written afresh|written afresh.*\n900\n/s);
});

test("hiding a column stops the reuse of DISTINCT *, until an admin's word or the model confirms it", async () => {
  const channel = await newChannel();
  const sql = 'SELECT count(*) FROM (SELECT DISTINCT * FROM visit)';
  const first = await bot.ask('distinct visits', sql, { channel });
  await vote(first, 'up');
  const run = await schedule(first);
  await administer('hide visit.guest', channel);
  expect(await answer('distinct visits', sql, { channel })).not.toContain('Verified');

  const calls = bot.model.requests.length;
  expect(await run()).not.toContain('afresh');
  await run();
  expect(bot.model.requests).toHaveLength(calls + 1);

  const { id } = (await bot.store.review.all('shop')).find((example) => example.sql === sql);
  expect((await bot.cli(['examples', 'list', '--db', 'shop'])).stdout).toMatch(/distinct visits \(verified, but/);
  await bot.cli(['examples', 'verify', '--db', 'shop', id]);
  expect(await answer('distinct visits', sql, { channel })).toContain('Verified');
});

test('a thumbs-up on an old answer vouches for the database as it was then', async () => {
  const channel = await newChannel();
  const old = await bot.ask('european sales', EU, { channel });
  alterSqlite(bot.env.ASKROWS_DB_SHOP, 'CREATE TABLE sales_eu_2027 (amount)');
  await vote(old, 'up');
  const again = await bot.ask('european sales', EU, { channel });
  expect(visibleText(again)).not.toContain('Verified');
  await vote(again, 'up');
  expect(await answer('european sales', EU, { channel })).toContain('Verified');
});

test('a query that was called wrong is marked wherever it appears, until an admin clears it', async () => {
  const channel = await newChannel();
  const [sql, mark] = ['SELECT count(*) FROM stock', 'marked this query as wrong'];
  const earlier = await bot.ask('units in stock', sql, { channel });
  const run = await schedule(earlier);
  const doubted = await bot.ask('units in stock', sql, { channel });
  await vote(doubted, 'down');
  expect(visibleText(doubted)).toContain(mark);
  expect(await run()).toContain(mark);
  const next = await bot.ask('Units in stock?', sql, { channel });
  expect(visibleText(next)).toContain(mark);
  expect(await answer('how much do we have left', sql, { channel })).toContain('marked as wrong for a question');
  expect((await bot.cli(['ask', '--db', 'shop', 'units in stock'])).stdout).toContain(mark);
  await bot.hurried(() => visibleText(earlier).includes(mark));

  await vote(await bot.ask('number of stock records', sql, { channel }), 'up');
  expect(await answer('count the stock records', sql, { channel })).not.toContain('as wrong');
  await vote(doubted, 'up');
  await bot.hurried(() => ![earlier, doubted, next].some((message) => visibleText(message).includes(mark)));
});

test('"my pipeline" teaches only the person who asked it', async () => {
  const [dana, bo] = [slack.addUser(), slack.addUser()];
  const channel = await newChannel(dana, bo);
  const sqlOf = (name) => `SELECT sum(worth) FROM deal WHERE owner = '${name}'`;
  const hers = await bot.ask('my pipeline', sqlOf('Dana'), { channel, user: dana });
  await vote(hers, 'up');

  const his = await bot.ask('my pipeline', sqlOf('Bo'), { channel, user: bo });
  expect(visibleText(his)).toContain('\n52\n');
  expect(bot.lastPrompt()).not.toContain(sqlOf('Dana'));
  await vote(his, 'up');
  expect((await bot.cli(['examples', 'review', '--db', 'shop'])).stdout).not.toContain('my pipeline');
  expect(await answer('my pipeline', 'SELECT 0', { channel, user: dana })).toMatch(/\n71\n.*Verified/s);
  expect(await answer('my pipeline', 'SELECT 0', { channel, user: bo })).toMatch(/\n52\n.*Verified/s);

  bot.script('my pipeline by month', 'SELECT count(*) FROM deal');
  await slack.mention('by month', { user: bo, channel, thread_ts: hers.ts });
  await bot.settled();
  bot.script();
  expect(bot.lastPrompt()).not.toContain(sqlOf('Dana'));

  expect(await bot.command('/ask help', { user: bo, channel })).not.toContain('my pipeline');
  expect((await bot.cli(['prompt', '--db', 'shop', 'my pipeline'])).stdout).not.toContain('WHERE owner');
  expect((await bot.cli(['dataset', 'export', '--db', 'shop'])).stdout).not.toContain('my pipeline');
  await slack.press(hers, 'Repeat this', { user: bo });
  await eventually(() => slack.privateRepliesIn(channel).at(-1).text.includes('about the person who asked'));
});
