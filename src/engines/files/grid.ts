export interface Row {
  /** Its line in the file, or its row in the sheet. */
  line: number;
  /** Without padding. */
  cells: string[];
  afterBlank?: boolean;
}

/** Rows of text as a person laid them out: titles, a header, data, totals and notes. Blank rows are left out. */
export interface Grid {
  rows: AsyncIterable<Row> | Iterable<Row>;
  /** Undefined for a sheet, whose cells cannot slip into another column. */
  separator?: string;
  /** The indexes of the columns that a sheet hides. */
  hidden?: number[];
  /** The rows of a sheet whose formulas combine other rows. */
  computed?: Set<number>;
  /** For every answer that reads its first table. */
  caveat?: string;
}

/** Reads a grid's rows in order, and can look ahead. */
export class RowReader {
  readonly #rows: AsyncIterator<Row> | Iterator<Row>;
  readonly #ahead: Row[] = [];

  constructor({ rows }: Grid) {
    this.#rows = Symbol.asyncIterator in rows ? rows[Symbol.asyncIterator]() : rows[Symbol.iterator]();
  }

  /** The next rows, which stay unread. There are fewer at the end. */
  async peek(count: number): Promise<Row[]> {
    while (this.#ahead.length < count) {
      const next = await this.#rows.next();
      if (next.done) break;
      this.#ahead.push(next.value);
    }
    return this.#ahead.slice(0, count);
  }

  skip(count: number): void {
    this.#ahead.splice(0, count);
  }

  async close(): Promise<void> {
    await this.#rows.return?.();
  }
}

/**
 * Follows a number or a duration that the file stores as one. The point of such a number is never a thousands
 * separator, and such a duration is never a time of day. The unit of a number's format comes after the mark.
 */
export const STORED_MARK = '\u0001';
export const STORED_MARK_SQL = 'chr(1)';

export function storedNumber(digits: string, unit = ''): string {
  return unit || /[.e]/i.test(digits) ? digits + STORED_MARK + unit : digits;
}

export function cellText(cell: string): string {
  return cell.replace(STORED_MARK, ' ').trimEnd();
}

export function filled({ cells }: Row): string[] {
  return cells.filter(Boolean);
}

/** The number of columns up to the last filled cell. */
export function extent({ cells }: Row): number {
  return cells.findLastIndex(Boolean) + 1;
}
