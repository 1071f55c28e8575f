import { afterAll, beforeAll, expect, test } from 'vitest';
import { sqliteFile } from '../support/scratch.js';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, startBot } from '../support/slack/bot.js';

const SHOP = `CREATE TABLE sale (id INTEGER PRIMARY KEY, total, state, rep_id); INSERT INTO sale VALUES (1, 10, 'open', 1);
  CREATE TABLE rep (id INTEGER PRIMARY KEY, region, total); INSERT INTO rep VALUES (1, 'north', 7);`;
const DOUBTED = {
  'open sales': "SELECT sum(total) FROM sale WHERE state = 'open'",
  'whole sales': 'SELECT CAST(total AS INTEGER) FROM sale',
  'sales by region':
    'SELECT r.region, sum(r.total) AS total FROM sale s JOIN rep r ON r.id = s.rep_id GROUP BY 1 ORDER BY total',
};
const byRegion = (summed) =>
  `SELECT rep.region, sum(${summed}.total) AS sales FROM sale AS x JOIN rep ON rep.id = x.rep_id GROUP BY 1 ORDER BY sales`;

let bot;
let channel;
beforeAll(async () => {
  bot = await startBot({ env: { ASKROWS_DB_SHOP: sqliteFile(SHOP) } });
  channel = await bot.boundChannel({ members: [bot.member, bot.admin] }, 'shop');
  for (const [question, sql] of Object.entries(DOUBTED)) {
    const message = await bot.ask(question, sql, { channel });
    await bot.slack.vote(message, 'down', { user: bot.admin });
    await eventually(() => visibleText(message).includes('👎'));
  }
});
afterAll(() => bot?.close());

test.each([
  ['open sales', "SELECT sum(total) AS open_total FROM sale WHERE state = 'open'", true],
  ['open sales', `SELECT SUM(s."total") FROM "sale" s WHERE s.state = 'open';`, true],
  ['open sales', "SELECT sum(total) FROM sale WHERE state <> 'paid'", false],
  ['whole sales', 'SELECT CAST(total AS REAL) FROM sale', false],
  ['sales by region', byRegion('rep'), true],
  ['sales by region', byRegion('x'), false],
])('after a thumbs-down on "%s", an answer by %s is marked: %s', async (question, sql, isMarked) => {
  const text = visibleText(await bot.ask(question, sql, { channel }));
  expect(text).toContain('from shop');
  expect(text.includes('marked this query as wrong')).toBe(isMarked);
});
