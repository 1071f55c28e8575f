import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { sqliteFile } from '../support/scratch.js';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

// More rows than a table holds, so that a CSV file follows.
const STAFF = `CREATE TABLE person (id INTEGER, team TEXT, grade TEXT);
  WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150)
  INSERT INTO person SELECT i, 'team' || i, 'grade' || i FROM n;`;
const WITHHELD = 'Access to the database changed';

let bot;
beforeAll(async () => {
  bot = await startBot({ env: { ASKROWS_DB_STAFF: sqliteFile(STAFF) } });
});
afterEach(() => expect(bot.slack.violations).toEqual([]));
afterAll(() => bot?.close());

/** Asks, and hides `target` while Slack holds the first call of `method`, which then ends in `fault`. */
async function hideDuring(method, fault, sql, target) {
  const { slack } = bot;
  const channel = await bot.boundChannel();
  const { promise: until, resolve } = Promise.withResolvers();
  const start = slack.calls.length;
  slack.inject(method, { until, ...fault });
  const asking = bot.ask(`the list for ${channel}`, sql, { channel });
  await eventually(() => slack.calls.slice(start).some((call) => call.method === method));
  const administer = (verb) => bot.command(`/ask-admin ${verb} ${target}`, { user: bot.admin, channel });
  await administer('hide');
  const hiddenAt = slack.calls.length;
  resolve();
  await asking;
  await administer('show');
  const later = slack.calls.slice(hiddenAt);
  return {
    text: visibleText(slack.messagesIn(channel)[0]),
    sentLater: JSON.stringify(later.filter((call) => call.method === 'chat.update')),
    uploads: later.filter((call) => call.method === 'files.completeUploadExternal').length,
  };
}

test.each([
  ['is rate-limited', { retryAfter: 1 }, 'SELECT id, grade FROM person', 'person.grade'],
  ['fails', { status: 503 }, 'SELECT * FROM person', 'person.grade'],
  ['fails', { error: 'internal_error' }, 'SELECT upper(p.grade) || id AS label FROM person p', 'person'],
  ['is slow', {}, 'SELECT id, grade FROM person', 'person.grade'],
])('when the update %s (%o), %s is withheld once %s is hidden', async (_, fault, sql, target) => {
  const { text, sentLater, uploads } = await hideDuring('chat.update', fault, sql, target);
  expect(text).toContain(WITHHELD);
  expect(text + sentLater).not.toMatch(/grade1/i);
  expect(uploads).toBe(0);
});

test('a file that Slack put off is withheld too', async () => {
  const sql = 'SELECT id, grade FROM person';
  const { text, uploads } = await hideDuring('files.getUploadURLExternal', { status: 503 }, sql, 'person.grade');
  expect([text, uploads]).toEqual([expect.stringContaining(WITHHELD), 0]);
});

test('hiding a column that the answer does not read withholds nothing', async () => {
  const sql = 'SELECT id, team, count(*) * 2 FROM person GROUP BY id';
  const { text, uploads } = await hideDuring('chat.update', { retryAfter: 1 }, sql, 'person.grade');
  expect([text, uploads]).toEqual([expect.stringContaining('team1'), 1]);
});
