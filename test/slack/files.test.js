import { afterAll, afterEach, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { tableIn, visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

let bot;
let slack;
let channel;
beforeAll(async () => {
  bot = await startBot();
  ({ slack } = bot);
});
beforeEach(async () => {
  channel = await bot.boundChannel();
});
afterEach(() => expect(slack.violations).toEqual([]));
afterAll(() => bot?.close());

const SALARIES = 'SELECT name, age * 1000.1 AS salary FROM head ORDER BY age';
const DAYS = `WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 149)
  SELECT date('2025-01-01', '+' || i || ' days') AS day, i * 1000 - 5000 AS profit FROM n`;
const ask = (sql) => bot.ask('a question', sql, { channel });
const chartIn = ({ blocks }) => blocks.find(({ type }) => type === 'data_visualization');
const filenames = () => slack.filesIn(channel).map(({ filename }) => filename);

test("a small result has numbers for people and Slack's own chart, and no file", async () => {
  const message = await ask(SALARIES);
  expect(tableIn(message)[1]).toEqual(['Ida', '41,004.1']);
  expect(chartIn(message).chart.axis_config.categories).toEqual(['Ida', 'Omar', 'Quillon']);
  expect(filenames()).toEqual([]);
});

test('a lone number is shown large', async () => {
  const { blocks } = await ask('SELECT sum(age) * 1000 AS total FROM head');
  expect(blocks[1]).toMatchObject({ type: 'header', text: { text: '169,000' } });
});

test('where Slack turns its chart down, the table stays and a picture follows', async () => {
  slack.inject('chat.update', { error: 'invalid_blocks', when: chartIn });
  const message = await ask(SALARIES);
  expect([tableIn(message).length, chartIn(message), filenames()]).toEqual([4, undefined, ['chart.png']]);
});

test("a long result has a picture and an exact CSV in the asker's thread, once", async () => {
  bot.replies.set('profit by day', DAYS);
  const { ts } = await slack.mention('profit by day', { user: bot.member, channel });
  await bot.settled();
  const [message] = slack.messagesIn(channel);
  expect(visibleText(message)).toMatch(/first 99 of 150 rows.*CSV file with all of it/s);
  const [png, csv] = slack.filesIn(channel);
  expect(png).toMatchObject({ thread_ts: ts, alt_txt: expect.stringContaining('Line chart') });
  expect(png.bytes.subarray(1, 4).toString()).toBe('PNG');
  const lines = csv.bytes.toString().trim().split('\r\n');
  expect([lines.length, lines[1]]).toEqual([151, '2025-01-01,-5000']);

  await slack.vote(message, 'up', { user: bot.member });
  await eventually(() => visibleText(message).includes('Saved'));
  bot.storeFile.prepare("UPDATE questions SET state = 'answered', due_at = 1 WHERE placeholder_ts = ?").run(message.ts);
  await bot.settled();
  expect([message.updates, filenames()]).toEqual([3, ['chart.png', 'result.csv']]);
});

const isCsv = ({ filename }) => filename.endsWith('csv');
const hasTable = (message) => tableIn(message) !== undefined;

test.each([
  ['files.getUploadURLExternal', { retryAfter: 1, when: isCsv }],
  ['upload_url', { status: 500, when: ({ bytes }) => bytes.includes('day,profit') }],
  ['files.completeUploadExternal', { error: 'file_update_failed' }],
  ['chat.update', { error: 'update_failed' }],
  // Outlasts the client's own retries, and the first retry of the delivery.
  ['chat.update', { status: 500, times: 8 }],
])('after %s has met %j, the table and each file arrive once', async (method, fault) => {
  slack.inject(method, fault);
  expect(tableIn(await ask(DAYS))).toHaveLength(100);
  expect(filenames()).toEqual(['chart.png', 'result.csv']);
  expect(slack.privateRepliesIn(channel)).toEqual([]);
});

test.each([{ status: 500 }, { error: 'update_failed' }])(
  'where every table meets %j, the answer comes as text, with its files',
  async (fault) => {
    onTestFinished(slack.inject('chat.update', { ...fault, times: Infinity, when: hasTable }));
    const message = await ask(DAYS);
    expect(visibleText(message)).toMatch(/CSV file with all of it.*1 Jan 2025 \| -5,000/s);
    expect(filenames()).toEqual(['chart.png', 'result.csv']);
    await slack.vote(message, 'up', { user: bot.member });
    await eventually(() => visibleText(message).includes('👍 1'));
  },
);

test.each([
  ['the picture', () => true],
  ['the CSV file', isCsv],
])('when a worker dies while sending %s, each file still arrives once', async (_, isChosen) => {
  const sending = Promise.withResolvers();
  const when = (args) => isChosen(args) && (sending.resolve() ?? true);
  slack.inject('files.getUploadURLExternal', { when, until: sending.promise.then(() => bot.kill('SIGKILL')) });
  const asking = ask(DAYS);
  await sending.promise;
  await bot.kill('SIGKILL');
  bot.storeFile.exec('UPDATE questions SET due_at = 1 WHERE due_at IS NOT NULL');
  await bot.start();
  await asking;
  expect(filenames()).toEqual(['chart.png', 'result.csv']);
});

test('a CSV that Slack refuses leaves the answer and its picture, and the asker is told', async () => {
  slack.inject('files.getUploadURLExternal', { error: 'file_uploads_except_images_disabled', when: isCsv });
  expect(tableIn(await ask(DAYS))).toHaveLength(100);
  expect(filenames()).toEqual(['chart.png']);
  expect(slack.privateRepliesIn(channel)).toMatchObject([{ text: expect.stringContaining('did not take the CSV') }]);
});

test('an app without the scopes for files and direct messages still answers, and promises neither', async () => {
  for (const scope of ['files:write', 'im:history', 'im:write']) slack.grantedScopes.delete(scope);
  await bot.kill('SIGKILL');
  await bot.start();
  const shown = visibleText(await ask(DAYS));
  expect(shown).toMatch(/first 99 of 150 rows.*narrower question/s);
  expect(shown).not.toMatch(/CSV|Repeat this/);
  expect(await bot.command('/ask-admin answers direct', { user: bot.admin, channel })).toContain('askrows doctor');
});
