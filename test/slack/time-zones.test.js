import { afterAll, beforeAll, expect, test } from 'vitest';
import { duckdbFixture } from '../support/duckdb.js';
import { postgresFixture } from '../support/postgres.js';
import { tableIn, visibleText } from '../support/slack/block-rules.js';
import { startBot } from '../support/slack/bot.js';

/** In Tokyo, the first minutes of January, February and March. */
const SALES = `CREATE TABLE sales (t timestamptz, amount int);
  INSERT INTO sales VALUES ('2025-12-31 15:05:00+00', 10), ('2026-01-31 15:05:00+00', 20), ('2026-02-28 15:05:00+00', 30)`;
// These two are 25 hours apart, so their dates always differ.
const [EARLY, LATE] = ['Pacific/Kiritimati', 'Pacific/Pago_Pago'];
const today = (timeZone) => new Date().toLocaleDateString('sv-SE', { timeZone });

let bot;
let shop;
beforeAll(async () => {
  shop = await (postgresFixture.available ? postgresFixture : duckdbFixture).create(SALES);
  bot = await startBot({ env: { ASKROWS_DB_SHOP: shop.location } });
});
afterAll(async () => {
  await bot.close();
  await shop.drop();
});

async function channelIn(zones, database, ...members) {
  const channel = await bot.boundChannel({ members: [bot.member, bot.admin, ...members] }, database);
  return { channel, reply: await bot.command(`/ask-admin time-zone ${zones}`, { user: bot.admin, channel }) };
}

test("January in Tokyo is January in the table and in the chart, and the model is told that times are Tokyo's", async () => {
  const { channel } = await channelIn('Asia/Tokyo', 'shop');
  const month = postgresFixture.available ? "date_trunc('month', t, 'Asia/Tokyo')" : "date_trunc('month', t)";
  const message = await bot.ask(
    'Sales by month',
    `SELECT ${month} AS month, sum(amount) AS sales FROM sales GROUP BY 1 ORDER BY 1`,
    { channel },
  );
  expect(tableIn(message)[1]).toEqual(['Jan 2026', '10']);
  const { chart } = message.blocks.find(({ type }) => type === 'data_visualization');
  expect(chart.axis_config.categories).toEqual(['Jan', 'Feb', 'Mar (to 1 Mar)']);
  expect(bot.lastPrompt()).toContain("(Asia/Tokyo). The database's timestamps and its clock are already in this zone");
});

test('an admin sets the stored-in zone, which a later change of the reporting zone keeps', async () => {
  const { channel, reply } = await channelIn('Europe/Berlin', 'archive');
  expect(reply).toContain('taken to be in UTC. If they are local times already, add --stored-in Europe/Berlin.');
  const type = (line) => bot.command(`/ask-admin ${line}`, { user: bot.admin, channel });
  expect(await type('time-zone —stored-in Asia/Tokyo')).toMatch(/zone Europe\/Berlin.*taken to be in Asia\/Tokyo/);
  expect(await type('time-zone UTC --stored-in CET')).toContain('IANA');
  await type('time-zone Europe/Paris');
  expect(await type('status')).toMatch(/Europe\/Paris.*stored in `Asia\/Tokyo`/);
});

test("an answer that depends on the day says which it took, where the asker's calendar shows another", async () => {
  const [away, near] = [bot.slack.addUser({ tz: LATE }), bot.slack.addUser({ tz: EARLY })];
  const { channel } = await channelIn(EARLY, 'staff', away, near);
  const said = async (user, question, sql) => visibleText(await bot.ask(question, sql, { channel, user }));
  const count = 'SELECT count(*) FROM head';
  const note = new RegExp(
    `"Today" is \\d{4}-\\d\\d-\\d\\d in this answer, the date in ${EARLY}. Where it was asked \\(${LATE}\\)`,
  );

  expect(await said(away, 'Heads hired today', count)).toMatch(note);
  expect(await said(away, 'Köpfe bis jetzt', `${count} WHERE date('now') > '2000'`)).toMatch(note);
  expect(await said(away, 'Köpfe von heute', `${count} WHERE '${today(EARLY)}' > '2000'`)).toMatch(note);
  expect(await said(away, 'How many heads', count)).not.toContain('in this answer');
  expect(await said(near, 'Heads hired yesterday', count)).not.toContain('in this answer');
  expect(await said(bot.member, 'Heads hired this week', count)).not.toContain('in this answer');
});
