import { rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { SHOP_FILE } from '../metrics/shop.js';
import { sqliteFile } from '../support/scratch.js';
import { install } from './rig.js';

test('SQL is guarded and checked, its values are exact, and warnings come first', async () => {
  const { call, data } = await (await install()).stdio();
  expect((await data('run_sql', { sql: 'SELECT 9007199254740993, NULL' })).rows).toEqual([['9007199254740993', null]]);
  expect(await call('run_sql', { sql: 'DELETE FROM sales' })).toMatchObject({
    isError: true,
    structuredContent: { status: 'refused' },
  });

  const doubled = await call('run_sql', { sql: 'SELECT sum(cents) FROM sales JOIN items ON items.sale_id = sales.id' });
  const { warnings } = doubled.structuredContent;
  expect(warnings).not.toEqual([]);
  expect(doubled.content[0].text).toMatch(/^WARNING/);
  expect(doubled.content[0].text).toContain(warnings[0]);
  expect(doubled.content[1].text).toMatch(/^{"warnings":/);
  expect(JSON.parse(doubled.content[1].text)).toEqual(doubled.structuredContent);

  const long = await data('run_sql', {
    sql: 'SELECT a.day_date, b.day_date FROM days a, days b ORDER BY 1, 2 LIMIT 5000',
  });
  expect(long.rows.length).toBeLessThan(5000);
  expect(long.truncated).toBe(true);
  expect(long.warnings.at(-1)).toContain(`Only the first ${long.rows.length} rows`);
});

test('metrics, why and describe work with no model, and show nothing hidden', async () => {
  const rig = await install({ OPENAI_BASE_URL: undefined, OPENAI_API_KEY: undefined, ASKROWS_MODEL: undefined });
  const file = join(rig.dataDir, 'metrics.yml');
  writeFileSync(file, SHOP_FILE);
  await rig.cli('metrics', 'import', '--db', 'shop', file);
  await rig.cli('notes', 'add', '--db', 'shop', 'A big sale has 2000 cents or more.');
  await rig.cli('notes', 'add', '--db', 'shop', 'A lost customer has a deleted_on.');
  // The hub cannot be reached here, so any call that opened the local model would fail.
  const { call, data } = await rig.stdio();
  expect(JSON.stringify(await data('describe'))).toContain('deleted_on');
  await rig.cli('hide', '--db', 'shop', 'customers.deleted_on');
  const described = await data('describe');
  expect(JSON.stringify(described)).not.toContain('deleted_on');
  expect(described).toMatchObject({ dialect: 'SQLite', notes: ['A big sale has 2000 cents or more.'] });
  expect(described.metrics.find(({ name }) => name === 'revenue').dimensions).toContain('metric_time');
  expect((await data('describe', { tables: ['Sales'] })).tables.map(({ name }) => name)).toEqual(['sales']);
  expect((await call('run_sql', { sql: 'SELECT deleted_on FROM customers' })).isError).toBe(true);

  const query = { metrics: ['paid_sales'], group_by: ['metric_time__month'], end_time: '2026-02-28' };
  const byMonth = await data('query_metric', { ...query, order_by: ['-paid_sales'] });
  expect(byMonth.rows.map((row) => row[1])).toEqual(['2', '1']);
  expect(byMonth.sources.metrics).toEqual(['paid_sales']);
  const where = ["{{ Dimension('customer__region') }} = 'south'"];
  expect((await data('query_metric', { metrics: ['paid_sales'], where })).rows).toEqual([['1']]);
  expect((await call('query_metric', { metrics: ['revenue'], filter: where })).isError).toBe(true);
  expect(await data('why', { metric: 'revenue', before: '2026-01', after: '2026-02' })).toMatchObject({
    status: 'answered',
    drivers: expect.any(Array),
  });
  expect(await data('why', { metric: 'revenue', before: 'then', after: 'now' })).toMatchObject({ status: 'failed' });
  const blend = "SELECT {{LLMMap('Is it cold?', region)}} FROM customers";
  expect(await data('run_sql', { sql: blend })).toMatchObject({
    status: 'declined',
    message: expect.stringContaining('sharing rows'),
  });
  expect(await data('ask', { question: 'How many customers?' })).toMatchObject({ status: 'failed' });
});

test.each([[[]], [['--db']]])('only the named databases are served, and no path is shown (%j)', async (between) => {
  const path = sqliteFile('CREATE TABLE pets (name TEXT)');
  const rig = await install({ ASKROWS_DB_PAYROLL: sqliteFile('CREATE TABLE pay (amount INTEGER)') });
  const { tools, call, data } = await rig.stdio(['--db', 'shop', ...between, path]);
  const { properties, required } = tools.find(({ name }) => name === 'run_sql').inputSchema;
  expect(required).toEqual(['sql', 'database']);
  const [shop, database] = properties.database.enum;
  expect(shop).toBe('shop');
  const pets = await data('describe', { database });
  expect(pets.tables).toMatchObject([{ name: 'pets' }]);
  for (const args of [{}, { database: 'payroll' }, { database: rig.env.ASKROWS_DB_PAYROLL }]) {
    expect((await call('describe', args)).isError).toBe(true);
  }
  rmSync(path);
  const gone = await call('describe', { database });
  expect(gone.isError).toBe(true);
  expect(JSON.stringify([tools, pets, gone])).not.toMatch(new RegExp(`payroll|${dirname(path)}`));
});

test('a large schema is described by its names, until tables are chosen', async () => {
  const columns = Array.from({ length: 30 }, (_, at) => `figure_${at} INTEGER`);
  const tables = Array.from({ length: 60 }, (_, at) => `CREATE TABLE t${at} (${columns});`);
  const { data } = await (await install({ ASKROWS_DB_SHOP: sqliteFile(tables.join('')) })).stdio();
  const all = await data('describe');
  expect([all.columnsLeftOut, all.tables.length, all.tables[0].columns]).toEqual([true, 60, undefined]);
  expect((await data('describe', { tables: ['t7'] })).tables[0].columns).toHaveLength(30);
});

test('an ambiguous question is asked again with its reading', async () => {
  const rig = await install();
  rig.model.setReply(['CLARIFY: All customers | Real customers', 'SELECT count(*) FROM customers']);
  const { data } = await rig.stdio();
  const { status, readings } = await data('ask', { question: 'How many customers?' });
  expect(status).toBe('clarify');
  expect((await data('ask', { question: 'How many customers?', reading: readings[0] })).rows).toEqual([['4']]);
  expect(rig.model.requests.at(-1).messages.at(-1).content).toContain('All customers');
});
