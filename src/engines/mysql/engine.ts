import { QueryError } from '../../sql/query-error.ts';
import type { QueryResult } from '../../sql/result.ts';
import type { Schema, Table } from '../../sql/schema.ts';
import type { Engine, EngineQuery, LoginRights, TableStatistics } from '../engine.ts';
import { type Session, SessionPool } from './connection.ts';
import { checkZonesInViews } from './convert-tz.ts';
import type { Server } from './dialect.ts';
import { connectionError } from './errors.ts';
import { readRights } from './read-rights.ts';
import { buildSchema, readCatalog, readChangeCounts } from './read-schema.ts';
import { runQuery } from './run-query.ts';

const CATALOG_TIMEOUT_MS = 60_000;
/**
 * The server's counts of schema changes miss the end of a long ALTER, which is counted when it starts, and all changes
 * made through another server of a cluster. So a schema is trusted only for this many times as long as it took to read.
 */
const TRUST_FACTOR = 20;
const MAX_TRUST_MS = 30_000;

export class MysqlEngine implements Engine {
  readonly #sessions: SessionPool;
  #known?: { counts: string; trustedUntil: number; fingerprint: string; schema: Schema };

  constructor(location: string) {
    this.#sessions = new SessionPool(location);
  }

  readSchema(): Promise<Schema> {
    return this.#inspect(async (session, server) => {
      const counts = await readChangeCounts(session);
      const start = performance.now();
      if (this.#known?.counts === counts && start < this.#known.trustedUntil) return this.#known.schema;
      const catalog = await readCatalog(session);
      const end = performance.now();
      const trustedUntil = end + Math.min((end - start) * TRUST_FACTOR, MAX_TRUST_MS);
      const { schema: built, fingerprint } = buildSchema(catalog, server);
      const schema = this.#known?.fingerprint === fingerprint ? this.#known.schema : built;
      this.#known = { counts, trustedUntil, fingerprint, schema };
      return schema;
    });
  }

  layoutVersion(): string | undefined {
    return this.#known?.counts;
  }

  async dataVersion(): Promise<null> {
    return null;
  }

  run(query: EngineQuery): Promise<QueryResult> {
    const work = async (session: Session, server: Server) => {
      if (this.#known) await checkZonesInViews(session, query.sql, this.#known.schema);
      return runQuery(session, server, query);
    };
    return this.#sessions.use(work, query.limits.timeoutMs, query.signal);
  }

  statistics(table: Table): Promise<TableStatistics> {
    return this.#inspect(async (session) => {
      const [found] = await session.select<{ estimate: string | null }>(
        'SELECT TABLE_ROWS AS estimate FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?',
        [table.schema, table.name],
      );
      // A table that was filled since its last estimate shows 0.
      return { rows: Number(found?.estimate) || null, commonValues: new Map() };
    });
  }

  async rights(): Promise<LoginRights> {
    const { defaultSchema, tables } = await this.readSchema();
    const schemas = defaultSchema ? [defaultSchema] : [...new Set(tables.map(({ schema }) => schema))];
    return this.#inspect((session) => readRights(session, schemas));
  }

  close(): Promise<void> {
    return this.#sessions.close();
  }

  #inspect<T>(work: (session: Session, server: Server) => Promise<T>): Promise<T> {
    return this.#sessions.use(work, CATALOG_TIMEOUT_MS).catch((error) => {
      if (!(error instanceof QueryError && error.code === 'timeout')) throw connectionError(error);
      throw new QueryError('unavailable', 'The database server took too long to describe its tables. Try again later.');
    });
  }
}
