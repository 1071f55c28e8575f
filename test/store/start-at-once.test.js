import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, test } from 'vitest';
import { writeFirstVersion } from './first-version.js';
import { homes, openForTest } from './homes.js';

const source = (name) => JSON.stringify(new URL(`../../src/store/${name}.ts`, import.meta.url));
// Each loads its code and then waits for the word, so that they all reach the store together.
const SCRIPT = `
  const { openStore } = await import(${source('store')});
  await import(${source('backends/postgres')});
  process.once('message', async (options) => {
    const store = await openStore(options);
    for (let n = 0; n < 10; n++) await store.examples.import('new', [{ question: process.pid + ' ' + n, sql: 'SELECT 1' }]);
    await store.close();
    process.disconnect();
  });
  process.send('loaded');`;

describe.each(homes)('in $name', (home) => {
  test.each([
    ['an empty', () => {}, []],
    ['an older', writeFirstVersion, [{ question: 'how many', origins: [{ channelId: 'C1' }] }]],
  ])('processes that start at once on %s store all migrate and write', async (_, prepare, earlier) => {
    const options = await home.create();
    await prepare(options);
    const children = Array.from({ length: 4 }, () =>
      spawn(process.execPath, ['--input-type=module', '-e', SCRIPT], {
        stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
      }),
    );
    await Promise.all(children.map((child) => once(child, 'message')));
    for (const child of children) child.send(options);
    expect(await Promise.all(children.map(async (child) => (await once(child, 'exit'))[0]))).toEqual([0, 0, 0, 0]);
    const { examples, review } = await openForTest(options);
    expect(await examples.list('new')).toHaveLength(40);
    expect(await review.all('shop')).toMatchObject(earlier);
  });
});
