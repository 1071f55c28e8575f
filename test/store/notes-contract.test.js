import { expect, test } from 'vitest';
import { homes, openForTest } from './homes.js';

test.each(homes)('notes in $name keep their order, their source and their database', async (home) => {
  const { notes } = await openForTest(await home.create());
  const [a, b, c] = ['a', 'b', 'c'].map((text) => ({ kind: 'definition', text }));
  const id = await notes.add('shop', c);
  await notes.replaceImported('shop', [a]);
  const revision = await notes.revision('shop');
  await notes.replaceImported('shop', [b, b]);
  expect(await notes.revision('shop')).not.toBe(revision);
  expect(await notes.remove('payroll', id)).toBe(false);
  expect(await notes.list('shop')).toMatchObject([
    { ...c, id, source: 'admin' },
    { ...b, source: 'dbt' },
  ]);
  expect(await notes.remove('shop', id)).toBe(true);
});
