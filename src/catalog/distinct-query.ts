import type { Dialect } from '../sql/dialect.ts';
import { qualifiedName, type Table } from '../sql/schema.ts';

/** No more rows than this are ever read for a column's values: about 30 ms for a column. */
export const SCAN_ROWS = 200_000;

/** A query for up to `most` of a column's values, from the table's first `SCAN_ROWS` rows. */
export function distinctQuery(table: Table, column: string, most: number, dialect: Dialect): string {
  const name = dialect.quoteName(column);
  const rows = `(SELECT ${name} FROM ${qualifiedName(table, dialect)} LIMIT ${SCAN_ROWS}) AS part`;
  return `SELECT DISTINCT ${name} FROM ${rows} WHERE ${name} IS NOT NULL LIMIT ${most}`;
}
