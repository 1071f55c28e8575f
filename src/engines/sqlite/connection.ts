import { hash } from 'node:crypto';
import Sqlite from 'better-sqlite3';
import { convertTimestamp } from '../../core/zone-shift.ts';
import { fileError, fileVersion } from '../engine.ts';
import { CONVERT_FUNCTION } from './dialect.ts';

let open: { db: Sqlite.Database; version: string } | undefined;

/** This process's read-only connection. A changed file is reopened, or a replaced one would go on being read. */
export async function connect(path: string): Promise<Sqlite.Database> {
  const version = await fileVersion(path);
  if (version === null) throw fileError();
  if (open?.version === version) return open.db;
  open?.db.close();
  open = undefined;
  const db = new Sqlite(path, { readonly: true, fileMustExist: true });
  db.pragma('query_only = ON');
  // The other engines have this function, by which a sample of rows is drawn.
  db.function('md5', { deterministic: true, directOnly: true, safeIntegers: true }, (value) =>
    value === null ? null : hash('md5', Buffer.isBuffer(value) ? value : String(value)),
  );
  open = { db, version };
  return db;
}

/** SQLite knows no zones, so a query that converts times is given a function for that. */
export function provideZones(db: Sqlite.Database, sql: string): void {
  if (!sql.includes(CONVERT_FUNCTION)) return;
  db.function(CONVERT_FUNCTION, { deterministic: true, directOnly: true, safeIntegers: true }, (value, from, to) =>
    typeof value === 'string' ? (convertTimestamp(value, String(from), String(to)) ?? value) : value,
  );
}
