export interface Row {
  /** Its line in the file, or its row in the sheet. */
  line: number;
  /** Without padding. */
  cells: string[];
}

/** Rows of text as a person laid them out: titles, a header, data, totals and notes. Blank rows are left out. */
export interface Grid {
  rows: AsyncIterable<Row> | Iterable<Row>;
  /** Undefined for a sheet, whose cells cannot slip into another column. */
  separator?: string;
}

/** Ends a number that the file stores as one, and whose point is therefore never a thousands separator. */
const STORED_MARK = '\u0001';
export const STORED_MARK_SQL = 'chr(1)';

export function storedNumber(digits: string): string {
  return digits.includes('.') ? digits + STORED_MARK : digits;
}

export function isStoredNumber(cell: string): boolean {
  return cell.endsWith(STORED_MARK);
}

export function cellText(cell: string): string {
  return isStoredNumber(cell) ? cell.slice(0, -1) : cell;
}

export function filled({ cells }: Row): string[] {
  return cells.filter(Boolean);
}

/** The number of columns up to the last filled cell. */
export function extent({ cells }: Row): number {
  return cells.findLastIndex(Boolean) + 1;
}
