import { singleQuoted } from '../../sql/dialect.ts';
import { isValue, kindOf, trimmed } from './columns.ts';
import { extent, FileFault, filled, type Grid, NeedsEveryRow, type Row } from './grid.ts';
import { findHeader, isYear, valueColumns } from './header.ts';
import { SUMMARY_LABEL } from './total-evidence.ts';

/** The rows on each side of a blank row that are compared. */
const SAMPLE_ROWS = 20;
const HEAD_ROWS = 100;
const NOTE =
  /^(#\s|\*|©|\(?\d+ (rows?|records?)\b|page \d|(sources?|notes?)( ?:| \d| $)|(generated|exported|printed|created)( ?:| (on|by|at|in|from|with)\b| \d| $)|(confidential|copyright|end of)\b.)/i;

const isWide = (row: Row) => filled(row).length > 1;
const text = (row: Row) => filled(row).join('\t');

/** Cuts a grid into one for each of the tables that lie beside or below one another. */
export function splitTables(grid: Grid): Grid[] {
  const { rows, bulk, place, names } = grid;
  if (names) return [grid];
  const sides = sideBySide(grid);
  if (sides.length > 0 && bulk) throw new NeedsEveryRow();
  if (sides.length > 0) return sides.flatMap(splitTables);
  const holdsBulk = (some: Row[]) => some.some(({ line }) => line === bulk?.afterLine);
  const part = (some: Row[]) => ({ ...grid, rows: some, bulk: holdsBulk(some) ? bulk : undefined });
  const head = rows.slice(0, HEAD_ROWS);
  for (const [at, row] of rows.entries()) {
    const next = row.afterBlank && nextTable(head.slice(0, at), rows.slice(at, at + SAMPLE_ROWS));
    if (!next) continue;
    const notes = [`Another table starts on ${place} ${row.line} of the file, and its rows are not in this one.`];
    const caveats = [...(grid.caveats ?? []), ...(next === 'like' ? notes : [])];
    return [{ ...part(rows.slice(0, at)), notes, caveats }, ...splitTables(part(rows.slice(at)))];
  }
  return [grid];
}

/** Whether the rows `below` a blank row are a table of their own. One that is like the table above may be more of it. */
function nextTable(above: Row[], below: Row[]): 'like' | 'unlike' | undefined {
  const start = below.findIndex(isWide);
  const [next, ...following] = start < 0 ? [] : below.slice(start);
  const blockEnd = following.findIndex((row) => row.afterBlank);
  const block = blockEnd < 0 ? following : following.slice(0, blockEnd);
  if (!next || block.length === 0 || [next, ...block].every(mayBeNote)) return undefined;
  // Years may head amounts, but a single number between 1900 and 2099 is more likely an amount.
  const values = filled(next).filter(isValue);
  if (!values.every((cell) => isYear(cell) && values.some((other) => Math.abs(+other - +cell) === 1))) return undefined;

  const widest = Math.max(...above.map((row) => filled(row).length));
  const index = above.findIndex((row) => filled(row).length === widest);
  const [header, ...body] = above.slice(index, index + SAMPLE_ROWS).filter(isWide);
  if (!header || body.length === 0) return undefined;
  // Details such as `Exported by,Ann` above a wider table are left out with its titles.
  const areDetails =
    body.length < 2 || body.some((row) => filled(row).length === 2 && kindOf(filled(row)[1]) !== 'number');
  if (extent(header) < extent(next) && areDetails) return undefined;
  // Each page of a report repeats the header and the titles. Under a new title, the same columns mean something else.
  if (text(next) === text(header))
    return below.slice(0, start).every((row) => above.map(text).includes(text(row))) ? undefined : 'like';

  const hasOwnWidth =
    block.every((row) => extent(row) === extent(next)) && body.every((row) => extent(row) !== extent(next));
  if (values.length > 0 || valueColumns(next, [...block, ...body]).length + valueColumns(next, block).length > 0)
    return hasOwnWidth ? 'unlike' : 'like';
  // Among nothing but words, a header is written like the first one, and unlike the data.
  const style = (cell = '') => [/^\p{Lu}/u, /\p{Ll}/u, /[\d@]/].map((pattern) => pattern.test(cell)).join();
  const standsOut = (cell: string, column: number) =>
    cell && (header.cells.includes(cell) || body.every(({ cells }) => style(cells[column]) !== style(cell)));
  const isLikeHeader =
    filled(next).every((cell) => filled(header).map(style).includes(style(cell))) && next.cells.some(standsOut);
  return isLikeHeader || (hasOwnWidth && next.cells.length !== header.cells.length) ? 'like' : undefined;
}

/**
 * Cuts a grid at an empty column, if each side has labels and values of its own. The sides must differ in their number
 * of rows, or share a column's name. Otherwise the column may be only a spacer, and the result is empty.
 */
function sideBySide(grid: Grid): Grid[] {
  for (let gap = 2; gap < Math.max(...grid.rows.slice(0, SAMPLE_ROWS).map(extent)) - 2; gap++) {
    if (grid.rows.some(({ cells }) => cells[gap])) continue;
    const sides = [-1, 1].map((side) => {
      const rows = grid.rows.map((row) => ({
        ...row,
        cells: row.cells.map((cell, column) => (Math.sign(column - gap) === side ? cell : '')),
      }));
      const followsGap = ({ line }: Row, above?: Row) =>
        above && above.line !== grid.bulk?.afterLine && line > above.line + 1;
      return rows.filter(extent).map((row, at, all) => ({ ...row, afterBlank: followsGap(row, all[at - 1]) }));
    });
    const [left, right] = sides.map((rows) => {
      const [header, ...body] = rows.filter(isWide);
      const values = header ? valueColumns(header, body) : [];
      const isSolid = !body.slice(0, -1).some((row) => row.afterBlank);
      const lines = [header?.line, rows.at(-1)?.line].join();
      return header && values.length > 0 ? { header, values, isSolid, lines } : undefined;
    });
    if (!left || !right?.header.cells[gap + 1] || right.values.includes(gap + 1)) continue;
    const caveat = `The file has tables side by side, on each side of column ${gap + 1}. Each was read by itself.`;
    if (filled(right.header).some((name) => left.header.cells.includes(name)))
      return sides.map((rows) => ({ ...grid, rows, caveats: [caveat] }));
    if (left.lines !== right.lines && left.isSolid && right.isSolid) return sides.map((rows) => ({ ...grid, rows }));
  }
  return [];
}

/** Whether a row is a lone text, or a label with its value, such as `Exported by:,Ann`. */
function mayBeNote(row: Row): boolean {
  const [first = '', ...others] = filled(row);
  return (
    !isValue(first) && (others.length === 0 || (others.length === 1 && (NOTE.test(`${first} `) || first.endsWith(':'))))
  );
}

/** Finds the notes below a table. Unlike data with empty cells, they read as notes, or are phrases set apart. */
function findFooter(rows: Row[], isSetApart: (row: Row) => boolean): { footer?: Row; isCertain?: boolean } {
  const start = Math.max(rows.length - SAMPLE_ROWS, rows.findLastIndex((row) => !mayBeNote(row)) + 1);
  for (const footer of rows.slice(start)) {
    const at = rows.lastIndexOf(footer);
    const isApart = isSetApart(footer) || SUMMARY_LABEL.test(rows[at - 1]?.cells[0] ?? '');
    const texts = isApart ? rows.slice(at).map(text) : isWide(footer) ? [] : [text(footer)];
    // Three words may also be a name.
    if (texts.some((one) => NOTE.test(one) || (isApart && /:|( \S+){3}/.test(one)))) return { footer, isCertain: true };
    if (texts.some((one) => (isApart ? / .* / : /: /).test(one))) return { footer, isCertain: false };
  }
  return {};
}

/** Leaves only a table's data, and its columns' names: not its titles, rules, repeated headers or the notes below it. */
export function trimTable(grid: Grid): Grid {
  const { rows: all, place, separator, bulk } = grid;
  if (grid.names) return grid;
  const { start, end, names, caveats } = findHeader(all.slice(0, HEAD_ROWS), place);
  const header = all[start];
  if (!header) throw new FileFault('It holds no table. Export it again, with a header and its rows.');
  const notes = start > 0 ? [`The table starts on ${place} ${header.line}, and what is above it was left out.`] : [];
  const width = Math.max(header.cells.length, names.length);
  const isShort = ({ cells }: Row) =>
    separator !== undefined && cells.length < Math.max(extent(header), names.findLastIndex(Boolean) + 1);

  let rows = all.slice(end);
  if (isWide(header)) {
    const repeated = new Set(all.slice(0, end).map(text));
    const isRule = (row: Row) =>
      /^[-=_+:\t]*[-=_`]{2}[-=_+:`\t]*$/.test(text(row)) && (isWide(row) || !isValue(text(row)));
    const isRepeat = (row: Row) => (isWide(row) || row.afterBlank || isShort(row)) && repeated.has(text(row));
    rows = rows.filter((row) => !isRepeat(row) && !isRule(row) && !(isShort(row) && row.cells[0]?.startsWith('# ')));
    const { footer, isCertain } = findFooter(rows, (row) => row.afterBlank || isShort(row));
    if (footer) {
      (isCertain ? notes : caveats).push(`Notes from ${place} ${footer.line} on were left out.`);
      rows = rows.slice(0, rows.indexOf(footer));
    }
  }

  // A separator at the end of every row makes an empty cell, which is no fault.
  const usualLength = Math.max(width, rows[0]?.cells.length ?? 0);
  const isLong = (row: Row) => extent(row) > width || (row.cells.length > usualLength && extent(row) > extent(header));
  const long = separator && rows.find(isLong);
  if (long) {
    throw new FileFault(
      `Line ${long.line} has ${long.cells.length} cells, and the header on line ${header.line} has ${width}, so it is not ` +
        'clear which belongs where. Name every column, and put quotes around cells that hold the separator.',
    );
  }
  const short = rows.find(isShort);
  if (short)
    caveats.push(`Line ${short.line} of the file has fewer cells than the header. They were put in the first columns.`);
  // Files that were joined repeat their header. A byte-order mark may come before its first cell.
  const differs = header.cells.flatMap((cell, column) =>
    cell && column > 0 && column < (bulk?.width ?? 0)
      ? `${trimmed(`c${column}`)} IS DISTINCT FROM ${singleQuoted(cell)}`
      : [],
  );
  const isData = (end > start && differs.join(' OR ')) || 'true';
  return {
    ...grid,
    rows,
    names,
    bulk: bulk && { ...bulk, source: `(FROM ${bulk.source} WHERE ${isData})` },
    notes: [...notes, ...(grid.notes ?? [])],
    caveats: [...(grid.caveats ?? []), ...caveats],
  };
}
