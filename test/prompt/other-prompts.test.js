import { expect, test } from 'vitest';
import { TODAY, testRig, viewOf } from '../support/database.js';
import { sqliteFile } from '../support/scratch.js';

const SHOP = `CREATE TABLE orders (id INTEGER, total INTEGER); INSERT INTO orders VALUES (1, 250);
  CREATE TABLE shelf (id INTEGER, aisle TEXT); INSERT INTO shelf VALUES (1, 'north');`;

/** The texts of a small model's prompts, in the order in which it gets them. */
async function promptsFor({ prompter, database }, question) {
  const { first, others } = await prompter.prompts(await viewOf(database), question, TODAY);
  return [first, ...others.map((build) => build())].map((all) => all.map(({ content }) => content).join('\n'));
}

test("a small model's short prompts are given the descriptions of tables and columns", async () => {
  const rig = await testRig(sqliteFile(SHOP), { isSmallModel: true });
  await rig.store.notes.add('data', { kind: 'description', table: 'orders', column: 'total', text: 'in cents' });
  await rig.store.notes.add('data', { kind: 'description', table: 'orders', column: null, text: 'web shop only' });

  const [focused, compact] = await promptsFor(rig, 'total of all orders');
  for (const text of [focused, compact]) {
    expect(text).toContain('orders(id, total) -- web shop only\n  orders.total -- in cents\n');
  }
});

test("a small model is first shown only the question's tables, and last the whole schema with its values", async () => {
  const rig = await testRig(sqliteFile(SHOP), { isSmallModel: true });
  const prompts = await promptsFor(rig, 'total of all orders');
  expect(prompts.map((text) => [text.includes('aisle'), text.includes("'north'")])).toEqual([
    [false, false],
    [true, false],
    [true, true],
  ]);
});

test('an example that people taught is in the first prompt', async () => {
  const rig = await testRig(sqliteFile(SHOP), { isSmallModel: true });
  const sql = 'SELECT SUM(total) / 100.0 FROM orders';
  await rig.store.examples.import('data', [{ question: 'total of orders in euros', sql }]);
  const [first] = await promptsFor(rig, 'total of all orders');
  expect(first).toContain(sql);
});

test.each([
  ['orders that were never shelved', 'NOT IN'],
  ['totals that are on both shelves, and not twice', 'INTERSECT'],
  ['total of all orders', 'ORDER BY watts'],
])('for "%s", the last worked example has %s', async (question, sql) => {
  const { prompter, database } = await testRig(sqliteFile(SHOP), { isSmallModel: true });
  const { first } = await prompter.prompts(await viewOf(database), question, TODAY);
  expect(first.at(-2).content).toContain(sql);
});

test.each([
  ['a note', { kind: 'definition', text: 'Placement means shelf.aisle.' }],
  ['a description', { kind: 'description', table: 'shelf', column: 'aisle', text: 'placement' }],
])('the first prompt shows a table that only %s leads to', async (_, note) => {
  const { store, prompter, database } = await testRig(sqliteFile(SHOP), { isSmallModel: true });
  await store.notes.add('data', note);
  const { first } = await prompter.prompts(await viewOf(database), 'What is the placement of orders?', TODAY);
  expect(first.at(-1).content).toContain('shelf(id, aisle)');
});

test.each([
  ['How many events have the pro plan?', 'plan'],
  ['Wie viele Bestellungen gab es gestern?', "'north'"],
])('the full prompt goes first for "%s"', async (question, shown) => {
  const events = `CREATE TABLE events (props TEXT); INSERT INTO events VALUES ('{"plan":"pro"}');`;
  const { prompter, database } = await testRig(sqliteFile(SHOP + events), { isSmallModel: true });
  const { first } = await prompter.prompts(await viewOf(database), question, TODAY);
  expect(first[0].content).toContain(shown);
});

test.each([
  ['How many orders in March?', true],
  ['How many orders on monday?', true],
  ['Total orders gestern', true],
  ['How many orders in March 2025?', false],
])('whether the short prompts have the date for "%s" is %s', async (question, hasDate) => {
  const [first, second] = await promptsFor(await testRig(sqliteFile(SHOP), { isSmallModel: true }), question);
  expect([first.includes('Today is'), second.includes('Today is')]).toEqual([hasDate, hasDate]);
});
