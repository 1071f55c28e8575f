import { expect, test } from 'vitest';
import { wholeDatabase } from '../../src/database/grant.ts';
import { NoteFinder } from '../../src/knowledge/notes/note-finder.ts';
import { Notebook } from '../../src/knowledge/notes/notebook.ts';
import { testRig, viewOf } from '../support/database.js';
import { sqliteFile } from '../support/scratch.js';

const SHOP = `CREATE TABLE orders (id, buyer, status, total, unit_cost); CREATE TABLE dim_customers (id, email, tier);
  CREATE TABLE salaries (id, total, "to", 工资); INSERT INTO orders VALUES (1, 1, 'paid', 5, 2);`;

async function shop() {
  const rig = await testRig(sqliteFile(SHOP));
  const finder = new NoteFinder(rig.store, 4000);
  return {
    ...rig,
    notebook: new Notebook(rig.store, rig.database, wholeDatabase(rig.database), 4000),
    find: async (question, only) => finder.find(await viewOf(rig.database, only), question),
    schema: async (only) => JSON.stringify((await viewOf(rig.database, only)).schema.tables),
  };
}

const dbtTest = (name, model, column_name, kwargs, more) => ({
  resource_type: 'test',
  name: `${name}_${column_name}`,
  column_name,
  test_metadata: { name, namespace: null, kwargs: { model: `{{ get_where_subquery(${model}) }}`, ...kwargs } },
  ...more,
});
const manifest = (description = 'One row\nper sale') =>
  JSON.stringify({
    nodes: {
      'model.p.orders': {
        resource_type: 'model',
        name: 'orders',
        schema: 'dev',
        description,
        columns: { TOTAL: { name: 'TOTAL', description: 'in dollars' }, gone: { name: 'gone', description: 'x' } },
      },
      'model.p.absent': { resource_type: 'model', name: 'absent', schema: 'dev' },
      'model.p.inline': { resource_type: 'model', name: 'inline', config: { materialized: 'ephemeral' } },
      'test.p.a': dbtTest('relationships', "ref('orders')", 'buyer', { to: "source('crm', 'customers')", field: 'id' }),
      'test.p.b': dbtTest(
        'accepted_values',
        '',
        'status',
        { values: ['paid', 'void'] },
        { attached_node: 'model.p.orders' },
      ),
      'test.p.c': dbtTest('accepted_values', "source('crm', 'customers')", 'email', { values: ['private'] }),
      'test.p.d': dbtTest(
        'relationships',
        "ref('orders')",
        'id',
        { to: "ref('orders')", field: 'id' },
        { config: { where: 'x' } },
      ),
    },
    sources: {
      'source.p.crm.customers': {
        resource_type: 'source',
        source_name: 'crm',
        name: 'customers',
        identifier: 'dim_customers',
      },
      'source.p.raw.orders': {
        resource_type: 'source',
        source_name: 'raw',
        schema: 'raw',
        name: 'orders',
        description: 'unclean',
      },
    },
  });

test('a few definitions all go to every question, once each, until removed', async () => {
  const { notebook, find } = await shop();
  await notebook.add('revenue means paid orders');
  const [id] = (await notebook.add(' revenue means\npaid orders')).match(/[\da-f]{10}/);
  expect(await find('anything')).toMatchObject({ stable: ['revenue means paid orders'], matched: [] });
  await notebook.remove(id);
  expect(await find('anything')).toMatchObject({ stable: [], matched: [] });
  await expect(notebook.remove(id)).rejects.toThrow('No note has that id');
  await expect(notebook.add(' ')).rejects.toThrow('empty');
  await expect(notebook.add('x', 'orders.nope')).rejects.toThrow('no table or column');
});

test('of many definitions the nearest are found, in any language', async () => {
  const { store, find } = await shop();
  const filler = Array.from(
    { length: 200 },
    (_, n) => `metric ${n} means what is the sum of the things that were sold in region ${n}`,
  );
  const wanted = [
    `churn means buyers who left${', and who left for good'.repeat(4)}`,
    `活跃客户是指${'最近下单的'.repeat(8)}客户`,
  ];
  for (const text of [...filler, ...wanted]) await store.notes.add('data', { kind: 'definition', text });
  const { stable, matched } = await find('what is the churn?');
  expect([stable.includes(wanted[0]), matched]).toEqual([false, [wanted[0]]]);
  expect((await find('有多少活跃客户')).matched).toEqual([wanted[1]]);
});

test('a note that names something hidden is withheld', async () => {
  const { database, notebook, find, schema } = await shop();
  const open = 'revenue is the total, rounded to cents';
  for (const text of [open, 'Margin uses Unit Costs', 'pay is the salary', '成本包括工资和租金'])
    await notebook.add(text);
  await notebook.add('unit_cost plus markup', 'orders.total');
  expect((await find('x')).stable).toHaveLength(4);
  expect(await schema()).toContain('markup');
  await database.admin.hide('orders.unit_cost');
  await database.admin.hide('salaries.工资');
  await database.admin.hide('salaries');
  expect((await find('x')).stable).toEqual([open]);
  expect(await schema()).not.toContain('markup');
  expect(await notebook.add('see unitCost')).toContain('not used: it names orders.unit_cost');
});

test('the schema stays one object until a note changes it', async () => {
  const { database, notebook } = await shop();
  await notebook.add('old', 'orders.total');
  const { schema } = await viewOf(database);
  expect((await viewOf(database)).schema).toBe(schema);
  await notebook.add('in cents', 'ORDERS.total');
  expect(JSON.stringify((await viewOf(database)).schema.tables)).toContain('in cents');
  expect(await notebook.list()).toHaveLength(1);
});

test("a dbt import replaces the last, leaves admins' notes ahead, and says what it could not match", async () => {
  const { notebook, prompt } = await shop();
  await notebook.add('in cents', 'orders.total');
  await notebook.import(manifest('outdated'));
  const { unmatched } = await notebook.import(manifest());
  expect(unmatched).toEqual([
    'model dev.absent: no such table',
    'source raw.orders: no such table',
    'orders.gone: no such column',
    'test relationships_id: it holds for only some rows',
  ]);
  for (const bad of ['{', '[]', '{"nodes":{}}'])
    await expect(notebook.import(bad)).rejects.toThrow(/not a dbt|Nothing was/);
  expect(await notebook.list()).toHaveLength(6);
  const text = await prompt();
  for (const part of [
    'One row per sale',
    'in cents',
    '(buyer) REFERENCES dim_customers (id)',
    "include 'paid', 'void'",
  ]) {
    expect(text).toContain(part);
  }
  expect(text).not.toMatch(/outdated|in dollars|unclean|private/);
});

test('imported notes respect hiding and the sharing level', async () => {
  const { database, notebook, schema } = await shop();
  await notebook.import(manifest());
  expect(await schema(['orders'])).toContain('void');
  expect(await schema(['orders'])).not.toContain('dim_customers');
  await database.admin.share('schema');
  expect(await schema()).not.toContain('void');
});

test('the reporting time zone is UTC until set to an IANA name', async () => {
  const { database } = await shop();
  expect((await viewOf(database)).timeZone).toBe('UTC');
  for (const bad of ['', 'BST', '+02:00', 'Etc/GMT+5', 'Europe/Atlantis'])
    await expect(database.admin.setTimeZone(bad)).rejects.toThrow('IANA');
  await database.admin.setTimeZone('america/new_york');
  expect((await viewOf(database)).timeZone).toBe('America/New_York');
});
