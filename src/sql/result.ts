import type { Description } from './description.ts';

/** A value as exact text, so that no digit is lost to a JavaScript number or to JSON. SQL's NULL is `null`. */
export type Cell = { type: 'number' | 'text' | 'boolean' | 'date' | 'binary'; text: string } | null;

/** What a column's numbers are. `calendar` is a year, an hour or the like. */
export const NUMBER_KINDS = ['quantity', 'code', 'calendar'] as const;
export type NumberKind = (typeof NUMBER_KINDS)[number];

export interface QueryResult {
  /** Names may repeat, which is why rows are arrays. */
  columns: string[];
  rows: Cell[][];
  /** True when the query had more rows than the row or byte limit let through. */
  truncated: boolean;
  /** What the database said that casts doubt on the rows. It quotes no value. */
  doubt?: string;
  /** In an answer: each column's kind, or null where the query does not tell. */
  kinds?: (NumberKind | null)[];
  /** In an answer: whether the query sorts its rows. */
  isSorted?: boolean;
  /** In an estimate: how many of the last columns hold the margins of error of the figures before them. */
  marginColumns?: number;
  /** In a finished answer: what the query and the definitions say about its figures. */
  description?: Description;
}

/**
 * Whether some order of `actual`'s columns gives the rows of `expected`, each as many times. With `mayAddColumns`,
 * some of its columns may be left over.
 */
export function sameRows(
  expected: QueryResult,
  actual: QueryResult,
  { isOrdered, mayAddColumns }: { isOrdered: boolean; mayAddColumns?: boolean },
): boolean {
  if (expected.rows.length !== actual.rows.length) return false;
  if (expected.rows.length === 0) return true;
  if (!mayAddColumns && expected.columns.length !== actual.columns.length) return false;

  const wanted = columnsOf(expected);
  const spell = (columns: string[][]) => {
    const rows = expected.rows.map((_, row) => columns.map((column) => column[row]).join());
    return (isOrdered ? rows : rows.sort()).join('\n');
  };
  // Matches the expected columns one at a time, and tries equal columns only once, to avoid going through every order.
  function canPlace(placed: string[][], rest: string[][]): boolean {
    if (placed.length === wanted.length) return true;
    const goal = spell(wanted.slice(0, placed.length + 1));
    const tried = new Set<string>();
    return rest.some((column, at) => {
      const content = column.join();
      if (tried.has(content)) return false;
      tried.add(content);
      return spell([...placed, column]) === goal && canPlace([...placed, column], rest.toSpliced(at, 1));
    });
  }
  return canPlace([], columnsOf(actual));
}

function columnsOf({ columns, rows }: QueryResult): string[][] {
  return columns.map((_, at) => rows.map((row) => cellKey(row[at] ?? null)));
}

/**
 * A text that is equal for equal cells. 1 equals 1.0 but not '1'. Whole numbers keep all their digits, and fractions
 * are compared as 64-bit floats.
 */
function cellKey(cell: Cell): string {
  if (cell === null) return 'null';
  if (cell.type !== 'number') return `${cell.type === 'binary' ? 'x' : ''}${JSON.stringify(cell.text)}`;
  const whole = /^(-?\d+)(?:\.0*)?$/.exec(cell.text)?.[1];
  return String(whole === undefined ? Number(cell.text) : BigInt(whole));
}
