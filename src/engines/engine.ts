import type { Dialect } from '../sql/dialect.ts';
import type { QueryResult } from '../sql/result.ts';
import type { Schema } from '../sql/schema.ts';

export interface QueryLimits {
  timeoutMs: number;
  maxRows: number;
  maxBytes: number;
}

export interface EngineQuery {
  sql: string;
  parameters?: (string | null)[];
  limits: QueryLimits;
  /** Resolve the query's names and stop, reading no rows. */
  dryRun?: boolean;
  signal?: AbortSignal;
}

/**
 * One database. An engine is read-only by itself, but knows nothing of hidden data: only `database/` may call it.
 * Its methods reject with a `QueryError`, or with the signal's reason, and the work has stopped when they do.
 */
export interface Engine {
  readonly dialect: Dialect;
  /** Current at the time of the call, and the same object for as long as nothing has changed. */
  readSchema(): Promise<Schema>;
  /** A cheap value that changes whenever the data does, or null where there is none. */
  dataVersion(): Promise<string | null>;
  run(query: EngineQuery): Promise<QueryResult>;
  close(): Promise<void>;
}
