import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../src/store/store.ts';
import { postgresFixture } from '../support/postgres.js';
import { scratchDir, sqliteFile } from '../support/scratch.js';
import { visibleText } from '../support/slack/block-rules.js';
import { eventually, prepareBot } from '../support/slack/bot.js';

const fixture = (name) => join(import.meta.dirname, 'released', name);

/** Each gives the store's options, the names of its tables, and a way to run SQL on them. */
const homes = {
  async SQLite() {
    const dataDir = scratchDir();
    copyFileSync(fixture('format-5.sqlite'), join(dataDir, 'store.sqlite'));
    const file = new Sqlite(join(dataDir, 'store.sqlite'));
    file.pragma('journal_mode = WAL');
    onTestFinished(() => file.close());
    const query = async (sql) => file.prepare(sql).all();
    return { dataDir, query, tables: await query("SELECT name FROM sqlite_master WHERE type = 'table'") };
  },
  async PostgreSQL() {
    const database = await postgresFixture.create(readFileSync(fixture('format-5.postgres.sql'), 'utf8'));
    onTestFinished(database.drop);
    const tables = await database.alter("SELECT tablename AS name FROM pg_tables WHERE schemaname = 'askrows'");
    const query = (sql) => database.alter(sql.replace(/(FROM|UPDATE) /, '$1 askrows.'));
    return { dataDir: scratchDir(), url: database.location, query, tables };
  },
};

describe.each(postgresFixture.available ? ['SQLite', 'PostgreSQL'] : ['SQLite'])(
  'the store of format 5 in %s',
  (home) => {
    test('keeps every value of every row through the migrations', async () => {
      const { query, tables, ...options } = await homes[home]();
      const readAll = () => Promise.all(tables.map(({ name }) => query(`SELECT * FROM ${name}`)));
      const before = await readAll();
      await (await openStore(options)).close();
      const after = await readAll();
      expect(tables).toHaveLength(21);
      for (const [at, rows] of before.entries()) {
        expect(rows, tables[at].name).not.toEqual([]);
        expect(after[at], tables[at].name).toEqual(
          expect.arrayContaining(rows.map((row) => expect.objectContaining(row))),
        );
      }
    });

    test('goes on where the released bot stopped, and takes the state at the upgrade as its baseline', async () => {
      const { dataDir, url, query } = await homes[home]();
      const bot = await prepareBot({
        env: {
          ASKROWS_DATA_DIR: dataDir,
          ASKROWS_DB_SHOP: sqliteFile(readFileSync(fixture('shop.sql'), 'utf8')),
          ASKROWS_KEEP_DAYS: 'none',
          ...(url && { ASKROWS_STORE_URL: url }),
        },
      });
      onTestFinished(bot.close);
      const { slack, member, admin } = bot;
      // The stand-in gives the same ids, in this order, as when the store was written.
      const [europe, all] = [1, 2].map(() => slack.addChannel({ members: [member, admin] }));
      for (const { channel_id: channel, placeholder_ts: ts } of await query('SELECT * FROM questions')) {
        if (ts) slack.messages.push({ channel, ts, text: '', updates: 0 });
      }
      for (let used = 0; used < 100; used++) slack.nextTs();
      bot.settled = () => eventually(async () => !(await query('SELECT 1 FROM questions WHERE due_at IS NOT NULL'))[0]);
      const ask = async (question, channel, user) =>
        visibleText(await bot.ask(question, 'SELECT 0', { channel, user }));

      await query('UPDATE schedules SET next_at = 1 RETURNING id');
      bot.replies.set('how many owners', 'SELECT count(DISTINCT owner) FROM deal');
      await bot.start();
      const shows = (pattern) => eventually(() => slack.messages.some((message) => pattern.test(visibleText(message))));
      await shows(/how many owners\n2\n/);
      await shows(/scheduled: largest sale\n60\n/);
      await shows(/Corrected by an admin.*61\.5/s);
      expect(bot.model.requests).toHaveLength(1);
      for (const taught of ['a big deal means one worth over 60', 'in thousands', 'Europe/Berlin'])
        expect(bot.lastPrompt()).toContain(taught);
      expect(bot.lastPrompt()).not.toContain('margin');

      expect(await ask('total sales', europe)).toMatch(/\n100\n.*Verified by/s);
      expect(await ask('how many deals', all)).toMatch(/\n2\n.*imported example/s);
      expect(await ask('mean deal', all)).toMatch(/\n61\.5\n.*Verified by/s);
      expect(await ask('my pipeline', all)).toMatch(/\n71\n.*Verified by/s);
      expect(await ask('my pipeline', all, admin)).not.toContain('Dana');
      expect(await ask('total sales', all)).not.toContain('Verified');
      await bot.cli(['notes', 'add', '--db', 'shop', 'sales means amounts without tax']);
      expect(await ask('total sales', europe)).not.toContain('Verified');
    }, 120_000);

    test('counts a change that is the first command after the upgrade', async () => {
      const { dataDir, url } = await homes[home]();
      const shop = sqliteFile(readFileSync(fixture('shop.sql'), 'utf8'));
      const bot = await prepareBot({
        env: { ASKROWS_DATA_DIR: dataDir, ASKROWS_DB_SHOP: shop, ...(url && { ASKROWS_STORE_URL: url }) },
      });
      onTestFinished(bot.close);
      await bot.cli(['notes', 'add', '--db', 'shop', 'always leave out lost deals']);
      bot.script('SELECT count(*) FROM deal WHERE worth > 0');
      const { stdout } = await bot.cli(['ask', '--json', '--db', 'shop', 'how many deals']);
      expect(JSON.parse(stdout)).toMatchObject({ status: 'answered', usage: { modelCalls: 1 } });
    });
  },
);
