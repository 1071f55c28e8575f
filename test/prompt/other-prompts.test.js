import { expect, test } from 'vitest';
import { TODAY, testRig, viewOf } from '../support/database.js';
import { sqliteFile } from '../support/scratch.js';

test("a small model's second opinions are given the descriptions of tables and columns", async () => {
  const file = sqliteFile('CREATE TABLE orders (id INTEGER, total INTEGER); INSERT INTO orders VALUES (1, 250)');
  const { store, database, prompter } = await testRig(file, { isSmallModel: true });
  await store.notes.add('data', { kind: 'description', table: 'orders', column: 'total', text: 'in cents' });
  await store.notes.add('data', { kind: 'description', table: 'orders', column: null, text: 'web shop only' });

  const { others } = await prompter.prompts(await viewOf(database), 'total of all orders', TODAY);
  expect(others).toHaveLength(2);
  for (const build of others) {
    const contents = build().map(({ content }) => content);
    expect(contents.join('\n')).toContain('orders(id, total) -- web shop only\n  orders.total -- in cents\n');
  }
});
