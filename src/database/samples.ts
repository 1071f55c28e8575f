import type { Dialect } from '../sql/dialect.ts';
import { QueryError, unavailableError } from '../sql/query-error.ts';
import type { Cell } from '../sql/result.ts';
import { type Column, holdsBytes, type Table } from '../sql/schema.ts';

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
