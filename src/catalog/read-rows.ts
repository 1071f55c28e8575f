import type { DatabaseView } from '../database/database-view.ts';
import { SAMPLE_BYTES, SAMPLE_ROWS, type Sample, sampledColumns } from '../database/hiding/sensitive-columns.ts';
import { readTable } from '../database/read-table.ts';
import { QueryError } from '../sql/query-error.ts';
import type { QueryResult } from '../sql/result.ts';
import { holdsBytes, qualifiedName, type Table } from '../sql/schema.ts';

/** No more rows than this are ever read for a column's values: about 30 ms for a column. */
export const SCAN_ROWS = 200_000;
/** Each read is bounded by rows. This limit is for a view that computes much before its first row, or for a lock. */
const READ_TIMEOUT_MS = 10_000;
/** Types that hold no text: shapes, search vectors, and lists or records of binary values. */
const OPAQUE_TYPE = /blob|binary|bytea|geometry|tsvector/i;

/**
 * The bounded reads from which a table's values are learned. Where the table can never be read, as for want of rights,
 * they find nothing. Where it cannot be read for now, they reject with a `QueryError`.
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
