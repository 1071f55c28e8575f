import { Kysely, PostgresDialect } from 'kysely';
import { Migrator } from 'kysely/migration';
import pg from 'pg';
import { openSqliteStore, storeFile } from '../../src/store/backends/sqlite.ts';
import { MIGRATIONS } from '../../src/store/migrate.ts';

/**
 * A store as the first version left it: C1 is bound to `shop`, and a vote there backs the example "how many". With
 * `later`, a version that had schedules has added the question's `decided`, and a schedule with these `warnings`.
 */
export async function writeFirstVersion({ dataDir, url }, question, later) {
  const schema = url && 'askrows';
  const db = url
    ? new Kysely({ dialect: new PostgresDialect({ pool: new pg.Pool({ connectionString: url }) }) }).withSchema(schema)
    : openSqliteStore(storeFile(dataDir));
  async function migrateTo(name) {
    const provider = { getMigrations: async () => MIGRATIONS };
    const { error } = await new Migrator({ db, provider, migrationTableSchema: schema }).migrateTo(name);
    if (error) throw error;
  }
  await migrateTo('0001-first-tables');
  const place = { channel_id: 'C1', database_name: 'shop' };
  const asked = { user_id: 'U1', text: 'how many', asked_at: 1, attempts: 0, retries: 0 };
  const pair = { question: 'how many', question_key: 'k', sql: 'SELECT 1' };
  const rows = {
    bindings: { ...place, allow_guests: 0, allow_external: 0 },
    questions: {
      ...place,
      ...asked,
      id: 'q',
      unique_key: 'q',
      state: 'delivered',
      answer_sql: 'SELECT 1',
      ...question,
    },
    votes: { question_id: 'q', user_id: 'U1', direction: 'up', by_admin: 0, example_id: 'e', voted_at: 1 },
    examples: { ...pair, id: 'e', database_name: 'shop', position: 1, level: 'confirmed', imported: 0 },
  };
  for (const [table, row] of Object.entries(rows)) await db.insertInto(table).values(row).execute();
  if (later) {
    await migrateTo('0003-schedules');
    await db.updateTable('questions').set({ decided: later.decided }).execute();
    const recurrence = JSON.stringify({ every: 'day', time: '09:00', timeZone: 'UTC' });
    const repeats = {
      question: 'how many',
      sql: 'SELECT 1',
      warnings: JSON.stringify(later.warnings),
      asked_on: '2026-01-01',
    };
    await db
      .insertInto('schedules')
      .values({ ...place, ...repeats, id: 's', user_id: 'U1', recurrence, posts_when: 'always', created_at: 1 })
      .execute();
  }
  await db.destroy();
}
