import { isMissing, isValue, kindOf } from './columns.ts';
import { extent, filled, type Row, STORED_MARK } from './grid.ts';

/** Titles and export details take no more rows than this. */
const MAX_PREAMBLE = 20;
const NO_ROW: Row = { line: 0, cells: [] };

export const isYear = (cell: string) => /^(19|20)\d\d$/.test(cell);
/** Whether a row holds no numbers or dates. Years may head columns, so they count as words. */
const isWords = (row: Row) => filled(row).every((cell) => isYear(cell) || !isValue(cell));

/** The indexes of the columns in which the row has a word, and the rows below mostly have numbers or dates. */
export function valueColumns(row: Row, below: Row[]): number[] {
  return row.cells.flatMap((cell, column) => {
    const cells = below.flatMap((other) => other.cells[column] || []);
    return cell && !isValue(cell) && cells.filter(kindOf).length * 2 > cells.length ? column : [];
  });
}

/** The indexes of the first row of a header and of the first row of data, which are the same if there is no header. */
type Header = { start: number; end: number; names: string[]; caveats: string[] };

/** Finds the header among a table's first rows. A row that may be data is kept, or a caveat says that it was not. */
export function findHeader(rows: Row[], place: string): Header {
  const { start, rival } = skipPreamble(rows);
  const [above, top = NO_ROW, next] = [rows[start - 1], rows[start], rows[start + 1]];
  const hasTwoRows = next && !next.afterBlank && isWords(next) && namesGroups(top, next, rows.slice(start + 2));
  const doubt = hasTwoRows ? undefined : headerDoubt(top, rows.slice(start + 1));
  const topLine = `${place} ${top.line}`;
  const noHeader = `The file seems to have no header, so its ${topLine} was counted as data.`;
  if (doubt === 'is data') return { start, end: start, names: [], caveats: [noHeader] };
  const { end, doubtful } = skipDescriptions(rows, top, start + (hasTwoRows ? 2 : 1));
  const preamble = rows.slice(0, start).filter((row) => filled(row).length > 1 && !filled(row)[0]?.endsWith(':'));
  const caveats = [
    doubt && `The file may have no header. Its ${topLine} was taken for one, and is not counted as data.`,
    rival && !hasTwoRows && `The header may be on ${place} ${rival.line}, which was counted as data.`,
    doubtful &&
      `The words on ${place} ${doubtful.line} were taken for part of the header, and are not counted as data.`,
    preamble.length > 2 &&
      preamble.every(isWords) &&
      `The file may have another table above ${topLine}, which was taken for titles and left out.`,
  ];
  const groups = above && !top.afterBlank && extent(above) > 1 ? above : NO_ROW;
  const names = hasTwoRows ? withGroups(next, top) : withGroups(top, groups);
  return { start, end, names, caveats: caveats.filter((caveat) => typeof caveat === 'string') };
}

/** Where the titles and the details of the export end. `rival` is a later row that could also be the header. */
function skipPreamble(rows: Row[]): { start: number; rival?: Row } {
  const widest = Math.max(...rows.map((row) => filled(row).length));
  // Data frames leave their index without a name.
  const isWide = (row: Row) => filled(row).length * 2 + Number(!row.cells[0] && extent(row) === widest) > widest;
  // Where only a few rows have remarks beside them, the widest row says nothing about the header.
  const isUsual = (row: Row, at: number) =>
    !rows[at + 1]?.afterBlank &&
    rows.every(isWords) &&
    rows.filter((other) => extent(other) === extent(row)).length * 2 > rows.length;
  // `# Exported on Monday, 1 March` is a remark, and `#,name` or `# of units,price` above rows of that length is not.
  const isRemark = ({ cells: [first = '', ...rest] }: Row) =>
    /^#.*:/.test(first) || (/^#./.test(first) && rest.length + 1 !== rows.at(-1)?.cells.length);
  const found = rows.findIndex((row, at) => (isWide(row) || isUsual(row, at)) && !isRemark(row));
  const first = Math.max(0, found);
  const later = rows.findIndex((_, at) => at > first && at <= MAX_PREAMBLE && followsDetails(rows, first, at));
  const rival = rows[later];
  const isHeader = rival && (rival.afterBlank || rows.slice(first, later).every((row) => isDetail(row, rival)));
  return isHeader ? { start: later } : { start: first, rival };
}

/** Skips the rows below the names: a survey tool's questions and perhaps its JSON, or an instrument's units. */
function skipDescriptions(rows: Row[], header: Row, from: number): { end: number; doubtful?: Row } {
  const isJson = (row: Row) => filled(row).length > 1 && filled(row).every((cell) => cell.startsWith('{'));
  const json = rows.filter(isJson).length === 1 ? rows.findIndex(isJson) : -1;
  let end = json >= from && json < from + 3 ? json + 1 : from;
  let doubtful: Row | undefined;
  const data = rows.slice(end).filter((row) => filled(row).some(kindOf));
  const letters = (cell = '') => cell.replace(/\P{L}/gu, '').toLowerCase();
  for (const row of rows.slice(end, from + 3)) {
    const { cells } = row;
    const overValues = valueColumns(row, data);
    const words = new Set(overValues.map((column) => cells[column])).size;
    const repeatsName = overValues.some((at) => letters(cells[at]) && letters(cells[at]) === letters(header.cells[at]));
    const hasOnlyUnits =
      words > (cells[0] ? 2 : 0) && cells.every((cell, at) => isMissing(cell) || overValues.includes(at));
    // As in `,Response,Response`, where the rows of data start with an id.
    const namesAnswers =
      !cells[0] && data.length > 0 && data.every((other) => other.cells[0]) && repeatsOwnWord(row, data);
    const isCertain = repeatsName || hasOnlyUnits || namesAnswers;
    if (!repeatsName && (filled(row).some(kindOf) || (!isCertain && words < 2))) break;
    doubtful ??= isCertain ? undefined : row;
    end += 1;
  }
  return { end, doubtful };
}

/** True when a row has a word twice, and none of its words is found again in its column. */
function repeatsOwnWord(row: Row, below: Row[]): boolean {
  const isFoundAgain = (cell: string, column: number) => cell && below.some(({ cells }) => cells[column] === cell);
  return new Set(filled(row)).size < filled(row).length && !row.cells.some(isFoundAgain);
}

/** True when the rows from `first` on may be details of the export, such as `Made by,Ann`, and `index` the header. */
function followsDetails(rows: Row[], first: number, index: number): boolean {
  const [row, below] = [rows[index], rows.slice(index + 1)];
  const isNarrow = (other: Row) => row && filled(other).length <= 2 && extent(other) < extent(row);
  if (!row || !isWords(row) || !rows.slice(first, index).every(isNarrow)) return false;
  return (
    valueColumns(row, below).length > 0 || (below.length > 0 && below.every((other) => extent(other) >= extent(row)))
  );
}

/**
 * Whether a narrow row is a detail of the export. If not, it may be a header that gives a column of remarks no name.
 */
function isDetail(row: Row, header: Row): boolean {
  return row.cells.length < header.cells.length || !isWords(row) || filled(row).some((cell) => /:( |$)/.test(cell));
}

/** Whether the first row names groups of columns, and the second fills its gaps with names of values or repeats. */
function namesGroups(groups: Row, names: Row, below: Row[]): boolean {
  const values = valueColumns(names, below);
  const fillsGap = names.cells.some(
    (cell, column) => cell && !groups.cells[column] && (column < extent(groups) || values.includes(column - 1)),
  );
  const leavesGap = groups.cells.some(
    (group, column) => group && !names.cells[column] && below.every((row) => row.cells[column]),
  );
  return fillsGap && (values.length > 0 || leavesGap || repeatsOwnWord(names, below));
}

/** A supposed header is data if its cells are like those below it, unless its numbers rise as a cohort's periods do. */
function headerDoubt(row: Row, below: Row[]): 'is data' | 'may be data' | undefined {
  const alike = row.cells.flatMap((cell, column) => {
    const under = below.flatMap(({ cells }) => cells[column] || []);
    if (!kindOf(cell) || (isYear(cell) && !(under.length > 0 && under.every(isYear)))) return [];
    return under.length === 0 || under.some((other) => kindOf(other) === kindOf(cell)) ? column : [];
  });
  const namesValues = valueColumns(row, below).length > 0;
  if (alike.length === 0) {
    const others = below.filter(({ cells }) => cells.join() !== row.cells.join());
    const isLikeData = (cell: string, column: number) =>
      /\S@\S+\.|:\/\//.test(cell) || (cell && others.some(({ cells }) => cells[column] === cell));
    return row.cells.length > 1 && !namesValues && row.cells.some(isLikeData) ? 'may be data' : undefined;
  }
  const steps = ({ cells }: Row) =>
    alike.slice(1).map((column, at) => Number(cells[column]) - Number(cells[alike[at] ?? 0]));
  const rises = (other: Row) => alike.length > 1 && steps(other).every((step) => step > 0);
  const isEven = (other: Row) => alike.length > 2 && rises(other) && new Set(steps(other)).size === 1;
  const standsOut = (test: typeof rises) => test(row) && below.filter(test).length * 2 <= below.length;
  if (standsOut(isEven) || (standsOut(rises) && namesValues)) return undefined;
  return standsOut(rises) || namesValues ? 'may be data' : 'is data';
}

/** The columns' names. Under groups such as 2023 and 2024, a name that repeats or is missing takes its group's name. */
function withGroups({ cells }: Row, groups: Row): string[] {
  return Array.from({ length: Math.max(cells.length, extent(groups)) }, (_, column) => {
    const name = cells[column];
    const repeats = name && cells.indexOf(name) !== cells.lastIndexOf(name);
    const group = repeats ? groups.cells.slice(0, column + 1).findLast(Boolean) : name ? '' : groups.cells[column];
    return `${group ?? ''} ${name ?? ''}`.replaceAll(STORED_MARK, ' ').trim();
  });
}
