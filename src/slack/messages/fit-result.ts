import { readWallTime } from '../../core/calendar.ts';
import { clip } from '../../core/text.ts';
import { type Column, columnsOf, displayCells } from '../../present/format.ts';
import { powerOf } from '../../present/numbers.ts';
import type { Cell, QueryResult } from '../../sql/result.ts';

// Slack's table block takes 100 rows with the header, 20 columns and 10,000 characters. Its data table takes no less.
const MAX_ROWS = 99;
const MAX_COLUMNS = 20;
const MAX_TABLE_CHARS = 10_000;
// Long texts are shortened before rows are dropped, but no further than the last of these.
const NARROWEST_CELL_CHARS = 80;
const CELL_CHARS = [2000, 500, 200, NARROWEST_CELL_CHARS];
// Slack rejects an empty cell, and a reader must be able to tell these from each other and from zero.
const NULL = '(null)';
const EMPTY = '(empty)';
const BLANK = '(blank)';
const LONG_NUMBER = '(long number)';
const MARKS = new Map([
  [NULL, 'means no value, which is not the same as zero.'],
  [EMPTY, 'means text with nothing in it.'],
  [BLANK, 'means text of spaces only.'],
  [LONG_NUMBER, 'stands for a number with too many digits to show whole.'],
]);

export interface FittedTable {
  header: string[];
  rows: string[][];
  align: ('left' | 'right')[];
  /** For each column of numbers or times, the number by which each of its cells sorts. */
  sortKeys: (number[] | undefined)[];
}

/** As much of a result as fits in `maxChars`, and always at least one value of it. */
export function fitResult(result: QueryResult, maxChars: number) {
  const columns = columnsOf({ ...result, rows: result.rows.slice(0, MAX_ROWS) }).slice(0, MAX_COLUMNS);
  const cells = columns.map(displayCells);
  const displayed = {
    columns: columns.map(({ label }) => label),
    rows: result.rows.slice(0, MAX_ROWS).map((_, row) => cells.map((column) => column[row] ?? null)),
  };
  const { header, rows, cellChars } = largestGrid(displayed, Math.min(maxChars, MAX_TABLE_CHARS));
  const source = result.rows.slice(0, rows.length).map((row) => row.slice(0, header.length));
  const texts = source.flat().flatMap((cell) => (cell && cell.type !== 'number' ? [cell.text] : []));
  const cuts: string[] = [];
  if (result.truncated || rows.length < result.rows.length) {
    cuts.push(`Showing the first ${rows.length} of ${result.truncated ? 'more than ' : ''}${result.rows.length} rows.`);
  }
  if (header.length < result.columns.length) {
    cuts.push(`Showing the first ${header.length} of ${result.columns.length} columns.`);
  }
  if ([...displayed.columns.slice(0, header.length), ...texts].some((text) => text.length > cellChars)) {
    cuts.push('Long text is cut short where it ends in "…".');
  }
  const shown = new Set(rows.flat());
  const kept = columns.slice(0, header.length);
  const legend = [...MARKS].filter(([mark]) => shown.has(mark)).map(([mark, meaning]) => `${mark} ${meaning}`);
  const hasClock = source.some((row, at) =>
    row.some((cell, column) => cell?.type === 'date' && /\d{4} \d\d:/.test(rows[at]?.[column] ?? '')),
  );
  if (hasClock && result.description) legend.push(`Times are in ${result.description.timeZone}.`);
  return {
    header,
    rows,
    align: kept.map(({ kind }) => (kind === 'quantity' ? ('right' as const) : ('left' as const))),
    sortKeys: kept.map(sortKeysOf),
    isCut: cuts.length > 0 || shown.has(LONG_NUMBER),
    /** A sentence for everything that was left out. */
    cuts,
    /** A sentence for each mark that stands in for a value, and for the zone of any times. */
    legend,
  };
}

/** Slack sorts a column as text unless every cell has a number, so a blank gets one that is below all the others. */
function sortKeysOf({ cells, unit, periods }: Column): number[] | undefined {
  const keys = cells.map((cell) => {
    if (cell?.type === 'number') return Number((Number(cell.text) * 10 ** powerOf(unit)).toPrecision(15));
    return cell && (periods || /^\d{4}-\d\d-\d\d/.test(cell.text) ? readWallTime(cell.text)?.time : undefined);
  });
  const present = keys.filter((key) => key !== null);
  if (present.length === 0 || !present.every((key) => Number.isFinite(key))) return undefined;
  const lowest = Math.min(...present.map(Number));
  return keys.map((key) => key ?? lowest - Math.abs(lowest) - 1);
}

type Grid = Pick<QueryResult, 'columns' | 'rows'>;

function largestGrid(result: Grid, maxChars: number) {
  let columns = result.columns.length;
  for (const cellChars of CELL_CHARS) {
    const candidate = grid(result, columns, cellChars);
    if (rowsWithin(candidate, maxChars) === candidate.rows.length) return candidate;
  }
  for (; ; columns--) {
    const candidate = grid(result, columns, NARROWEST_CELL_CHARS);
    const rows = rowsWithin(candidate, maxChars);
    if (rows > 0 || columns <= 1) return { ...candidate, rows: candidate.rows.slice(0, Math.max(rows, 1)) };
  }
}

function grid(result: Grid, columns: number, cellChars: number) {
  return {
    cellChars,
    header: result.columns.slice(0, columns).map((name) => (name.trim() ? clip(name, cellChars) : '(unnamed)')),
    rows: result.rows.map((row) => row.slice(0, columns).map((cell) => cellText(cell, cellChars))),
  };
}

function rowsWithin({ header, rows }: { header: string[]; rows: string[][] }, maxChars: number): number {
  let chars = header.join('').length;
  const firstOver = rows.findIndex((row) => {
    chars += row.join('').length;
    return chars > maxChars;
  });
  return firstOver === -1 ? rows.length : firstOver;
}

function cellText(cell: Cell, cellChars: number): string {
  if (cell === null) return NULL;
  if (cell.text === '') return EMPTY;
  if (cell.text.trim() === '') return BLANK;
  if (MARKS.has(cell.text)) return `"${cell.text}"`;
  if (cell.type === 'number' && cell.text.length > cellChars) return LONG_NUMBER;
  return clip(cell.text, cellChars);
}
