import { renameSync } from 'node:fs';
import Sqlite from 'better-sqlite3';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { visibleText } from '../support/slack/block-rules.js';
import { startBot } from '../support/slack/bot.js';

let bot;
beforeAll(async () => {
  bot = await startBot();
  // The second admin is on a later page of Slack's list.
  for (let n = 0; n < 20; n++) bot.slack.addUser();
  bot.owner = bot.slack.addUser({ is_owner: true });
});
afterAll(() => bot?.close());

const teaching = async (database) => (await bot.store.examples.list(database)).map(({ sql }) => sql);
const toldTo = (user) => bot.slack.messagesIn(bot.slack.dmOf(user)).map(({ text }) => text);
function alter(sql) {
  const file = new Sqlite(bot.env.ASKROWS_DB_STAFF);
  file.exec(sql);
  file.close();
}

test('examples are set aside after a rename or a hiding, and come back, with nobody asking', async () => {
  const [ages, names] = ['SELECT age FROM head', 'SELECT name FROM head'];
  await bot.store.examples.import('staff', [
    { question: 'ages', sql: ages },
    { question: 'names', sql: names },
  ]);
  alter('CREATE TABLE desk (id INTEGER); ALTER TABLE head RENAME COLUMN age TO years');
  await bot.hurried(() => toldTo(bot.owner)[0]);
  expect(await teaching('staff')).toEqual([names]);
  expect(toldTo(bot.admin)).toEqual([expect.stringMatching(/`staff`.*Set aside.*: 1\./s)]);
  expect(toldTo(bot.member)).toEqual([]);
  expect(visibleText(await bot.home(bot.admin))).toMatch(/ages\s+staff · set aside.*age/s);

  alter('ALTER TABLE head RENAME COLUMN years TO age');
  await bot.hurried(() => toldTo(bot.admin)[1]?.includes('Running again'));
  await bot.cli(['hide', '--db', 'staff', 'head.name']);
  await bot.hurried(() => toldTo(bot.admin)[2]);
  expect(await teaching('staff')).toEqual([ages]);
  expect(bot.model.requests).toEqual([]);
});

test('a database that is out of reach sets nothing aside', async () => {
  const file = bot.env.ASKROWS_DB_ARCHIVE;
  renameSync(file, `${file}.away`);
  await bot.store.examples.import('archive', [{ question: 'ids', sql: 'SELECT id FROM head' }]);
  await bot.hurried(() => bot.log().includes('Could not check examples'));
  expect(await teaching('archive')).toHaveLength(1);
  renameSync(`${file}.away`, file);
});

test('a conflict is a difference in results, and verifying one side retires the other', async () => {
  const agreeing = ['SELECT count(*) FROM head', 'SELECT count(id) AS n FROM head'];
  const dated = ['2026-01-05', '2026-02-05'].map((askedOn) => ({
    question: 'what is today',
    sql: `SELECT '${askedOn}'`,
    askedOn,
  }));
  await bot.store.examples.import('staff', [
    ...dated,
    ...agreeing.map((sql) => ({ question: 'how many heads', sql })),
    { question: 'top age', sql: 'SELECT min(age) FROM head' },
    { question: 'Top age?', sql: 'SELECT max(age) FROM head' },
  ]);
  expect(await bot.hurried(() => toldTo(bot.admin).find((text) => text.includes('conflict')))).toMatch(/results: 2\./);
  const sound = ['SELECT age FROM head', ...dated.map(({ sql }) => sql), ...agreeing];
  expect(await teaching('staff')).toEqual(sound);
  const home = await bot.home(bot.admin);
  await bot.home(bot.admin, () => bot.slack.pressInHome(home, 'Verify', { user: bot.admin }));
  expect(await teaching('staff')).toEqual([...sound, 'SELECT max(age) FROM head']);
  expect(bot.slack.violations).toEqual([]);
});
