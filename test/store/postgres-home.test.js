import { readdirSync } from 'node:fs';
import { inspect } from 'node:util';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { z } from 'zod';
import { UserError } from '../../src/core/errors.ts';
import { openStore } from '../../src/store/store.ts';
import { outcomeOf, resultOf } from '../support/outcomes.js';
import { postgresFixture } from '../support/postgres.js';
import { openForTest, temporaryFolder } from './homes.js';

const QUESTION = { key: 'k', channelId: 'C1', userId: 'U1', text: 'why' };

describe.skipIf(!postgresFixture.available)('the store in PostgreSQL', () => {
  let database;
  const open = (url = database.location) => openForTest({ dataDir: temporaryFolder(), url });

  beforeAll(async () => {
    database = await postgresFixture.create(`
      CREATE TABLE questions (own text);
      CREATE TABLE kysely_migration (name text, timestamp text);
      INSERT INTO kysely_migration VALUES ('another-program', '2020-01-01')`);
  });
  beforeEach(() => database.alter('DROP SCHEMA IF EXISTS askrows CASCADE').then(() => {}));
  afterAll(() => database.drop());

  test("keeps to its own schema, beside another program's tables of the same names", async () => {
    const dataDir = temporaryFolder();
    await (await openForTest({ dataDir, url: database.location })).questions.save(QUESTION);
    expect(await database.alter('SELECT text FROM askrows.questions')).toEqual([{ text: 'why' }]);
    expect(await database.alter("SELECT FROM pg_tables WHERE schemaname = 'public'")).toHaveLength(2);
    expect(readdirSync(dataDir)).toEqual([]);
  });

  test('a NUL in a question, a cell or a key comes back as it was, and so does a time', async () => {
    const { questions, cache } = await open();
    const text = 'a\0b \uffff0 \uffff\0 \uffff\uffff';
    const askedAt = new Date('2027-01-01T00:00:00.123Z');
    const { id, dueAt } = await questions.save({ ...QUESTION, text, askedAt });
    expect(await questions.listDue(1)).toEqual([{ id, dueAt }]);
    const outcome = outcomeOf('answered', { sql: 'SELECT 1', result: resultOf([text]) });
    await questions.saveOutcome((await questions.claim(id, 60_000)).lease, outcome);
    expect(await questions.find(id)).toMatchObject({ text, outcome, askedAt });
    await cache.set('shop', 'values', new Map([[text, 1]]));
    expect(await cache.get('shop', 'values', [text], z.unknown())).toEqual(new Map([[text, 1]]));
    expect(await cache.get('shop', 'values', [text], z.string())).toEqual(new Map());
  });

  test('goes on after the server ends its idle connections', async () => {
    const { bindings } = await open();
    await bindings.bind('C1', 'shop');
    const ended = await database.alter(`SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
      WHERE datname = current_database() AND application_name = 'askrows store'`);
    expect(ended).not.toEqual([]);
    expect(await bindings.find('C1')).toMatchObject({ database: 'shop' });
  });

  test('a login that may not create the schema is told so, and needs only to own it', async () => {
    const { role, location } = await database.createLogin();
    await expect(open(location)).rejects.toThrow(/ASKROWS_STORE_URL.*create the schema askrows/);
    await database.alter(`CREATE SCHEMA askrows AUTHORIZATION ${role}`);
    expect(await (await open(location)).bindings.bind('C1', 'shop')).toMatchObject({ database: 'shop' });
  });

  test('a store from a newer version is refused, with the remedy', async () => {
    await open();
    await database.alter("INSERT INTO askrows.kysely_migration VALUES ('9999-later', '2999-01-01T00:00:00.000Z')");
    await expect(open()).rejects.toThrow(/newer version.*9999-later.*Upgrade/);
  });

  test.each([
    [(url) => url.replace(/\w+$/, 'askrows_test_absent'), /no database of that name/],
    [(url) => url.replace(/@.*\//, '@one,two/'), /URL that cannot be read/],
    [(url) => url.replace(/^\w+/, 'mysql'), /must start with postgres/],
  ])('a wrong URL is named without its password (%#)', async (spoil, reason) => {
    const { password, location } = await database.createLogin();
    const error = await openStore({ dataDir: temporaryFolder(), url: spoil(location) }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UserError);
    expect(error.message).toMatch(reason);
    expect(inspect(error)).not.toContain(password);
  });
});
