import type { Engine, EngineQuery, QueryLimits } from '../engines/engine.ts';
import { QueryError } from '../sql/query-error.ts';
import type { QueryResult } from '../sql/result.ts';
import { type Column, type Schema, tableId } from '../sql/schema.ts';
import type { Store } from '../store/store.ts';
import { UserError } from '../user-error.ts';
import { guardQuery } from './guard/guard-query.ts';
import { Hiding } from './hiding/hiding.ts';

export type RunOptions = Omit<EngineQuery, 'sql' | 'limits'> & { limits?: Partial<QueryLimits> };

/** A database as one question sees it. Nothing hidden can be reached through it. */
export interface DatabaseView {
  name: string;
  /** The same object from one question to the next, for as long as nothing changes. */
  schema: Schema;
  /** The columns whose values must stay out of prompts. */
  personal: ReadonlySet<Column>;
  dataVersion(): Promise<string | null>;
  /** The only way to run SQL. Rejects with a `QueryError`. The time limit can be lowered, but not raised. */
  run(sql: string, options?: RunOptions): Promise<QueryResult>;
}

export interface DatabaseOptions {
  name: string;
  openEngine(): Promise<Engine>;
  store: Store;
  limits: QueryLimits;
}

export class Database {
  readonly name: string;
  readonly #options: DatabaseOptions;
  readonly #hiding: Hiding;
  #engine?: Promise<Engine>;

  constructor(options: DatabaseOptions) {
    this.name = options.name;
    this.#options = options;
    this.#hiding = new Hiding(options.store, options.name);
  }

  /** Rejects with a `QueryError` when the database cannot be reached. */
  async view(): Promise<DatabaseView> {
    const engine = await this.#open();
    const visible = await this.#hiding.apply(await engine.readSchema());
    return {
      name: this.name,
      schema: visible.schema,
      personal: visible.personal,
      dataVersion: () => engine.dataVersion(),
      run: (sql, options) => this.#run(engine, sql, options),
    };
  }

  async hide(target: string): Promise<string> {
    return this.#hiding.set(await this.#schemaForAdmin(), target, false);
  }

  async show(target: string): Promise<string> {
    return this.#hiding.set(await this.#schemaForAdmin(), target, true);
  }

  async overview(): Promise<{ tables: string[]; hidden: string[] }> {
    const full = await this.#schemaForAdmin();
    const { schema } = await this.#hiding.apply(full);
    return { tables: schema.tables.map((table) => tableId(table, schema)), hidden: await this.#hiding.list(full) };
  }

  async close(): Promise<void> {
    await (await this.#engine?.catch(() => undefined))?.close();
  }

  #open(): Promise<Engine> {
    this.#engine ??= this.#options.openEngine().catch((error) => {
      this.#engine = undefined;
      throw error;
    });
    return this.#engine;
  }

  async #schemaForAdmin(): Promise<Schema> {
    try {
      return await (await this.#open()).readSchema();
    } catch (error) {
      throw error instanceof QueryError ? new UserError(error.message) : error;
    }
  }

  async #run(engine: Engine, sql: string, { limits: own, ...options }: RunOptions = {}): Promise<QueryResult> {
    // Read again, since a column may have been hidden or renamed while the model was writing.
    const visible = await this.#hiding.apply(await engine.readSchema());
    const guarded = guardQuery(sql, visible, { hasParameters: options.parameters !== undefined });
    const limits = { ...this.#options.limits, ...own };
    limits.timeoutMs = Math.min(limits.timeoutMs, this.#options.limits.timeoutMs);
    try {
      const result = await engine.run({ ...options, sql: guarded.sql, limits });
      return { ...result, columns: result.columns.map(guarded.restore) };
    } catch (error) {
      if (!(error instanceof QueryError)) throw error;
      throw new QueryError(error.code, guarded.restore(error.message), guarded.restore(error.withoutValues));
    }
  }
}
