import { read, utils } from '@e965/xlsx';
import Sqlite from 'better-sqlite3';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { liveTokens, nodesIn, tableIn, tablesIn, visibleText } from '../support/slack/block-rules.js';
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
  channel = await bot.boundChannel({ members: [user, bot.member] });
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

const AGES = 'SELECT name, sum(age) AS years FROM head GROUP BY name ORDER BY name';
const alter = (sql) => new Sqlite(bot.env.ASKROWS_DB_STAFF).exec(sql).close();
const blockIn = ({ blocks }, wanted) => blocks.find(({ type }) => type === wanted);
const labels = ({ blocks }) => nodesIn(blocks).flatMap((node) => (node.type === 'button' ? node.text.text : []));
const own = () => bot.store.schedules.listFor(user);
const fenced = (sql, ...lines) => ['```sql', sql, '```', ...lines].join('\n');

async function ask(question, ...replies) {
  bot.script(...replies);
  await slack.command(`/ask ${question}`, { user, channel });
  await bot.settled();
  return slack.messagesIn(channel).at(-1);
}

/** Says something in an answer's thread that must need no model. */
async function say(text, { ts }) {
  const calls = bot.model.requests.length;
  await slack.mention(text, { user, channel, thread_ts: ts });
  await bot.settled();
  expect(bot.model.requests).toHaveLength(calls);
  return slack.messagesIn(channel).at(-1);
}

/** Makes the person's schedule due, and resolves to what its run has posted. */
async function run() {
  const [[{ id }], { length }] = [await own(), slack.messagesIn(channel)];
  bot.storeFile.prepare('UPDATE schedules SET next_at = ? WHERE id = ?').run(++dueAt, id);
  await eventually(async () => (await bot.store.schedules.find(id)).nextAt !== dueAt);
  await bot.settled();
  return slack.messagesIn(channel).slice(length);
}

test('an answer opens with its takeaway, which is also its text, sorts by number and folds its SQL away', async () => {
  const message = await ask('years by head', AGES);
  const takeaway = 'Years: Quillon is highest, with 70, or 41.4% of the 169 total.';
  expect([visibleText({ blocks: [message.blocks[1]] }), message.text]).toEqual([takeaway, takeaway]);
  expect(blockIn(message, 'data_table').rows[1][1]).toEqual({ type: 'raw_number', value: 41, text: '41' });
  expect(blockIn(message, 'container')).toMatchObject({ default_collapsed: true });
  expect(visibleText({ blocks: [blockIn(message, 'container')] })).toContain(AGES);
  expect(visibleText(message)).toContain('Read from head.');
});

test('stored text cannot ping from the takeaway, and a warning travels with it', async () => {
  const message = await ask('a memo', "SELECT note FROM memo WHERE note LIKE '<%'");
  expect([message.text, liveTokens(message)]).toEqual(['Note: &lt;!channel&gt;.', [`<@${user}>`]]);
  expect((await ask('a guess', 'SELECT 7 AS n')).text).toBe('⚠️ Read its warning first. N: 7.');
});

test('where Slack refuses its newer blocks, the older table and the chart are shown', async () => {
  slack.inject('chat.update', { error: 'invalid_blocks', times: 2, when: (message) => blockIn(message, 'data_table') });
  const message = await ask('years by head', AGES);
  expect(message.blocks.map(({ type }) => type)).toEqual(expect.arrayContaining(['table', 'data_visualization']));
  expect(visibleText(message)).toContain(AGES);
});

describe('a question in several parts', () => {
  const PARTS = [
    '-- part: How many heads are there?\nSELECT count(*) AS heads FROM head;',
    `-- part: Years by head?\n${AGES};`,
    '-- part: Who is happiest?\n-- Nothing records moods.',
  ].join('\n');

  test('gets an answer to each in one message, from one call, and teaches as a whole', async () => {
    const calls = bot.model.requests.length;
    const message = await ask('how many heads, their years, and who is happiest', fenced(PARTS));
    expect([bot.model.requests.length - calls, slack.messagesIn(channel).length]).toEqual([1, 1]);
    expect(visibleText(message)).toMatch(
      /1\. How many heads are there\?\n3\nHeads.*2\. Years by head\?\nYears: Quillon.*3\. Who is happiest\?\nNo answer.*moods/s,
    );
    expect(tablesIn(message)).toHaveLength(1);

    await slack.vote(message, 'up', { user });
    await eventually(() => visibleText(message).includes('Saved as an example'));
    await ask('how many heads, and their years', fenced(PARTS));
    expect(bot.lastPrompt()).toContain('-- part: Years by head?');
  });

  test('is refused whole if one part writes, and repaired if one is at fault', async () => {
    const second = (sql) => fenced(`-- part: a\nSELECT count(*) FROM head;\n-- part: b\n${sql}`);
    expect(visibleText(await ask('count and wipe', second('DELETE FROM head')))).toContain('No answer.');
    const repaired = await ask(
      'count twice',
      second('SELECT nothing(age) FROM head'),
      second('SELECT max(age) FROM head'),
    );
    expect(repaired.text).toMatch(/warning.*Number of heads: 3\. Highest age: 70\./);
  });

  test('can be repeated, and sent as a workbook with a sheet for each', async () => {
    const first = await ask('heads and years', fenced(PARTS));
    await say('send this every day as Excel', first);
    const [posted] = await run();
    expect(posted.text).toMatch(/^Heads: 3\. Years: Quillon/);
    expect(slack.filesIn(channel).map(({ bytes }) => read(bytes).SheetNames)).toEqual([['Result 1', 'Result 2']]);
  });
});

describe('what needs no query', () => {
  test('thanks and "how did you get that?" are answered with no model, and the thread goes on', async () => {
    const first = await ask('how many heads are over 56', 'SELECT count(*) FROM head WHERE age > 56');
    expect(visibleText(await say('Thanks a lot!', first))).toBe('Glad to help.');
    expect(visibleText(await say('how did you get that?', first))).toMatch(/worked out:\n• .*56.*Read from head/s);
    expect((await say('as CSV', first)).text).toBe('Number of heads: 2.');
  });

  test('a term is explained from its note, and a subject from the tables', async () => {
    await bot.cli(['notes', 'add', '--db', 'staff', 'A veteran is a head older than 60.']);
    const calls = bot.model.requests.length;
    expect(visibleText(await ask('What does veteran mean?'))).toContain('A veteran is a head older than 60.');
    expect(visibleText(await ask('what data do we have on heads?'))).toContain('The table head, with name, age.');
    expect(bot.model.requests).toHaveLength(calls);
  });

  test("a model's own words are marked as that, and may hold no figure that it made up", async () => {
    const message = await ask('was ist hier drin?', 'REPLY: Köpfe und <!here> Notizen.');
    expect(visibleText(message)).toMatch(/Köpfe und <!here> Notizen\..*A model wrote this/s);
    expect(liveTokens(message)).toEqual([`<@${user}>`]);
    const guessed = await ask('roughly how many heads?', 'REPLY: About 4,321.', 'SELECT count(*) FROM head');
    expect(visibleText(guessed)).toMatch(/^(?!.*4,321).*\n3\nNumber of heads/s);
  });

  test('a decline says what is missing, and its nearest question is one click away', async () => {
    const declined = await ask('pay by head', 'CANNOT ANSWER: No table holds pay.\nTRY: How old is each head?');
    expect(visibleText(declined)).toMatch(/No table holds pay.*nearest.*How old is each head\?/s);
    bot.script(AGES);
    await slack.press(declined, 'Ask that instead', { user });
    await bot.settled();
    const answer = slack.messagesIn(channel).at(-1);
    expect([answer.thread_ts, tableIn(answer).length]).toEqual([declined.ts, 4]);
    expect(bot.lastPrompt()).toMatch(/Question: How old is each head\?$/);
  });
});

describe('a request in words', () => {
  test('gives a pie, or says why it cannot', async () => {
    const pie = await say('make it a pie', await ask('years by head', AGES));
    expect(blockIn(pie, 'data_visualization').chart.segments.map(({ value }) => value)).toEqual([70, 58, 41]);
    const averages = await say('as a pie', await ask('mean age by head', AGES.replace('sum', 'avg')));
    expect(visibleText(averages)).toContain('I could not draw a pie chart: these figures do not add up to a whole.');
    expect(blockIn(averages, 'data_visualization').chart.type).toBe('bar');
  });

  test('gives a workbook whose values are exact, and whose text is no formula', async () => {
    const sql = "SELECT note, 9007199254740993 AS big, 1.5 AS small FROM memo WHERE note = '=1+1'";
    await ask('formulas, in a spreadsheet', fenced(sql, 'QUESTION: formulas', 'DO: Excel'));
    const [{ filename, bytes }] = slack.filesIn(channel);
    const sheet = read(bytes).Sheets.Result;
    expect([filename, sheet.A2.f]).toEqual(['result.xlsx', undefined]);
    expect(utils.sheet_to_json(sheet)).toEqual([{ note: '=1+1', big: '9007199254740993', small: 1.5 }]);
  });

  test("sets a schedule in the asker's zone, for the question without the request, and keeps its chart", async () => {
    const reply = fenced(
      AGES,
      'QUESTION: years by head',
      'DO: pie chart',
      'DO: every Monday at 09:00',
      'DO: email it to Bo',
    );
    const message = await ask('a pie of years by head every Monday at 9, and email it to Bo', reply);
    expect(visibleText(message)).toMatch(
      /Scheduled\. Weekly, on Monday at 09:00 \(Asia\/Tokyo\).*I cannot do this: “email it to Bo”/s,
    );
    expect(visibleText(message)).not.toContain('⚠️');
    expect(await own()).toMatchObject([{ question: 'years by head' }]);
    const [posted] = await run();
    expect(blockIn(posted, 'data_visualization').chart.type).toBe('pie');
    expect(visibleText(posted)).not.toMatch(/Scheduled\.|cannot do/);
    expect(await own()).toHaveLength(1);
  });

  test('with no answer to go with is sent to the thread', async () => {
    expect(visibleText(await ask('as a pie chart'))).toContain('in the thread under the answer');
  });
});

describe('an alert', () => {
  async function propose(table, sql = `SELECT sum(n) AS signups FROM ${table}`, threshold = 'below 50') {
    alter(`CREATE TABLE ${table} (n INTEGER); INSERT INTO ${table} VALUES (60)`);
    return ask('tell me if signups fall under 50', fenced(sql, 'QUESTION: signups', `DO: alert ${threshold}`));
  }
  async function confirm(message) {
    await slack.press(message, 'Set this alert', { user });
    await eventually(() => visibleText(message).includes('The alert is set'));
  }

  test('is confirmed by its asker first, and then fires once for each crossing', async () => {
    const message = await propose('crossing');
    expect(visibleText(message)).toMatch(
      /60\nSignups.*when this goes below 50\? I would look daily at 09:00 \(Asia\/Tokyo\)/s,
    );
    await slack.press(message, 'Set this alert', { user: bot.member });
    await eventually(() => slack.privateRepliesIn(channel)[0]);
    expect(await own()).toEqual([]);
    await confirm(message);
    expect(labels(message)).toEqual([]);

    const told = [];
    for (const value of [55, 49, 40, 50, 10, 'NULL', 'NULL', 70]) {
      alter(`UPDATE crossing SET n = ${value}`);
      told.push((await run())[0]?.text);
    }
    const fired = (value) => `🔔 It is now below 50. Signups: ${value}.`;
    const blank = expect.stringContaining('There is no figure this time');
    expect(told).toEqual([undefined, fired(49), undefined, undefined, fired(10), blank, undefined, undefined]);
  });

  test('holds a percentage against a fraction, and waits for the next crossing if it is past already', async () => {
    const sql = 'SELECT sum(n) * 1.0 / (sum(n) + 140) AS share FROM part';
    const message = await propose('part', sql, 'above 20%');
    expect(visibleText(message)).toMatch(/30%\nShare.*above 20%\? It already is/s);
    await confirm(message);
    const told = [];
    for (const value of [60, 35, 140]) {
      alter(`UPDATE part SET n = ${value}`);
      told.push((await run())[0]?.text);
    }
    expect(told).toEqual([undefined, undefined, '🔔 It is now above 20%. Share: 50%.']);
  });

  test('says so when it can no longer run', async () => {
    await confirm(await propose('growing', 'SELECT n AS signups FROM growing'));
    alter('INSERT INTO growing VALUES (1)');
    expect(await run()).toEqual([]);
    expect(visibleText(slack.messagesIn(slack.dmOf(user))[0])).toMatch(/paused.*no longer gives the one figure/s);
    expect(await own()).toMatchObject([{ nextAt: null }]);
  });

  test('is not offered on an answer that has several figures', async () => {
    const message = await propose('several', AGES);
    expect(visibleText(message)).toContain('I have set no alert. An alert watches one figure');
    expect(labels(message)).toEqual(['Repeat this']);
  });
});

test('a later schedule for an answer takes the place of one that it changes, and names one that stays', async () => {
  const message = await ask('years by head', AGES);
  const days = async () => (await own()).map(({ recurrence }) => recurrence.day);
  await say('every Monday at 9', message);
  await say('send it as Excel every Monday at 9', message);
  expect(await days()).toEqual([1]);
  expect(visibleText(await say('also every Thursday', message))).toContain('It also runs weekly, on Monday');
  await say('make it every Tuesday instead', message);
  expect(await days()).toEqual([2]);
});
