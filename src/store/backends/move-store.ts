import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import Database from 'better-sqlite3';
import { sql } from 'kysely';
import pg from 'pg';
import { UserError } from '../../core/errors.ts';
import { STORE_SCHEMA, serverFault } from '../../network/postgres-pool.ts';
import { migrate } from '../migrate.ts';
import type { StoreDb, Tables } from '../tables.ts';
import { hasArrived, MARK_TABLE, readMark, recordArrival, writeMark } from './move-mark.ts';
import { openPostgresStore } from './postgres.ts';
import { explainFileFault, openSqliteStore } from './sqlite.ts';

type Table = keyof Tables;
type Row = Record<string, unknown>;
/** The number of rows that were copied, by table. */
type Counts = Map<string, number>;

/** A process fills these merely by starting or by looking at a database, so the file's rows may replace theirs. */
const REPLACEABLE: Table[] = ['cache', 'turns', 'known_schemas', 'example_sets', 'note_sets'];
// The wait for the file's lock outlasts a short command, such as `askrows bind`.
const LOCK_WAIT_MS = 1000;

// PostgreSQL binds at most 65,535 values to a statement.
const BATCH_VALUES = 20_000;
// One row can hold megabytes of results, so a number of rows does not bound memory.
const BATCH_CHARACTERS = 2_000_000;

/** Copies the embedded store to PostgreSQL, all or none, and retires the file. Undefined if that had been done. */
export async function moveStore(file: string, url: string): Promise<Counts | undefined> {
  const connection = openAlone(file);
  let shared: StoreDb | undefined;
  try {
    const embedded = openSqliteStore(file, connection);
    shared = await openPostgresStore(url);
    await migrate(embedded);
    const tables = listTables(connection);
    const mark = await readMark(embedded);
    const id = mark?.id ?? randomUUID();
    const counts = await shared.transaction().execute(async (trx) => {
      // A bot that already uses this PostgreSQL store waits for the lock, and then sees the whole store.
      await sql`lock table ${sql.join(tables.map((table) => sql.id(STORE_SCHEMA, table)))}`.execute(trx);
      if (mark && (await hasArrived(trx, mark))) return undefined;
      if (mark?.done) {
        throw new UserError(
          `${file} was moved to another database, and lacks all that happened since. ` +
            'Check ASKROWS_STORE_URL. To change servers, use pg_dump and pg_restore.',
        );
      }
      await makeRoom(trx, tables);
      const copied: Counts = new Map();
      for (const table of tables) copied.set(table, await copyTable(connection, trx, table));
      await recordArrival(trx, id);
      // The file is marked before the commit, so that no crash leaves two stores that both work.
      await writeMark(embedded, { id, done: 0 });
      return copied;
    });
    await writeMark(embedded, { id, done: 1 });
    return counts;
  } catch (error) {
    if (error instanceof UserError || error instanceof Database.SqliteError) throw explainFileFault(file, error);
    throw new UserError(`The move did not finish. ${serverFault(error)} Then run askrows store move again.`);
  } finally {
    connection.close();
    await shared?.destroy();
  }
}

/** Opens the file with an exclusive lock. That fails if a bot is running, as even an idle one holds a shared lock. */
function openAlone(file: string): Database.Database {
  if (!existsSync(file)) throw new UserError(`There is no store at ${file} to move. Check ASKROWS_DATA_DIR.`);
  let connection: Database.Database | undefined;
  try {
    connection = new Database(file, { fileMustExist: true, timeout: LOCK_WAIT_MS });
    return connection.exec('pragma locking_mode = exclusive; begin exclusive; commit');
  } catch (error) {
    connection?.close();
    throw explainFileFault(file, error);
  }
}

async function makeRoom(trx: StoreDb, tables: Table[]): Promise<void> {
  const used: Table[] = [];
  for (const table of tables) {
    // The audit trails of the two stores are merged.
    if (table === 'audit') continue;
    if (REPLACEABLE.includes(table)) await trx.deleteFrom(table).execute();
    else if (await trx.selectFrom(table).select(sql.lit(1).as('one')).limit(1).executeTakeFirst()) used.push(table);
  }
  if (used.length === 0) return;
  throw new UserError(
    `The store at ASKROWS_STORE_URL already has rows in ${used.join(', ')}, so nothing was moved. ` +
      `Use another database or, if those rows can go, stop what uses it and run DROP SCHEMA ${STORE_SCHEMA} CASCADE there.`,
  );
}

async function copyTable(connection: Database.Database, trx: StoreDb, table: Table): Promise<number> {
  let count = 0;
  try {
    for (const rows of readBatches(connection, table)) {
      await trx.insertInto(table).values(rows).execute();
      count += rows.length;
    }
    return count;
  } catch (error) {
    // These SQLSTATE classes mean a bad value, a broken constraint and a value too large. The server's message is left
    // out, as it may quote the row.
    if (!(error instanceof pg.DatabaseError && /^(22|23|54)/.test(error.code ?? ''))) throw error;
    throw new UserError(
      `PostgreSQL refused a row of ${table} (error ${error.code}), so nothing was moved. ` +
        "The server's log names the value. Correct that row in the file, and run askrows store move again.",
    );
  }
}

/** The store's tables in the file, each after those that its foreign keys lead to. */
function listTables(file: Database.Database): Table[] {
  const names = file
    .prepare<[string], Table>(
      `select name from sqlite_master
      where type = 'table' and name not glob 'sqlite_*' and name not glob 'kysely_*' and name <> ? order by name`,
    )
    .pluck()
    .all(MARK_TABLE);
  const parentsOf = file.prepare<[string], Table>('select "table" from pragma_foreign_key_list(?)').pluck();
  const seen = new Set<string>();
  function withParents(name: Table): Table[] {
    if (seen.has(name)) return [];
    seen.add(name);
    return [...parentsOf.all(name).flatMap(withParents), name];
  }
  return names.flatMap(withParents);
}

/** All of a table's rows, as many at a time as one insert should take. Integers keep all their digits. */
function* readBatches(file: Database.Database, table: string): Generator<Row[]> {
  const rows = file.prepare<[], Row>(`select * from "${table.replaceAll('"', '""')}"`).safeIntegers();
  let batch: Row[] = [];
  let characters = 0;
  for (const row of rows.iterate()) {
    batch.push(row);
    const values = Object.values(row);
    for (const value of values) characters += typeof value === 'string' ? value.length : 0;
    if (batch.length * values.length < BATCH_VALUES && characters < BATCH_CHARACTERS) continue;
    yield batch;
    batch = [];
    characters = 0;
  }
  if (batch.length > 0) yield batch;
}
