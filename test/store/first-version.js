import { Kysely, PostgresDialect } from 'kysely';
import { Migrator } from 'kysely/migration';
import pg from 'pg';
import { openSqliteHome, storeFile } from '../../src/store/backends/sqlite.ts';
import * as firstTables from '../../src/store/migrations/0001-first-tables.ts';

/** A store as the first version left it: C1 is bound to `shop`, and a vote there backs the example "how many". */
export async function writeFirstVersion({ dataDir, url }, question) {
  const schema = url && 'askrows';
  const db = url
    ? new Kysely({ dialect: new PostgresDialect({ pool: new pg.Pool({ connectionString: url }) }) }).withSchema(schema)
    : openSqliteHome(storeFile(dataDir));
  const provider = { getMigrations: async () => ({ '0001-first-tables': firstTables }) };
  const { error } = await new Migrator({ db, provider, migrationTableSchema: schema }).migrateToLatest();
  if (error) throw error;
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
  await db.destroy();
}
