import { existsSync } from 'node:fs';
import { sql } from 'kysely';
import { UserError } from '../../core/errors.ts';
import type { StoreDb } from '../tables.ts';
import { closeAndThrow, openSqliteStore } from './sqlite.ts';

/** What a move to PostgreSQL records in the SQLite file. It is written before PostgreSQL commits, and `done` after. */
export interface Mark {
  id: string;
  done: 0 | 1;
}

/** The table that holds the mark. No migration makes it, and a move does not copy it. */
export const MARK_TABLE = 'moved';
// In PostgreSQL, a move is recorded as a lease with this name that never runs out.
const MOVE_LEASE = 'store-move';
/** The tables that hold what people chose, with their names in messages. The first migration makes them all. */
const CHOICES = {
  visibility_rules: 'hiding rules',
  bindings: 'bindings',
  database_options: 'database options',
  examples: 'examples',
  notes: 'notes',
} as const;
type Choice = keyof typeof CHOICES;

export async function readMark(embedded: StoreDb): Promise<Mark | undefined> {
  if (!(await hasTable(embedded, MARK_TABLE))) return undefined;
  return (await sql<Mark>`select id, done from ${sql.id(MARK_TABLE)}`.execute(embedded)).rows[0];
}

export function writeMark(embedded: StoreDb, { id, done }: Mark): Promise<void> {
  return embedded.transaction().execute(async (trx) => {
    await sql`drop table if exists ${sql.id(MARK_TABLE)}`.execute(trx);
    await sql`create table ${sql.id(MARK_TABLE)} as select ${id} as id, ${done} as done`.execute(trx);
  });
}

export async function recordArrival(shared: StoreDb, id: string): Promise<void> {
  await shared.insertInto('turns').values({ name: MOVE_LEASE, token: id, due_at: Number.MAX_SAFE_INTEGER }).execute();
}

export async function hasArrived(shared: StoreDb, { id }: Mark): Promise<boolean> {
  const lease = await shared.selectFrom('turns').select('token').where('name', '=', MOVE_LEASE).executeTakeFirst();
  return lease?.token === id;
}

/** Refuses a file that was moved. It would answer its unfinished questions again, and lacks later hiding rules. */
export async function refuseIfMoved(file: string, embedded: StoreDb): Promise<void> {
  const mark = await readMark(embedded);
  if (!mark) return;
  throw new UserError(
    mark.done
      ? `The store at ${file} was moved to PostgreSQL. Set ASKROWS_STORE_URL to use it there.`
      : `The move of ${file} to PostgreSQL was cut short. Run askrows store move again, with the same ASKROWS_STORE_URL.`,
  );
}

/** Refuses a PostgreSQL store that lacks the file's choices, as setting the URL alone would show hidden columns. */
export async function refuseIfLeftBehind(file: string, shared: StoreDb): Promise<void> {
  if (!existsSync(file)) return;
  const { mark, held } = await readChoices(file);
  if (mark && (await hasArrived(shared, mark))) return;
  for (const table of held) {
    if (await hasChoices(shared, table)) continue;
    const remedy = mark?.done
      ? 'That file was moved to another database, so check the URL.'
      : 'Run askrows store move to bring them along.';
    throw new UserError(
      `${file} has ${CHOICES[table]}, and the store at ASKROWS_STORE_URL has none. ${remedy} ` +
        'To go on without them, rename the file.',
    );
  }
}

async function readChoices(file: string): Promise<{ mark?: Mark; held: Choice[] }> {
  const embedded = openSqliteStore(file);
  try {
    const held: Choice[] = [];
    for (const table of Object.keys(CHOICES) as Choice[]) {
      if ((await hasTable(embedded, table)) && (await hasChoices(embedded, table))) held.push(table);
    }
    const mark = await readMark(embedded);
    await embedded.destroy();
    return { mark, held };
  } catch (error) {
    return closeAndThrow(embedded, file, error);
  }
}

async function hasChoices(db: StoreDb, table: Choice): Promise<boolean> {
  const rows = db.selectFrom(table).select('database_name').limit(1);
  // The sharing level `rows` does not count: the demo sets it, and losing it only shows the model less.
  return (await (table === 'database_options' ? rows.where('value', '<>', 'rows') : rows).execute()).length > 0;
}

async function hasTable(embedded: StoreDb, name: string): Promise<boolean> {
  return (await sql`select 1 from sqlite_master where name = ${name}`.execute(embedded)).rows.length > 0;
}
