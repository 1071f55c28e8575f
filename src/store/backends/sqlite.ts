import { mkdirSync, writeFileSync } from 'node:fs';
import { open, realpath } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import {
  CompiledQuery,
  type DatabaseConnection,
  Kysely,
  SqliteAdapter,
  type SqliteDatabase,
  SqliteDialect,
  SqliteDriver,
  type SqliteStatement,
  sql,
} from 'kysely';
import { LRUCache } from 'lru-cache';
import pRetry from 'p-retry';
import { shared } from '../../core/async.ts';
import { UserError } from '../../core/errors.ts';
import type { StoreDb } from '../tables.ts';
import { throwStoreAway } from './store-away.ts';

// SQLite's own wait for a lock blocks the event loop that acks Slack, so it is brief, and the rest is spent on timers.
const BLOCKING_WAIT_MS = 5;
const TOTAL_WAIT_MS = 15_000;
const KEPT_STATEMENTS = 200;

export function storeFile(dataDir: string): string {
  return join(dataDir, 'store.sqlite');
}

/** Opens the embedded store: one SQLite file, which several processes on one machine may share. */
export function openSqliteStore(file: string, connection?: Database.Database): StoreDb {
  createPrivately(file);
  const config = {
    database: async () => keepingStatements(connection ?? new Database(file, { timeout: BLOCKING_WAIT_MS })),
  };
  const standard = new SqliteDialect(config);
  return new Kysely({
    dialect: {
      createDriver: () => new PatientDriver(config),
      createAdapter: () => new TransactionalDdlAdapter(),
      createQueryCompiler: () => standard.createQueryCompiler(),
      createIntrospector: (db) => standard.createIntrospector(db),
    },
  });
}

/** Adds the remedy to an error of SQLite or of the file system, and gives back any other. */
export function explainFileFault(file: string, error: unknown): unknown {
  if (!(error instanceof Error && 'code' in error)) return error;
  const remedy = isBusy(error)
    ? 'Another process is using it. Stop that one or let it finish, and try again.'
    : 'Check that ASKROWS_DATA_DIR is a writable folder on a local disk, or restore the file from a backup.';
  return new UserError(`Cannot open the store at ${file}: ${error.message}. ${remedy}`, { cause: error });
}

/** Closes a store that could not be opened or read, and throws `error` with its remedy. */
export async function closeAndThrow(db: StoreDb | undefined, file: string, error: unknown): Promise<never> {
  try {
    await db?.destroy();
  } catch (closing) {
    // If the file never opened, Kysely fails to close it with that same error.
    if (closing !== error) process.emitWarning(`Could not close the store at ${file}: ${closing}`);
  }
  throw explainFileFault(file, error);
}

// Creates the file so that only its owner can read it. SQLite gives the -wal and -shm files the same mode.
function createPrivately(file: string): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  try {
    // The flag refuses an existing file, because closing it again would drop the locks that this process holds on it.
    writeFileSync(file, '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
}

function keepingStatements(database: Database.Database): SqliteDatabase {
  const statements = new LRUCache<string, SqliteStatement>({
    max: KEPT_STATEMENTS,
    memoMethod: (text) => database.prepare(text),
  });
  return {
    prepare: (text) => statements.memo(text),
    close: () => database.close(),
    get inTransaction() {
      return database.inTransaction;
    },
  };
}

class PatientDriver extends SqliteDriver {
  override async init(): Promise<void> {
    await super.init();
    const connection = await this.acquireConnection();
    await connection.executeQuery(CompiledQuery.raw('pragma journal_mode = wal'));
    // Without this, expired results would stay readable in the file's free pages.
    await connection.executeQuery(CompiledQuery.raw('pragma secure_delete = on'));
    // In WAL mode the default lets a power cut undo a commit.
    await connection.executeQuery(CompiledQuery.raw('pragma synchronous = full'));
  }

  override async acquireConnection(): Promise<DatabaseConnection> {
    const connection = await super.acquireConnection();
    return {
      executeQuery: (query) => whenUnlocked(() => connection.executeQuery(query)),
      streamQuery: connection.streamQuery.bind(connection),
    };
  }

  // A transaction that reads first and finds the write lock taken later can only fail; one that starts with it can wait.
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw('begin immediate'));
  }
}

// Makes Kysely migrate inside one transaction, whose write lock keeps a second process waiting until it is done.
class TransactionalDdlAdapter extends SqliteAdapter {
  override get supportsTransactionalDdl(): boolean {
    return true;
  }
}

function whenUnlocked<T>(run: () => Promise<T>): Promise<T> {
  return pRetry(run, {
    shouldRetry: ({ error }) => isBusy(error),
    retries: Number.POSITIVE_INFINITY,
    maxRetryTime: TOTAL_WAIT_MS,
    minTimeout: 5,
    maxTimeout: 100,
    randomize: true,
  }).catch((error) => (isBusy(error) ? throwStoreAway(error) : Promise.reject(error)));
}

function isBusy(error: Error): boolean {
  return error instanceof Database.SqliteError && error.code.startsWith('SQLITE_BUSY');
}

/**
 * Stops the embedded store's commits from waiting for the disk, which blocks the event loop, and leaves that to
 * `flush`. A power cut undoes only commits since the last flush, as the write-ahead log is written in order.
 */
export async function flushOnRequest(db: StoreDb, file: string) {
  await sql`pragma synchronous = normal`.execute(db);
  // The log lasts as long as any connection. SQLite's locks are on its other two files, so closing it drops none.
  const log = await open(`${await realpath(file)}-wal`, 'r+');
  return {
    flush: shared(() => log.datasync()),
    close: () => log.close().finally(() => db.destroy()),
  };
}
