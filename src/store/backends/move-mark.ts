import { existsSync } from 'node:fs';
import { sql } from 'kysely';
import { UserError } from '../../core/errors.ts';
import type { StoreDb } from '../tables.ts';
import { explainFileFault, openSqliteHome } from './sqlite.ts';

/** What a move leaves in the file. It is written before PostgreSQL commits, and is `done` once that is known. */
export interface Mark {
  id: string;
  done: 0 | 1;
}

/** Not a table of the store: no migration makes it, and it is not copied. */
export const MARK_TABLE = 'moved';
// In PostgreSQL, a move is a turn that never ends.
const TURN = 'store-move';
/** What admins and users chose. All of these are in the first migration. */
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
  await shared.insertInto('turns').values({ name: TURN, token: id, due_at: Number.MAX_SAFE_INTEGER }).execute();
}

export async function hasArrived(shared: StoreDb, { id }: Mark): Promise<boolean> {
  const turn = await shared.selectFrom('turns').select('token').where('name', '=', TURN).executeTakeFirst();
  return turn?.token === id;
}

/** The old file would answer its unfinished questions and schedules again, and lacks all later hiding rules. */
export async function refuseIfMoved(file: string, embedded: StoreDb): Promise<void> {
  const mark = await readMark(embedded);
  if (!mark) return;
  throw new UserError(
    mark.done
      ? `The store at ${file} was moved to PostgreSQL. Set ASKROWS_STORE_URL to use it there.`
      : `The move of ${file} to PostgreSQL was cut short. Run askrows store move again, with the same ASKROWS_STORE_URL.`,
  );
}

/** Setting the URL on an installation that was in use would otherwise show its hidden columns, without a word. */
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
  const embedded = openSqliteHome(file);
  try {
    const held: Choice[] = [];
    for (const table of Object.keys(CHOICES) as Choice[]) {
      if ((await hasTable(embedded, table)) && (await hasChoices(embedded, table))) held.push(table);
    }
    return { mark: await readMark(embedded), held };
  } catch (error) {
    throw explainFileFault(file, error);
  } finally {
    await embedded.destroy().catch(() => {});
  }
}

async function hasChoices(db: StoreDb, table: Choice): Promise<boolean> {
  const rows = db.selectFrom(table).select('database_name').limit(1);
  // The demo sets the sharing level `rows`, and losing that level shows the model less.
  return (await (table === 'database_options' ? rows.where('value', '<>', 'rows') : rows).execute()).length > 0;
}

async function hasTable(embedded: StoreDb, name: string): Promise<boolean> {
  return (await sql`select 1 from sqlite_master where name = ${name}`.execute(embedded)).rows.length > 0;
}
