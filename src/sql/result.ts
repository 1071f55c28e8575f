export type CellType = 'number' | 'text' | 'boolean' | 'date' | 'binary';

/** A value as exact text, so that no digit is lost to a JavaScript number or to JSON. SQL's NULL is `null`. */
export type Cell = { type: CellType; text: string } | null;

export interface QueryResult {
  /** Names may repeat, which is why rows are arrays. */
  columns: string[];
  rows: Cell[][];
  /** True when the query had more rows than the row or byte limit let through. */
  truncated: boolean;
  /** What the database said that casts doubt on the rows. It quotes no value. */
  doubt?: string;
}
