import type { Dialect } from '../sql/dialect.ts';
import { QueryError, unavailableError } from '../sql/query-error.ts';
import type { Cell, QueryResult } from '../sql/result.ts';
import { type Column, holdsBytes, qualifiedName, type Table } from '../sql/schema.ts';
import type { DatabaseView } from './database-view.ts';

/** A sample has a table's first rows, up to these limits. */
export const SAMPLE_ROWS = 1000;
export const SAMPLE_BYTES = 2_000_000;

const LONGEST_SAMPLED_BYTES = 8192;

/** The select list for a sample. A binary column may hold whole files, so its long values are cut short or skipped. */
export function sampledColumns(columns: Column[], dialect: Dialect, longValues: 'cut' | 'skip'): string {
  const select = (column: Column) => {
    const name = dialect.quoteName(column.name);
    // MySQL's BINARY(n) is short, and its padding is recognised only when it is read as it is.
    if (!holdsBytes(column) || /^binary\(\d{1,3}\)/i.test(column.type)) return name;
    return longValues === 'cut'
      ? `${dialect.sliceFunction ?? 'substr'}(${name}, 1, ${LONGEST_SAMPLED_BYTES})`
      : `CASE WHEN octet_length(${name}) <= ${LONGEST_SAMPLED_BYTES} THEN ${name} END`;
  };
  return columns.map(select).join(', ');
}

/** Some of a table's rows, with a cell for each of `columns`. */
export interface Sample {
  table: Table;
  columns: Column[];
  rows: Cell[][];
}

const isTemporary = (error: unknown): error is QueryError => error instanceof QueryError && error.isTemporary;

/**
 * Runs a query on one table, and rejects with a temporary error only if the whole database is unreachable. A locked
 * table, or a foreign table whose server is down, fails just as an outage does, but the other tables still work.
 */
export async function readTable<T>(sql: string, run: (sql: string) => Promise<T>): Promise<T> {
  try {
    return await run(sql);
  } catch (error) {
    if (!isTemporary(error)) throw error;
  }
  await run('SELECT 1');
  // The database may have come back only just now.
  return run(sql).catch((error) => {
    throw isTemporary(error) ? unavailableError(error.message, { isTemporary: false }) : error;
  });
}

/** No more rows than this are ever read for a column's values: about 30 ms for a column. */
export const SCAN_ROWS = 200_000;
/** Each read is bounded by rows. This limit is for a view that computes much before its first row, or for a lock. */
const READ_TIMEOUT_MS = 10_000;
/** Types that hold no text: shapes, search vectors, and lists or records of binary values. */
const OPAQUE_TYPE = /blob|binary|bytea|geometry|tsvector/i;

/**
 * Reads samples of a table's values, with a limit on each read. If the table can never be read, such as for lack of
 * rights, a read finds nothing. If it cannot be read for now, the read rejects with a `QueryError`.
 */
export class RowReader {
  readonly #view: DatabaseView;
  readonly #table: Table;
  readonly #from: string;
  readonly #signal?: AbortSignal;
  readonly #timeoutMs: number;

  constructor(view: DatabaseView, table: Table, options: { signal?: AbortSignal; timeoutMs?: number }) {
    this.#view = view;
    this.#table = table;
    this.#from = qualifiedName(table, view.schema.dialect);
    this.#signal = options.signal;
    this.#timeoutMs = options.timeoutMs ?? READ_TIMEOUT_MS;
  }

  /** The first rows. `isWhole` says that the table has no others. */
  async sample(): Promise<Sample & { isWhole: boolean }> {
    const table = this.#table;
    const columns = table.columns.filter((column) => holdsBytes(column) || !OPAQUE_TYPE.test(column.type));
    const names = sampledColumns(columns, this.#view.schema.dialect, 'skip');
    const sql = `SELECT ${names} FROM ${this.#from} LIMIT ${SAMPLE_ROWS + 1}`;
    const result = columns.length > 0 ? await this.#read(sql, SAMPLE_ROWS) : undefined;
    return { table, columns: result ? columns : [], rows: result?.rows ?? [], isWhole: !result?.truncated };
  }

  /** The number of rows, or infinity for more than `SCAN_ROWS`. */
  async count(): Promise<number> {
    const rows = `(SELECT 1 AS one FROM ${this.#from} LIMIT ${SCAN_ROWS + 1}) AS part`;
    const count = Number((await this.#read(`SELECT count(*) FROM ${rows}`, 1))?.rows[0]?.[0]?.text);
    return count <= SCAN_ROWS ? count : Number.POSITIVE_INFINITY;
  }

  /** Up to `most` of a column's values, from the first `SCAN_ROWS` rows. */
  distinct(column: string, most: number): Promise<QueryResult | undefined> {
    const name = this.#view.schema.dialect.quoteName(column);
    const rows = `(SELECT ${name} FROM ${this.#from} LIMIT ${SCAN_ROWS}) AS part`;
    return this.#read(`SELECT DISTINCT ${name} FROM ${rows} WHERE ${name} IS NOT NULL LIMIT ${most}`, most);
  }

  async #read(sql: string, maxRows: number): Promise<QueryResult | undefined> {
    const limits = { timeoutMs: this.#timeoutMs, maxRows, maxBytes: SAMPLE_BYTES };
    try {
      const run = (query: string) => this.#view.run(query, { limits, signal: this.#signal });
      return await readTable(sql, run);
    } catch (error) {
      if (error instanceof QueryError && error.code !== 'timeout' && error.code !== 'unavailable') return undefined;
      throw error;
    }
  }
}
