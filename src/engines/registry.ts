import { open } from 'node:fs/promises';
import { schemeOf } from '../network/server-url.ts';
import { QueryError } from '../sql/query-error.ts';
import type { Engine } from './engine.ts';

export interface EngineOptions {
  /** For each process of an embedded engine. */
  memoryMb: number;
  /** A folder of this database's own, for what an engine can rebuild. It may not exist yet. */
  cacheDir: string;
}

export function isUrl(location: string): boolean {
  return /^[a-z][\w+:-]+:\/\//i.test(location);
}

/** Loads only the driver that is needed, and connects to nothing yet. */
export async function openEngine(location: string, options: EngineOptions): Promise<Engine> {
  const scheme = schemeOf(location) ?? '';
  if (/^postgres(ql)?$/.test(scheme)) return new (await import('./postgres/engine.ts')).PostgresEngine(location);
  if (/^(mysql2?|mariadb)$/.test(scheme)) return new (await import('./mysql/engine.ts')).MysqlEngine(location);
  if (isUrl(location)) throw new QueryError('unavailable', "A database's URL must start with postgres:// or mysql://.");
  const kind = await fileKind(location);
  if (kind === 'sqlite') return new (await import('./sqlite/engine.ts')).SqliteEngine(location, options.memoryMb);
  return new (await import('./duckdb/engine.ts')).DuckDbEngine(location, kind, options);
}

export type FileKind = 'sqlite' | 'duckdb' | 'files';

/** By content, because `.db` is used for both kinds of database. A folder, or any other file, is data to load. */
export async function fileKind(path: string): Promise<FileKind> {
  const file = await open(path).catch((error: NodeJS.ErrnoException) => {
    const fault = error.code === 'ENOENT' ? 'is missing. Check its setting' : `cannot be opened (${error.code})`;
    throw new QueryError('unavailable', `The database file ${fault}.`);
  });
  try {
    if ((await file.stat()).isDirectory()) return 'files';
    const header = (await file.read({ buffer: Buffer.alloc(16) })).buffer.toString('latin1');
    if (header.slice(8, 12) === 'DUCK') return 'duckdb';
    return header === 'SQLite format 3\0' || /\.(sqlite3?|db3?)$/i.test(path) ? 'sqlite' : 'files';
  } finally {
    await file.close();
  }
}
