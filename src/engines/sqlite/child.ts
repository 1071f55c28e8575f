// The entry point of a SQLite child process.

import { hash } from 'node:crypto';
import Sqlite from 'better-sqlite3';
import { QueryError, unavailableError } from '../../sql/query-error.ts';
import type { BrokenView, Table } from '../../sql/schema.ts';
import { type EngineQuery, fileVersion } from '../engine.ts';
import { serve } from '../process/serve.ts';
import { readTables } from './read-schema.ts';
import { runQuery } from './run-query.ts';

export type SqliteRequest = { path: string } & ({ query: EngineQuery } | { knownFingerprint: string | null });

/** Only the fingerprint is sent when it is the one already known. */
export interface SchemaReply {
  fingerprint: string;
  tables?: Table[];
  brokenViews?: BrokenView[];
}

const FILE_FAULTS: [code: string, reason: string][] = [
  ['SQLITE_NOTADB', 'is not a SQLite database'],
  ['SQLITE_CORRUPT', 'is damaged'],
  ['SQLITE_BUSY', 'is locked by another program. Try again in a moment'],
  ['SQLITE_FULL', 'could not be queried, because the disk that holds temporary files is full'],
  ['SQLITE_READONLY', 'has a journal that cannot be opened. Let askrows write to its folder, or use a plain copy'],
  ['SQLITE_CANTOPEN', 'cannot be opened. Check that askrows may read it and, in WAL mode, write to its folder'],
];

let open: { db: Sqlite.Database; version: string } | undefined;

/** Reopens when the file has changed, since an open connection would go on reading a file that was replaced. */
async function connect(path: string): Promise<Sqlite.Database> {
  const version = await fileVersion(path);
  if (version === null) throw new QueryError('unavailable', 'The database file is missing. Check its setting.');
  if (open?.version === version) return open.db;
  open?.db.close();
  open = undefined;
  const db = new Sqlite(path, { readonly: true, fileMustExist: true });
  db.pragma('query_only = ON');
  open = { db, version };
  return db;
}

function readSchema(db: Sqlite.Database, knownFingerprint: string | null): SchemaReply {
  const statements = db.prepare('SELECT sql FROM sqlite_schema').pluck().all();
  const fingerprint = hash('sha256', JSON.stringify(statements));
  return fingerprint === knownFingerprint ? { fingerprint } : { fingerprint, ...readTables(db) };
}

await serve(async (request: SqliteRequest) => {
  try {
    const db = await connect(request.path);
    return 'query' in request ? runQuery(db, request.query) : db.transaction(readSchema)(db, request.knownFingerprint);
  } catch (error) {
    if (!(error instanceof Sqlite.SqliteError)) throw error;
    const reason = FILE_FAULTS.find(([code]) => error.code.startsWith(code))?.[1] ?? `cannot be read (${error.code})`;
    throw unavailableError(`The database file ${reason}.`, { isTemporary: error.code.startsWith('SQLITE_BUSY') });
  }
});
