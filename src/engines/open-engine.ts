import { schemeOf } from '../network/server-url.ts';
import { QueryError } from '../sql/query-error.ts';
import type { Engine } from './engine.ts';
import { fileKind } from './file-kind.ts';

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
