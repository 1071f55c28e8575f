import { expect, test } from 'vitest';
import { testRig } from '../support/database.js';
import { sqliteFile } from '../support/scratch.js';

async function taught(schema, pairs) {
  const rig = await testRig(sqliteFile(schema));
  await rig.store.examples.import('data', pairs);
  return {
    ...rig,
    shown: async (question) => (await rig.messages(question)).slice(1, -1).map(({ content }) => content),
  };
}
const SALES = 'CREATE TABLE sale (day TEXT, margin INTEGER, city TEXT)';

test('the nearest example stands next to the question, as a three-step reply', async () => {
  const rig = await taught(SALES, [
    { question: 'margin by city', sql: 'SELECT city, sum(margin) FROM sale GROUP BY 1' },
    { question: 'list cities', sql: 'SELECT city FROM sale' },
    { question: 'first day', sql: 'SELECT min(day) FROM sale' },
  ]);
  expect(await rig.shown('margins per city')).toEqual([
    'list cities',
    expect.any(String),
    'margin by city',
    'I use these tables: sale.\nI use these columns: sale.city, sale.margin.\nThe query is:\n' +
      '```sql\nSELECT city, sum(margin) FROM sale GROUP BY 1\n```',
  ]);
});

test('a Chinese question finds a Chinese example, and keeps its literal', async () => {
  const sql = "SELECT count(*) FROM 客户 WHERE 城市 = '上海'";
  const rig = await taught("CREATE TABLE 客户 (城市 TEXT); INSERT INTO 客户 VALUES ('北京'), ('上海')", [
    { question: '列出全部城市', sql: 'SELECT 城市 FROM 客户' },
    { question: '上海有多少客户？', sql },
  ]);
  expect(await rig.shown('北京有多少客户？')).toEqual(['上海有多少客户？', expect.stringContaining(sql)]);
  expect(await rig.rows(sql.replace('上海', '北京'))).toEqual([['1']]);
});

test('an example carries its date only when its SQL depends on it', async () => {
  const when = { askedOn: '2026-03-10', timeZone: 'UTC' };
  const rig = await taught(SALES, [
    { question: 'sales last month', sql: "SELECT * FROM sale WHERE day LIKE '2026-02%'", ...when },
    { question: 'sales in 2025', sql: "SELECT * FROM sale WHERE day >= '2025-01-01' AND day < '2026-01-01'", ...when },
  ]);
  const questions = (await rig.shown('sales')).filter((_, index) => index % 2 === 0);
  expect(questions.sort()).toEqual(['Today is Tuesday 2026-03-10 (UTC).\nQuestion: sales last month', 'sales in 2025']);
});

test('an example is set aside while its column is hidden', async () => {
  const rig = await taught(SALES, [{ question: 'best margin', sql: 'SELECT max(margin) FROM sale' }]);
  await rig.database.admin.hide('sale.margin');
  expect(await rig.shown('best margin')).toEqual([]);
  await rig.database.admin.show('sale.margin');
  expect(await rig.shown('best margin')).toHaveLength(2);
});

test("an example with someone's email address is shown to nobody else", async () => {
  const sql = "SELECT count(*) FROM sale WHERE city = 'ida@example.com'";
  const rig = await taught(SALES, [{ question: 'sales to ida@example.com', sql }]);
  expect(await rig.shown('sales')).toEqual([]);
});

test('nor is one that looks for a value of a personal column', async () => {
  const sql = "SELECT count(*) FROM sale WHERE lower(address) = '12 elm street'";
  const rig = await taught('CREATE TABLE sale (address TEXT)', [{ question: 'sales to her house', sql }]);
  expect(await rig.shown('sales')).toEqual([]);
});
