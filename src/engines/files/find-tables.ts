import { isValue, isYear, valueColumns } from './find-header.ts';
import { extent, filled, type Grid, type Row, type RowReader } from './grid.ts';
import { spellNumber } from './number-spelling.ts';

/** The rows on each side of a blank row that are compared. */
export const SAMPLE_ROWS = 20;

/** How a table that starts below a blank row relates to the one above. A like one may really be more of its rows. */
export type NextTable = 'like' | 'unlike';

const isWide = (row: Row) => filled(row).length > 1;
const text = (row: Row) => filled(row).join('\t');

/**
 * Whether the rows `below` a blank row are a table of their own, with a header and perhaps titles. `above` holds the
 * first rows of the table so far, titles included.
 */
export function nextTable(above: Row[], below: Row[]): NextTable | undefined {
  const start = below.findIndex(isWide);
  const [next, ...following] = start < 0 ? [] : below.slice(start);
  const end = following.findIndex((row) => row.afterBlank);
  const block = end < 0 ? following : following.slice(0, end);
  if (!next || block.length === 0) return undefined;
  // Years may head amounts, but a single number between 1900 and 2099 is more likely an amount.
  const values = filled(next).filter(isValue);
  const years = values.filter((cell) => isYear(cell) && values.some((other) => Math.abs(+other - +cell) === 1));
  if (values.length > years.length) return undefined;

  const widest = Math.max(...above.map((row) => filled(row).length));
  const index = above.findIndex((row) => filled(row).length === widest);
  const header = above[index];
  const body = above.slice(index + 1, index + SAMPLE_ROWS).filter(isWide);
  if (!header || body.length === 0 || (extent(header) < extent(next) && areDetails(body))) return undefined;
  if (text(next) === text(header)) {
    // Each page of a report repeats the header and the titles. Under a new title, the same columns mean something else.
    const titles = new Set(above.slice(0, index).map(text));
    return below.slice(0, start).every((row) => titles.has(text(row))) ? undefined : 'like';
  }

  const hadValues = (column: number) =>
    body.filter(({ cells }) => cells[column] && isValue(cells[column])).length * 2 > body.length;
  const namesValues =
    years.length > 0 ||
    valueColumns(next, block).length > 0 ||
    next.cells.some((cell, column) => cell && hadValues(column));
  const hasOwnWidth =
    block.every((row) => extent(row) === extent(next)) && body.every((row) => extent(row) !== extent(next));
  if (namesValues) return hasOwnWidth ? 'unlike' : 'like';
  return (hasOwnWidth && next.cells.length !== header.cells.length) || looksLikeHeader(next, header, body)
    ? 'like'
    : undefined;
}

/** Such as `Exported by,Ann` and `Period,2024` above a wider table, which are left out with its titles. */
function areDetails(body: Row[]): boolean {
  return body.length < 2 || body.some((row) => filled(row).length === 2 && !spellNumber(filled(row)[1] ?? ''));
}

/** Among nothing but words, a header shares a name with the first one, or is written like it and unlike the data. */
function looksLikeHeader(row: Row, header: Row, body: Row[]): boolean {
  const style = (cell = '') => [/^\p{Lu}/u, /\p{Ll}/u, /[\d@]/].map((pattern) => pattern.test(cell)).join();
  const data = new Set(body.flatMap(filled));
  if (filled(row).some((cell) => data.has(cell))) return false;
  if (filled(row).some((cell) => header.cells.includes(cell))) return true;
  const styles = new Set(filled(header).map(style));
  const standsOut = (cell: string, column: number) =>
    cell && body.every(({ cells }) => style(cells[column]) !== style(cell));
  return filled(row).every((cell) => styles.has(style(cell))) && row.cells.some(standsOut);
}

/** Tables that stand side by side are made by hand, and short. A longer grid is not searched for them. */
const MAX_SIDE_BY_SIDE_ROWS = 2000;

/**
 * The grids on each side of an empty column, if each is a table with labels and values of its own. Their rows must
 * differ in number, or their headers share a name. Otherwise the column may be only a spacer, and there are none.
 */
export async function tablesSideBySide(grid: Grid, reader: RowReader): Promise<Grid[]> {
  const head = await reader.peek(SAMPLE_ROWS);
  const isEmpty = (rows: Row[], column: number) => rows.every(({ cells }) => !cells[column]);
  for (let gap = 2; gap < Math.max(...head.map(extent)) - 2; gap++) {
    if (!isEmpty(head, gap) || isEmpty(head, gap + 1)) continue;
    const rows = await reader.peek(MAX_SIDE_BY_SIDE_ROWS + 1);
    if (rows.length > MAX_SIDE_BY_SIDE_ROWS) return [];
    const sides = [keepColumns(rows, (column) => column < gap), keepColumns(rows, (column) => column > gap)];
    const [left, right] = sides.map(outline);
    if (!isEmpty(rows, gap) || !left || !right?.startsWithLabels) continue;
    const sharesName = right.names.some((name) => left.names.includes(name));
    const areUneven = left.lines !== right.lines && left.isSolid && right.isSolid;
    if (!sharesName && !areUneven) continue;
    const caveat = `The file has tables side by side, on each side of column ${gap + 1}. Each was read by itself.`;
    return sides.map((rows) => ({ ...grid, rows, caveat: sharesName ? caveat : undefined }));
  }
  return [];
}

/** Empties the other columns, so that every cell keeps its place. */
function keepColumns(rows: Row[], isKept: (column: number) => boolean): Row[] {
  const emptied = rows.map((row) => ({ ...row, cells: row.cells.map((cell, column) => (isKept(column) ? cell : '')) }));
  const marked = emptied.map((row, index) => {
    const above = emptied[index - 1];
    return { ...row, afterBlank: row.afterBlank || (above && extent(above) === 0) };
  });
  return marked.filter((row) => extent(row) > 0);
}

/** Undefined unless the rows are a header with values below it. */
function outline(rows: Row[]) {
  const [header, ...body] = rows.filter(isWide);
  if (!header || valueColumns(header, body).length === 0) return undefined;
  const first = header.cells.findIndex(Boolean);
  return {
    names: filled(header),
    lines: [header.line, rows.at(-1)?.line].join(),
    isSolid: !body.slice(0, -1).some((row) => row.afterBlank),
    startsWithLabels: body.filter(({ cells }) => cells[first] && !spellNumber(cells[first])).length * 2 > body.length,
  };
}
