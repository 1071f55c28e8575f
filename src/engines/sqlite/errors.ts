import Sqlite from 'better-sqlite3';
import { unavailableError } from '../../sql/query-error.ts';

const FILE_FAULTS: [code: string, reason: string][] = [
  ['SQLITE_NOTADB', 'is not a SQLite database'],
  ['SQLITE_CORRUPT', 'is damaged'],
  ['SQLITE_BUSY', 'is locked by another program. Try again in a moment'],
  ['SQLITE_FULL', 'could not be queried, because the disk that holds temporary files is full'],
  ['SQLITE_READONLY', 'has a journal that cannot be opened. Let askrows write to its folder, or use a plain copy'],
  ['SQLITE_CANTOPEN', 'cannot be opened. Check that askrows may read it and, in WAL mode, write to its folder'],
];

/** The `QueryError` for a file that SQLite cannot read. An error that SQLite did not raise is returned as it is. */
export function connectionError(error: unknown): unknown {
  if (!(error instanceof Sqlite.SqliteError)) return error;
  const reason = FILE_FAULTS.find(([code]) => error.code.startsWith(code))?.[1] ?? `cannot be read (${error.code})`;
  return unavailableError(`The database file ${reason}.`, { isTemporary: error.code.startsWith('SQLITE_BUSY') });
}

/** Whether SQLite rejected a statement for its syntax or its names. */
export function isSqlError(error: unknown): error is Error {
  return error instanceof Sqlite.SqliteError && error.code.startsWith('SQLITE_ERROR');
}

/**
 * Whether the query itself is at fault. The driver reports a second statement as a RangeError, and a missing parameter
 * as a RangeError or a TypeError.
 */
export function isQueryFault(error: unknown): error is Error {
  if (error instanceof Sqlite.SqliteError) return /^SQLITE_(ERROR|MISMATCH|RANGE|TOOBIG)/.test(error.code);
  return error instanceof RangeError || error instanceof TypeError;
}
