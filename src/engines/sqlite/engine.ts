import { shared } from '../../core/async.ts';
import type { QueryResult } from '../../sql/result.ts';
import type { Schema } from '../../sql/schema.ts';
import { type Engine, type EngineQuery, fileVersion } from '../engine.ts';
import { ProcessPool } from '../process/process-pool.ts';
import { siblingModule } from '../process/serve.ts';
import type { SqliteRequest } from './child.ts';
import { sqliteDialect } from './dialect.ts';
import type { SchemaReply } from './read-schema.ts';

const SCHEMA_TIMEOUT_MS = 30_000;

/** better-sqlite3 cannot interrupt a query, so every query runs in a process that can be killed. */
export class SqliteEngine implements Engine {
  readonly #path: string;
  readonly #pool: ProcessPool;
  #known?: { fingerprint: string; schema: Schema };

  constructor(path: string, memoryMb: number) {
    this.#path = path;
    this.#pool = new ProcessPool(siblingModule('child', import.meta.url), memoryMb);
  }

  async readSchema(): Promise<Schema> {
    const known = this.#known;
    const request: SqliteRequest = { path: this.#path, knownFingerprint: known?.fingerprint ?? null };
    const { fingerprint, tables = [], brokenViews } = await this.#pool.request<SchemaReply>(request, SCHEMA_TIMEOUT_MS);
    if (known?.fingerprint === fingerprint) return known.schema;
    this.#known = { fingerprint, schema: { dialect: sqliteDialect, defaultSchema: 'main', tables, brokenViews } };
    return this.#known.schema;
  }

  readonly dataVersion = shared(async () =>
    (await Promise.all([this.#path, `${this.#path}-wal`].map(fileVersion))).join(),
  );

  run({ signal, ...query }: EngineQuery): Promise<QueryResult> {
    const request: SqliteRequest = { path: this.#path, query };
    return this.#pool.request(request, query.limits.timeoutMs, signal);
  }

  close(): Promise<void> {
    return this.#pool.close();
  }
}
