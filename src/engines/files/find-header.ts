import { spellDate } from './date-spelling.ts';
import { FileFault } from './file-fault.ts';
import { cellText, extent, filled, type Row } from './grid.ts';
import { MISSING_MARKS } from './missing-marks.ts';
import { spellNumber } from './number-spelling.ts';

const YEAR = /^(19|20)\d\d$/;
/** Titles and export details take no more rows than this. */
const MAX_PREAMBLE = 20;

export const isYear = (cell: string) => YEAR.test(cell);

function kindOf(cell = ''): 'date' | 'number' | undefined {
  const number = spellNumber(cell);
  return spellDate(cell) ? 'date' : number && !number.doubtful ? 'number' : undefined;
}

export function isValue(cell: string): boolean {
  return kindOf(cell) !== undefined || MISSING_MARKS.has(cell.toLowerCase());
}

/** Which of a table's first rows names its columns, and those names. */
export function findHeader(rows: Row[], place: string): { index: number; header: Row; names: string[] } | undefined {
  const widest = Math.max(...rows.map((row) => filled(row).length));
  // Data frames leave their index without a name.
  const wide = (row: Row) => filled(row).length * 2 + Number(row.cells[0] === '' && extent(row) === widest) > widest;
  const first = rows.findIndex((row) => wide(row) && !isRemark(row, rows));
  const better = rows.findIndex((_, index) => index <= MAX_PREAMBLE && outranks(rows, index, first));
  const index = Math.max(first, better);
  const header = rows[index];
  if (!header) return undefined;
  if (isData(header, rows.slice(index + 1))) {
    throw new FileFault(
      `The table starts on ${place} ${header.line} with values where the columns' names should be. ` +
        'Add a header, with a name for every column.',
    );
  }
  const rival = rows.slice(0, index).find((row) => mayBeHeader(row, header, rows, place));
  if (rival) {
    throw new FileFault(
      `The header may be on ${place} ${rival.line} or on ${place} ${header.line}. ` +
        'Give every column that holds anything a name, and remove whatever is above the header.',
    );
  }
  const above = rows[index - 1];
  const hasGroups = above?.line === header.line - 1 && extent(above) > 1;
  return { index, header, names: hasGroups ? withGroups(header, above) : header.cells.map(cellText) };
}

/** `# Exported on Monday, 1 March` is a remark, and `#,name` or `# of units,price` above rows of that length is not. */
function isRemark({ cells }: Row, rows: Row[]): boolean {
  const [first = ''] = cells;
  return /^#.*:/.test(first) || (/^#./.test(first) && cells.length !== rows.at(-1)?.cells.length);
}

/** True when the rows from `first` on are only labelled details or group names, and this fuller one is the header. */
function outranks(rows: Row[], index: number, first: number): boolean {
  const [row, above, earlier] = [rows[index], rows[index - 1], rows.slice(first, index)];
  if (!row || !above || index <= first || !namesColumns(row, rows.slice(index + 1), row.line > above.line + 1)) {
    return false;
  }
  const isDetail = (other: Row) => filled(other).length <= 2 && extent(other) < extent(row);
  const isGroups = (other: Row) => earlier.length === 1 && filled(other).length < filled(row).length;
  return earlier.every((other) => isDetail(other) || isGroups(other));
}

/** Words with numbers or dates below them, or words set apart from the rows above. */
function namesColumns(row: Row, below: Row[], setApart: boolean): boolean {
  if (filled(row).some((cell) => isValue(cell) && !YEAR.test(cell))) return false;
  return setApart || valueColumns(row, below).length > 0;
}

/** Where the row has a word, and the rows below mostly have numbers or dates. */
export function valueColumns(row: Row, below: Row[]): number[] {
  return row.cells.flatMap((cell, column) => {
    const values = below.filter(({ cells }) => kindOf(cells[column]));
    return cell && !isValue(cell) && values.length * 2 > below.length ? column : [];
  });
}

/** True when a row above `header` could name the columns too, `header` being data with remarks in unnamed columns. */
function mayBeHeader(row: Row, header: Row, rows: Row[], place: string): boolean {
  const isName = (cell: string) => YEAR.test(cell) || !(isValue(cell) || /:( |$)/.test(cell));
  if (isRemark(row, rows) || !filled(row).every(isName)) return false;
  const index = rows.indexOf(header);
  const below = rows.slice(index + 1);
  const values = valueColumns(header, below);
  if (filled(row).length === 1) {
    // A title, unless the table is nearly empty beside it.
    return values.length === 0 && below.filter((other) => filled(other).length > 1).length * 2 <= below.length;
  }
  if (row.line === header.line - 1) return !namesGroups(row, header, values);
  // In a text file, a header has as many separators as its rows.
  const setApart = rows[index - 1]?.line !== header.line - 1;
  return !(place === 'line' && setApart && values.length > 0 && row.cells.length < header.cells.length);
}

/** A name stands over several columns, and the row below names columns of values or repeats its names. */
function namesGroups(row: Row, { cells }: Row, values: number[]): boolean {
  const named = values.filter((column) => row.cells[column]);
  if (named.some((column) => !row.cells[column + 1] && values.includes(column + 1))) return true;
  const hasGap = row.cells.slice(row.cells.findIndex(Boolean), extent(row)).includes('');
  return hasGap && (named.length > 0 || cells.some((cell, column) => cell && cells.indexOf(cell) < column));
}

/** A cell is like those below it. Years may head amounts, and dates may too. */
function isData(row: Row, below: Row[]): boolean {
  return row.cells.some((cell, column) => {
    const kind = kindOf(cell);
    const under = below.flatMap(({ cells }) => cells[column] || []);
    if (!kind || (YEAR.test(cell) && !(under.length > 0 && under.every((other) => YEAR.test(other))))) return false;
    return under.length === 0 || under.some((other) => kindOf(other) === kind);
  });
}

/** Under groups such as 2023 and 2024, a name that repeats or is missing takes its group's. */
function withGroups(header: Row, groups: Row): string[] {
  return Array.from({ length: Math.max(header.cells.length, extent(groups)) }, (_, column) => {
    const name = header.cells[column];
    if (!name) return cellText(groups.cells[column] ?? '');
    const repeats = header.cells.indexOf(name) !== header.cells.lastIndexOf(name);
    const group = repeats ? groups.cells.slice(0, column + 1).findLast(Boolean) : undefined;
    return [group ?? [], name].flat().map(cellText).join(' ');
  });
}

/** Signs that rows of data were taken for the header at `index` or for titles. Words alone cannot prove it. */
export function headerDoubts(rows: Row[], index: number, place: string): string[] {
  const doubts: string[] = [];
  const { line, cells } = rows[index] ?? { line: 0, cells: [] };
  const below = rows.slice(index + 1).filter((row) => row.cells.join() !== cells.join());
  const isLikeData = (cell: string, column: number) =>
    /\S@\S+\.|:\/\//.test(cell) || (cell && below.some((row) => row.cells[column] === cell));
  if (cells.length > 1 && cells.some(isLikeData) && valueColumns({ line, cells }, below).length === 0) {
    doubts.push(`The file may have no header. Its ${place} ${line} was taken for one, and is not counted as data.`);
  }
  const [first, ...rest] = rows.slice(0, index).filter((row) => filled(row).length > 1);
  const kinds = (row: Row) => filled(row).map(kindOf).join();
  const isRegular = new Set(rest.map(kinds)).size === 1 && !rest.some((row) => filled(row)[0]?.endsWith(':'));
  if (first && isRegular && rest.flatMap(filled).length > 2) {
    doubts.push(`The file may have another table above ${place} ${line}, which was taken for titles and left out.`);
  }
  return doubts;
}
