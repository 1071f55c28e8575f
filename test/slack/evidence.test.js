import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from 'vitest';
import { replyWith } from '../support/blend.js';
import { sqliteFile } from '../support/scratch.js';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

const TICKETS = Array.from({ length: 150 }, (_, at) => `('Ticket ${at + 1} <!channel> :bell:')`);
const BILLING = "{{LLMMap('Is it about billing?', body)}}";
const COUNT = `SELECT COUNT(*) AS tickets FROM ticket WHERE rowid <= 40 AND ${BILLING}`;

let bot;
let slack;
let user;
let channel;
let written;
beforeAll(async () => {
  const desk = sqliteFile(`CREATE TABLE ticket (body TEXT); INSERT INTO ticket VALUES ${TICKETS};
    CREATE TABLE policy (rule TEXT); INSERT INTO policy VALUES ('Refunds take a week');`);
  bot = await startBot({ env: { ASKROWS_DB_DESK: desk, ASKROWS_BLEND_MAX_CALLS: '100' } });
  ({ slack, member: user } = bot);
  await bot.store.options.set('desk', { sharing: 'rows' });
  bot.model.setReply((body) => {
    if (body.messages[0].content.includes('# Database')) return written;
    return replyWith(({ question, inputs: [input] }) => {
      if (question === 'Kind?') return `${'é'.repeat(70)} ${/(\d) /.exec(input)[1]}`;
      return input ? /^Ticket \d*0 /.test(input) : 'a week';
    }, body);
  });
});
beforeEach(async () => {
  channel = await bot.boundChannel({ members: [user, bot.admin] }, 'desk');
  bot.storeFile.exec('DELETE FROM overrulings');
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

function ask(sql = COUNT, question = 'how many tickets are about billing') {
  written = sql;
  return bot.ask(question, sql, { channel });
}

async function openForm(message, by = user) {
  slack.modals.delete(by);
  await slack.press(message, 'Check the evidence', { user: by });
  return eventually(() => slack.modals.get(by));
}

const fieldsIn = (form) => form.blocks.filter(({ element }) => element?.type === 'static_select');

async function overrule(message, words, answer, by) {
  await openForm(message, by);
  const [field, another] = fieldsIn(await bot.fill(by, { search: words }));
  expect(another).toBeUndefined();
  const page = await bot.fill(by, { [field.block_id]: answer });
  await bot.settled();
  return visibleText(page);
}

async function refusalOf(message, label) {
  const before = slack.privateRepliesIn(channel).length;
  await slack.press(message, label, { user });
  return (await eventually(() => slack.privateRepliesIn(channel)[before])).text;
}

test('the form shows a few rows of each answer, and the file has them all', async () => {
  const message = await ask();
  const form = await openForm(message);
  expect(visibleText(form)).toMatch(/no \(3 of 36\).*yes \(3 of 4\)/s);
  const shown = fieldsIn(form).map(({ label, element }) => [
    /\d*0 /.test(label.text),
    element.initial_option.text.text,
  ]);
  expect(shown).toEqual([...Array(3).fill([false, 'no']), ...Array(3).fill([true, 'yes'])]);
  expect(visibleText(await bot.fill(user))).toContain('Nothing was changed');

  await slack.press(message, 'Evidence as CSV', { user });
  const file = await bot.hurried(() => slack.filesIn(channel)[0]);
  expect(file).toMatchObject({ filename: 'evidence.csv', thread_ts: message.ts });
  expect(String(file.bytes).match(/,judgment,/g)).toHaveLength(40);
});

test('an overruling gives a new answer with no model call, marks the old one, and binds members if it is an admin’s', async () => {
  const message = await ask();
  const calls = bot.model.requests.length;
  expect(await overrule(message, 'ticket 37', 'yes', bot.admin)).toContain('1 judgment changed');
  const again = slack.messagesIn(channel).at(-1);
  expect(again.thread_ts).toBe(message.ts);
  expect(visibleText(again)).toMatch(/changed judgments for.*\n5\nTickets\n.*People overruled it on 1\./s);
  expect(bot.model.requests).toHaveLength(calls);
  await bot.hurried(() => visibleText(message).includes('A person has since changed a judgment'));

  expect(await overrule(again, 'ticket 37', 'no', user)).toContain('only an admin can change it');
  expect(await overrule(message, 'ticket 37', 'no', bot.admin)).toContain('1 judgment changed');
  expect(await bot.store.overrulings.of('desk')).toEqual(new Map());
});

test('a map with many long options still fits in the form', async () => {
  const options = Array.from({ length: 90 }, (_, at) => `'${'é'.repeat(70)} ${at}'`);
  const form = await openForm(await ask(`SELECT {{LLMMap('Kind?', body, options=(${options}))}} FROM ticket LIMIT 40`));
  expect(form.blocks.filter(({ type }) => type === 'input').length).toBeGreaterThan(20);
});

test('a wording is reused in its own channel only', async () => {
  await ask();
  const shownFor = async () => (await ask('SELECT 1 FROM ticket', 'list the billing tickets')) && bot.lastPrompt();
  expect(await shownFor()).toContain(BILLING);
  channel = await bot.boundChannel({}, 'desk');
  expect(await shownFor()).not.toContain(BILLING);
});

test('above the limit, a button gives an estimate from a sample', async () => {
  await bot.store.cache.clear('desk');
  const message = await ask(`SELECT COUNT(*) AS tickets FROM ticket WHERE ${BILLING}`);
  await slack.press(message, 'Use a sample', { user });
  await bot.settled();
  expect(visibleText(message)).toMatch(/random sample of 100 of the 150 rows of ticket.*Tickets\nMargin of error\n/s);
});

test('evidence is not shown once its column is hidden, or its result has expired', async () => {
  const summary = await ask(
    "SELECT {{LLMQA('How long do refunds take?', 'policy::rule')}}",
    'how long do refunds take',
  );
  expect(visibleText(await openForm(summary))).toContain('Refunds take a week');
  await bot.cli(['hide', '--db', 'desk', 'policy']);
  expect(await refusalOf(summary, 'Check the evidence')).toContain('no longer open to you');
  expect(await refusalOf(summary, 'Evidence as CSV')).toContain('no longer open to you');

  const count = await ask();
  while (await bot.store.expiry.eraseSome(new Date(Date.now() + 1000)));
  expect(await refusalOf(count, 'Check the evidence')).toContain('no longer kept');
  expect(bot.storeFile.prepare("SELECT 1 FROM questions WHERE outcome LIKE '%:bell:%'").get()).toBeUndefined();
});
