import type pg from 'pg';
import { QueryError } from '../../sql/query-error.ts';
import type { QueryResult } from '../../sql/result.ts';
import type { Schema, Table } from '../../sql/schema.ts';
import type { Engine, EngineQuery, LoginRights, TableStatistics } from '../engine.ts';
import { SessionPool } from './connection.ts';
import { connectionError } from './errors.ts';
import { readRights } from './read-rights.ts';
import { type KnownSchema, readSchema, readStatistics } from './read-schema.ts';
import { runQuery } from './run-query.ts';

const CATALOG_TIMEOUT_MS = 60_000;

export class PostgresEngine implements Engine {
  readonly #sessions: SessionPool;
  #known?: KnownSchema;

  constructor(url: string) {
    this.#sessions = new SessionPool(url);
  }

  async readSchema(): Promise<Schema> {
    const read = await this.#inspect((client) => readSchema(client, this.#known));
    // Callers cache by the schema's identity, so an equal one does not replace it.
    this.#known = read.content === this.#known?.content ? { ...read, schema: this.#known.schema } : read;
    return this.#known.schema;
  }

  layoutVersion(): string | null | undefined {
    return this.#known?.versions;
  }

  /** There is no version, since the server's counters of commits also move with other databases and with the store. */
  async dataVersion(): Promise<null> {
    return null;
  }

  run(query: EngineQuery): Promise<QueryResult> {
    return this.#sessions.use((client) => runQuery(client, query), query.limits.timeoutMs, query.signal);
  }

  statistics(table: Table): Promise<TableStatistics> {
    return this.#inspect((client) => readStatistics(client, table));
  }

  rights(): Promise<LoginRights> {
    return this.#inspect(readRights);
  }

  close(): Promise<void> {
    return this.#sessions.close();
  }

  #inspect<T>(work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    return this.#sessions.use(work, CATALOG_TIMEOUT_MS).catch((error) => {
      if (!(error instanceof QueryError && error.code === 'timeout')) throw connectionError(error);
      const message = 'The PostgreSQL server took too long to describe its tables. Try again later.';
      throw new QueryError('unavailable', message);
    });
  }
}
