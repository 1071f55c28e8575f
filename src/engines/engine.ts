import type { Cell, QueryResult } from '../sql/result.ts';
import type { Schema, Table } from '../sql/schema.ts';

export interface QueryLimits {
  timeoutMs: number;
  maxRows: number;
  maxBytes: number;
}

export interface EngineQuery {
  sql: string;
  limits: QueryLimits;
  /** The zone in which an engine with a zoned type reads and shows it, and tells the time. UTC by default. */
  timeZone?: string;
  /** Resolve the query's names and stop, reading no rows. */
  dryRun?: boolean;
  signal?: AbortSignal;
}

export interface TableStatistics {
  /** Null where the engine has no estimate. */
  rows: number | null;
  /** By column name, the most common first. */
  commonValues: Map<string, NonNullable<Cell>[]>;
}

export interface LoginRights {
  /** Each right beyond reading, as a phrase that follows "The login can". */
  excess: string[];
  /** The statements that make a login that can only read this database. */
  readOnlySetUp: string[];
}

/**
 * One database. An engine is read-only by itself, but knows nothing of hidden data: only `database/` may call it.
 * Its methods reject with a `QueryError`, or with the signal's reason, and the work has stopped when they do.
 */
export interface Engine {
  /** Current at the time of the call, and the same object for as long as nothing has changed. */
  readSchema(): Promise<Schema>;
  /**
   * As of the last `readSchema`, a value that changes whenever tables may have been renamed or replaced. It is needed
   * where two tables with the same columns can swap names and leave the schema as it was.
   */
  layoutVersion?(): string | null | undefined;
  /** A cheap value that changes whenever the data does, or null where there is none. */
  dataVersion(): Promise<string | null>;
  run(query: EngineQuery): Promise<QueryResult>;
  /** What the engine already knows of a table, without reading it. */
  statistics?(table: Table): Promise<TableStatistics>;
  /** For engines that have logins. */
  rights?(): Promise<LoginRights>;
  close(): Promise<void>;
}
