import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../src/store/store.ts';
import { outcomeOf } from '../support/outcomes.js';
import { openForTest, temporaryFolder } from './homes.js';

function openFile(dataDir) {
  const file = new Database(join(dataDir, 'store.sqlite'));
  onTestFinished(() => file.close());
  return file;
}

test.skipIf(process.platform === 'win32')('the folder and its files are private to the user', async () => {
  const dataDir = join(temporaryFolder(), 'data');
  await openForTest({ dataDir });
  const modes = Object.fromEntries(
    ['.', ...readdirSync(dataDir)].map((name) => [name, statSync(join(dataDir, name)).mode & 0o777]),
  );
  expect(modes).toEqual({ '.': 0o700, 'store.sqlite': 0o600, 'store.sqlite-shm': 0o600, 'store.sqlite-wal': 0o600 });
});

test('a write waits for a lock without blocking the event loop', async () => {
  const dataDir = temporaryFolder();
  const store = await openForTest({ dataDir });
  const other = openFile(dataDir).exec('begin immediate');
  const writes = Promise.all([
    store.questions.save({ key: 'k', channelId: 'C1', userId: 'U1', text: 'why' }),
    store.bindings.bind('C1', 'shop'),
  ]);
  // The lock is freed by this same event loop, so a blocking wait could only fail.
  await sleep(50);
  other.exec('commit');
  expect(await writes).toMatchObject([{ duplicate: false }, { database: 'shop' }]);
});

test('examples and their votes outlive the questions they came from', async () => {
  const dataDir = temporaryFolder();
  const { questions, votes, review } = await openForTest({ dataDir });
  async function voteOnAnswer(userId, direction, key = userId) {
    const { id } = await questions.save({ key, channelId: 'C1', userId, text: 'one' });
    const { lease } = await questions.claim(id, 60_000);
    await questions.saveDatabase(lease, 'shop');
    await questions.saveOutcome(lease, outcomeOf('answered', { sql: 'SELECT 1' }));
    await votes.cast({ questionId: id, userId, direction, isAdmin: false });
  }
  await voteOnAnswer('ann', 'up');
  openFile(dataDir).exec('delete from questions');
  await voteOnAnswer('bob', 'down');
  await voteOnAnswer('bob', 'up', 'again');
  expect(await review.all('shop')).toMatchObject([{ question: 'one', status: 'active', origins: [{ userId: 'ann' }] }]);
});

test('a store from a newer version is refused, with the remedy', async () => {
  const dataDir = temporaryFolder();
  await (await openStore({ dataDir })).close();
  openFile(dataDir).exec("insert into kysely_migration values ('9999-later', '2999-01-01T00:00:00.000Z')");
  await expect(openStore({ dataDir })).rejects.toThrow(/newer version.*9999-later.*Upgrade/);
});

test('a damaged file, or a file in place of the folder, is named with the setting to check', async () => {
  const dataDir = temporaryFolder();
  const file = join(dataDir, 'store.sqlite');
  writeFileSync(file, 'not a database'.repeat(100));
  await expect(openStore({ dataDir })).rejects.toThrow(/store\.sqlite.*ASKROWS_DATA_DIR/);
  await expect(openStore({ dataDir: file })).rejects.toThrow(/store\.sqlite.*ASKROWS_DATA_DIR/);
});
