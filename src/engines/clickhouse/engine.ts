import type { QueryResult } from '../../sql/result.ts';
import type { Schema, Table } from '../../sql/schema.ts';
import type { Engine, EngineOptions, EngineQuery, LoginRights, TableStatistics } from '../engine.ts';
import { Server } from './connection.ts';
import { clickhouseDialect } from './dialect.ts';
import { type KnownSchema, readSchema } from './read-schema.ts';
import { runQuery } from './run-query.ts';

const CATALOG_TIMEOUT_MS = 60_000;
const LOGIN = 'askrows_reader';
const READING = /^(SELECT|SHOW\b.*|dictGet|USAGE)$/;

export class ClickHouseEngine implements Engine {
  readonly #server: Server;
  readonly #maxScanBytes: number;
  #known?: KnownSchema;

  constructor(url: string, { maxScanBytes = 0 }: EngineOptions) {
    this.#server = new Server(url);
    this.#maxScanBytes = maxScanBytes;
  }

  async readSchema(): Promise<Schema> {
    this.#known = await readSchema(this.#server, AbortSignal.timeout(CATALOG_TIMEOUT_MS), this.#known);
    return this.#known.schema;
  }

  layoutVersion(): string | undefined {
    return this.#known?.version;
  }

  async dataVersion(): Promise<null> {
    return null;
  }

  run(query: EngineQuery): Promise<QueryResult> {
    return runQuery(this.#server, query, this.#maxScanBytes);
  }

  async statistics({ schema, name }: Table): Promise<TableStatistics> {
    const sql = 'SELECT total_rows FROM system.tables WHERE database = {schema:String} AND name = {name:String}';
    const [[rows] = []] = await this.#select(sql, { schema, name });
    return { rows: rows ? Number(rows) : null, commonValues: new Map() };
  }

  async rights(): Promise<LoginRights> {
    const grants = await this.#select('SHOW GRANTS FINAL');
    const rights = grants.flatMap(
      ([grant = '']) => /^GRANT (.*?) ON /.exec(grant.replace(/\(.*?\)/g, ''))?.[1]?.split(', ') ?? [],
    );
    const beyond = [...new Set(rights.filter((right) => !READING.test(right)))];
    const database = clickhouseDialect.quoteName((await this.readSchema()).defaultSchema);
    return {
      excess:
        beyond.length > 0
          ? [`do more than read: ${beyond.slice(0, 5).join(', ')}${beyond.length > 5 ? ' and more' : ''}`]
          : [],
      readOnlySetUp: [
        `CREATE USER ${LOGIN} IDENTIFIED BY 'choose a password';`,
        `GRANT SELECT ON ${database}.* TO ${LOGIN};`,
      ],
    };
  }

  close(): Promise<void> {
    return this.#server.close();
  }

  #select(sql: string, parameters?: Record<string, string>): Promise<string[][]> {
    return this.#server.select(sql, AbortSignal.timeout(CATALOG_TIMEOUT_MS), parameters);
  }
}
