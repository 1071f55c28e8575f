import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { suggestQuestions, tablesThatMatter } from '../../src/answer/suggestions.ts';
import { runCli } from '../support/cli.js';
import { testRig, viewOf } from '../support/database.js';
import { scratchDir, sqliteFile } from '../support/scratch.js';

const SHOP = `
  CREATE TABLE a_orders_backup (id INT, ordered_on DATE, total REAL, status TEXT);
  CREATE TABLE customers (id INTEGER PRIMARY KEY, company TEXT, region TEXT, city TEXT, created_at DATETIME);
  CREATE TABLE order_tags (order_id INT, tag_id INT);
  CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INT, product_id INT, ordered_on DATE, total REAL, status TEXT);
  CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, category TEXT, price REAL);
  CREATE TABLE salaries (id INTEGER PRIMARY KEY, paid_on DATE, amount REAL, department TEXT);
  CREATE TABLE schema_migrations (version TEXT, applied_at DATETIME);
  CREATE TABLE stg_orders (id INT, customer_id INT, ordered_on DATE, total REAL);
  CREATE TABLE tags (id INTEGER PRIMARY KEY, name TEXT);
  CREATE TABLE tickets (id INTEGER PRIMARY KEY, opened_at DATETIME, priority TEXT);`;
const METRICS = `
metrics:
  pay: { table: salaries, sum: amount, time: paid_on }
  revenue: { table: orders, sum: total, time: ordered_on, where: "status = 'paid'" }
  tickets: { table: tickets, count: '*', time: opened_at }
links:
  orders.customer_id: customers.id
`;

async function openShop(metrics) {
  const [location, dataDir] = [sqliteFile(SHOP), scratchDir()];
  if (metrics) {
    const file = join(scratchDir(), 'metrics.yml');
    writeFileSync(file, metrics);
    const env = { ASKROWS_DATA_DIR: dataDir, ASKROWS_DB_DATA: location };
    expect(await runCli(['metrics', 'import', '--db', 'data', file], env)).toMatchObject({ code: 0, stderr: '' });
  }
  return (await testRig(location, { dataDir })).database;
}

const names = (tables) => tables.map(({ name }) => name);

test("a business's tables come first, and copies, links and tools' tables last", async () => {
  const view = await viewOf(await openShop());
  const ranked = names(tablesThatMatter(view));
  expect(ranked[0]).toBe('orders');
  expect(ranked.slice(-4).sort()).toEqual(['a_orders_backup', 'order_tags', 'schema_migrations', 'stg_orders']);
  const tags = view.schema.tables.find(({ name }) => name === 'tags');
  expect(tablesThatMatter(view, [tags])[0]).toBe(tags);
});

test('without metrics, the questions are on the best tables, or on those that a question names', async () => {
  const view = await viewOf(await openShop());
  expect(suggestQuestions(view)).toEqual([
    'Show total order value by month',
    'Break down customers by region',
    'What is the average product price by category?',
    'Which products have the highest total order value?',
  ]);
  expect(suggestQuestions(view, 'who is unhappy with their ticket?').slice(0, 2)).toEqual([
    'How many tickets were there each month?',
    'Break down tickets by priority',
  ]);
  expect(suggestQuestions(view, 'the weather')).toEqual(suggestQuestions(view));
  expect(suggestQuestions(view, 'salaries').join()).not.toMatch(/salar/);
});

test('metrics come before tables, and no question sums the table of a metric in another way', async () => {
  const view = await viewOf(await openShop(METRICS));
  expect(names(tablesThatMatter(view).slice(0, 3)).sort()).toEqual(['orders', 'salaries', 'tickets']);
  const questions = suggestQuestions(view);
  expect(questions[0]).toBe('Show revenue by month');
  expect(questions).toContain('Why did revenue change last month?');
  expect(suggestQuestions(view, 'orders').join()).not.toMatch(/order value|status/);
  expect(suggestQuestions(view, 'tickets')).toContain('Why did the number of tickets change last month?');
  expect(suggestQuestions(view, 'pay').join()).not.toMatch(/pay/);
});

test.each([undefined, METRICS])('nothing hidden is named (%#)', async (metrics) => {
  const database = await openShop(metrics);
  for (const target of ['orders.total', 'customers.region']) await database.admin.hide(target);
  expect(suggestQuestions(await viewOf(database), 'revenue by region').join()).not.toMatch(/revenue|total|region/);
  expect(suggestQuestions(await viewOf(database, ['tags']))).toEqual(['How many tags are there?']);
});

test('10,000 tables take little time', async () => {
  const view = await viewOf(await openShop());
  const orders = view.schema.tables.find(({ name }) => name === 'orders');
  const copies = Array.from({ length: 10_000 }, (_, n) => ({
    ...orders,
    name: `feed_${n}`,
    columns: orders.columns.map((column) => ({ ...column, name: `f${n}_${column.name}` })),
  }));
  const wide = { ...view, schema: { ...view.schema, tables: [...copies, ...view.schema.tables] } };
  const start = process.cpuUsage();
  expect(tablesThatMatter(wide)[0]).toBe(orders);
  expect(suggestQuestions(wide, 'orders')[0]).toBe('Show total order value by month');
  expect(process.cpuUsage(start).user / 1e6).toBeLessThan(5);
});
