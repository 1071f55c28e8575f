import { appendFile } from 'node:fs/promises';
import { stringify } from 'csv-stringify/sync';
import { singleQuoted } from '../../sql/dialect.ts';
import type { Column } from '../../sql/schema.ts';

/** Why a file or a sheet holds no table that can be read. It gives the cause, the place and the fix, and quotes no cell. */
export class FileFault extends Error {}

/** A large file has subtotals or a table beside it, which only a reading of all its rows can set apart. */
export class NeedsEveryRow extends Error {}

export interface Row {
  /** Its line in the file, or its row in the sheet. */
  line: number;
  /** Its cells, without their padding. */
  cells: string[];
  afterBlank?: boolean;
}

/** The middle of a large file. Only DuckDB reads it, from a copy in CSV. */
interface Bulk {
  /** A call of `read_csv` that gives the columns `c0`, `c1` and so on, as text. */
  source: string;
  width: number;
  /** The line of the row that comes before it. */
  afterLine: number;
}

/** Rows of text as a person laid them out: titles, a header, data, totals and notes. Blank rows are left out. */
export interface Grid {
  rows: Row[];
  bulk?: Bulk;
  /** What the file's rows are counted in. */
  place: 'line' | 'row' | 'record';
  /** The columns' names, which may be empty or repeated. Where they are known, all the rows are data. */
  names?: string[];
  /** The separator of delimited text, which is the only format in which a cell can slip into another column. */
  separator?: string;
  /** The indexes of the columns that a sheet hides. */
  hidden?: number[];
  /** The rows of a sheet whose formulas combine other rows. */
  computed?: Set<number>;
  /** By a column's index, what every answer that reads it must say. */
  doubts?: Map<number, string>;
  /** For the table's comment: what was left out. */
  notes?: string[];
  /** For every answer that reads the table: what may have been read wrongly. */
  caveats?: string[];
}

/** A sheet of a workbook, or a list in a JSON file. The main one has the file's name. */
export type Part = { name: string; isMain: boolean; isHidden?: boolean; grid: Grid };

/** The cells of a column that differ only in their digits. A column's type is decided on one sample of each shape. */
export interface Shape {
  sample: string;
  count: number;
  /** The line of the first such cell. A shape from the bulk has none, and its sample's digits are made up. */
  line?: number;
}

export interface Surveyed {
  name: string;
  index: number;
  shapes: Shape[];
  isBlank: boolean;
  /** SQL for the cell without its padding, or NULL where it says that there is no value. */
  value: string;
}

/** A column of numbers or dates. `odd` is a cell in it of another kind, such as the label of a total. */
export type Typed<Spelling> = Surveyed & { spellings: (Shape & Spelling)[]; odd?: Shape };

/** How a column goes from text to its type. Without `sql`, it stays text. */
export interface Conversion extends Pick<Column, 'comment' | 'caveat' | 'computingCaveat'> {
  sql?: string;
  /** SQL that is true for a converted value that may have been misread, given only the cells that were seen so far. */
  isDoubtful?(converted: string): string;
}

/**
 * This character follows a number or a duration that the file stores as one, and not as text. The point of such a
 * number is never a thousands separator, and such a duration is never a time of day. A number's unit comes after the
 * mark.
 */
export const STORED_MARK = '\u0001';

export const storedNumber = (digits: string, unit = '') =>
  unit || /[.e]/i.test(digits) ? digits + STORED_MARK + unit : digits;

export const filled = ({ cells }: Row) => cells.filter(Boolean);

/** The number of columns up to the last filled cell. */
export const extent = ({ cells }: Row) => cells.findLastIndex(Boolean) + 1;

/** `name`, or `name_2` and so on if it is among the lower-case names in `taken`, which it then joins. */
export function distinctName(name: string, taken: Set<string>): string {
  let distinct = name;
  for (let number = 2; taken.has(distinct.toLowerCase()); number++) distinct = `${name}_${number}`;
  taken.add(distinct.toLowerCase());
  return distinct;
}

/** How many rows at the end of a large file are looked at one by one, for notes, totals and further tables. */
export const EDGE_ROWS = 250;
const MAX_CELLS_IN_MEMORY = 150_000;

/** A path as SQL, with `[`, `*` and `?` escaped, since DuckDB would take them for a pattern. */
export const pathSql = (path: string) => singleQuoted(path.replace(/[[*?]/g, '[$&]'));

export function csvBulk(path: string, width: number, afterLine: number, options: string): Bulk {
  const columns = Array.from({ length: width }, (_, index) => `c${index}: 'VARCHAR'`);
  const source = `read_csv(${pathSql(path)}, columns = {${columns}}, header = false, auto_detect = false,
    quote = '"', escape = '"', hive_partitioning = false, max_line_size = 4000000, buffer_size = 8000000, ${options})`;
  return { source, width, afterLine };
}

/**
 * Collects rows. Once memory holds enough, those in the middle go to a bulk at `bulkPath`, if that is given. In delimited
 * text, a row of an unusual length stays in memory, since it may be a note or a fault. So does all that follows a heading.
 */
export async function gatherRows(all: AsyncIterable<Row>, bulkPath?: string, isDelimited = false) {
  const rows: Row[] = [];
  const latest: Row[] = [];
  let [cellCount, width, hasHeading] = [0, 0, false];
  let before: Row | undefined;
  for await (const row of all) {
    cellCount += row.cells.length;
    const isFull = bulkPath && cellCount > MAX_CELLS_IN_MEMORY;
    (isFull ? latest : rows).push(row);
    hasHeading ||= Boolean(isFull && row.afterBlank) && !row.cells.some((cell) => /^\W*\d/.test(cell));
    if (!isFull || hasHeading || latest.length < 2 * EDGE_ROWS) continue;
    before ??= rows.findLast((other) => other.cells.length === latest[EDGE_ROWS]?.cells.length) ?? rows.at(-1);
    const isUsual = ({ cells }: Row) => !isDelimited || cells.length === before?.cells.length;
    const batch = latest.splice(0, EDGE_ROWS);
    const usual = batch.filter(isUsual).map(({ cells }) => cells);
    rows.push(...batch.filter((other) => !isUsual(other)));
    width = Math.max(width, ...usual.map(({ length }) => length));
    await appendFile(bulkPath, stringify(usual));
  }
  const options = "delim = ',', null_padding = true, parallel = false";
  const bulk = bulkPath && before && width ? csvBulk(bulkPath, width, before.line, options) : undefined;
  return { rows: rows.concat(latest), bulk };
}
