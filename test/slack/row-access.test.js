import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { ALL_REGIONS, MARKER } from '../support/regions.js';
import { sqliteFile } from '../support/scratch.js';
import { nodesIn, visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

const TOTAL = 'SELECT sum(amount) AS takings FROM orders';
const MINE =
  "SELECT label FROM accounts JOIN reps ON reps.id = rep_id WHERE lower(email) = :email AND label <> 'Birch'";

let bot;
let slack;
let channel;
let ann;
let bo;
beforeAll(async () => {
  bot = await startBot({
    env: {
      ASKROWS_DB_SALES: sqliteFile(ALL_REGIONS),
      ASKROWS_DB_OPEN: sqliteFile(ALL_REGIONS),
      ASKROWS_LOG_LEVEL: 'debug',
    },
  });
  ({ slack } = bot);
  [ann, bo] = ['ann', 'bo'].map((name) => slack.addUser({ profile: { email: `${name}@example.com` } }));
  channel = await bot.boundChannel({ name: 'sales', members: [ann, bo, bot.admin, bot.member] }, 'sales');
  await admin('sharing rows');
  await admin('access add accounts region = :region');
  await admin(`access set <@${ann}|ann> region=north`);
  await admin(`access set <!subteam^${slack.addGroup([bo])}|@south> region="south"`);
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

const admin = (line, where = channel) =>
  bot.command(`/ask-admin ${line}`, { user: bot.admin, channel: where, wire: line });
const latestFor = (user) => slack.messagesIn(slack.dmOf(user)).at(-1);

async function ask(user, question, reply, where = channel) {
  bot.script(reply);
  await slack.command(`/ask ${question}`, { user, channel: where });
  await bot.settled();
  return latestFor(user);
}

test('each person gets their own figure by direct message, and may share it', async () => {
  const [own, other] = [await ask(ann, 'takings', TOTAL), await ask(bo, 'takings', TOTAL)];
  expect([own.text, other.text]).toEqual(['Takings: 157.', 'Takings: 9,000.']);
  expect(visibleText(own)).toContain('only the rows of orders that the asker may see');
  expect(slack.messagesIn(channel)).toEqual([]);

  await slack.press(own, 'Share in #sales', { user: ann });
  const copy = await eventually(() => slack.messagesIn(channel)[0]);
  expect(visibleText(copy)).toMatch(/shared their own answer to.*takings.*157/s);
  expect(nodesIn(copy.blocks).filter(({ action_id }) => action_id)).toEqual([]);
  const { stdout } = await bot.cli(['audit', '--who', ann]);
  expect(stdout).toContain(`as ${ann}, limited by region=north`);
  expect(stdout).toMatch(/\bshare\b/);
});

test('someone with no region is told why they see nothing', async () => {
  expect(visibleText(await ask(bot.member, 'takings', TOTAL))).toContain('I do not know your region');
});

test("a marker in another's rows reaches no prompt, message, file, Home tab or log", async () => {
  const named = `SELECT sum(amount) AS takings FROM orders JOIN accounts ON accounts.id = account_id WHERE label = '${MARKER} Corp'`;
  const blend = "SELECT label FROM accounts WHERE {{LLMMap('Is it a company?', accounts.label)}}";
  const theirs = await ask(bo, 'takings of the largest account', named);
  expect(bot.lastPrompt()).toContain(MARKER);
  await slack.vote(theirs, 'up', { user: bo });
  const [{ id }] = await eventually(async () => {
    const all = await bot.store.examples.list('sales');
    return all.length > 0 && all;
  });
  expect((await bot.cli(['examples', 'verify', id, '--db', 'sales'])).code).toBe(0);
  await bot.store.examples.import('sales', [{ question: 'takings of the largest account', sql: named }]);

  const [calls, logged] = [bot.model.requests.length, bot.log().length];
  await ask(ann, 'takings of the largest account', TOTAL);
  await ask(ann, 'which account is spelled like zyzzyv corp', "SELECT label FROM accounts WHERE label = 'zyzzyv corp'");
  await ask(ann, 'codes', "SELECT count(*) FROM orders WHERE json(code) <> ''");
  await ask(ann, 'why did takings change', `-- why 2026-01 2026-02\n${TOTAL}`);
  await ask(ann, 'companies', blend);
  await ask(ann, 'all orders as CSV', 'SELECT * FROM orders JOIN accounts ON accounts.id = account_id');
  await eventually(() => slack.filesIn(slack.dmOf(ann)).length > 0);
  const seen = [
    bot.model.requests.slice(calls),
    slack.messagesIn(slack.dmOf(ann)),
    slack.filesIn(slack.dmOf(ann)).map(({ bytes }) => String(bytes)),
    await bot.home(ann),
    await bot.command('/ask help', { user: ann, channel }),
    bot.log().slice(logged),
    await bot.cli(['dataset', 'export', '--db', 'sales']),
  ];
  expect(seen.slice(0, 3).map((one) => JSON.stringify(one).includes('Acme'))).toEqual([true, true, true]);
  expect(JSON.stringify(seen)).not.toContain(MARKER);
  expect(JSON.stringify(seen[0])).not.toMatch(new RegExp(`${ann}|ann@`, 'i'));
});

test('a schedule runs with the access that its owner has at the time, and an answer is not shared once that changes', async () => {
  const answer = await ask(ann, 'takings every day', `${TOTAL}\nQUESTION: takings\nDO: every day at 09:00`);
  const [{ id }] = await bot.store.schedules.listFor(ann);
  await admin(`access set <@${ann}> region=south`);
  bot.storeFile.prepare('UPDATE schedules SET next_at = 1 WHERE id = ?').run(id);
  await eventually(() => latestFor(ann).text === 'Takings: 9,000.');

  await slack.press(answer, 'Share in #sales', { user: ann });
  await eventually(() => slack.privateRepliesIn(slack.dmOf(ann)).some(({ text }) => /no longer be shared/.test(text)));
  await admin(`access set <@${ann}> region=north`);
});

test('an admin previews as anyone, in Slack and at the terminal', async () => {
  expect(await admin(`access preview <@${bo}|bo>`)).toMatch(/region: south.*orders: 2 rows/s);
  expect(await admin(`access preview <@${ann}|ann> ${TOTAL}`)).toContain('157');
  const total = async (...more) =>
    JSON.parse((await bot.cli(['sql', '--db', 'sales', '--json', TOTAL, ...more])).stdout).rows;
  expect([await total('--as', bo), await total('--as', 'nobody@example.com'), await total()].map(String)).toEqual([
    '9000',
    '',
    '9157',
  ]);
  const gone = await bot.cli(['sql', '--db', 'sales', TOTAL, '--as', slack.addUser({ deleted: true })]);
  expect(gone.stdout + gone.stderr).toContain('deactivated');
  expect(await bot.command('/ask-admin access list', { user: ann, channel })).toMatch(/^Only /);
});

test('"my" is found by email, and a verified example means each asker in turn', async () => {
  const open = await bot.boundChannel({ members: [ann, bo, bot.admin] }, 'open');
  await admin('access identify reps.email', open);
  const own = await ask(ann, 'what are my accounts', MINE, open);
  expect(visibleText(own)).toContain("the asker's email");
  expect(own.text).toBe('Label: Acme.');
  expect(bot.lastPrompt()).toContain('lower("email") = :email');

  await bot.store.examples.import('open', [{ question: 'list my accounts', sql: MINE }]);
  const [{ id }] = await bot.store.examples.list('open');
  await bot.cli(['examples', 'verify', id, '--db', 'open']);
  const calls = bot.model.requests.length;
  expect((await ask(bo, 'list my accounts', 'CANNOT ANSWER: no', open)).text).toBe(`Label: ${MARKER} Corp.`);
  expect([bot.model.requests.length, slack.messagesIn(open)]).toEqual([calls, []]);

  await ask(ann, 'takings', TOTAL, open);
  expect(slack.messagesIn(open).at(-1).text).toBe('Takings: 9,157.');
  await ask(ann, 'accounts of the undersigned', MINE, open);
  expect(slack.messagesIn(open).at(-1).text).toContain('Ask it by direct message');
});
