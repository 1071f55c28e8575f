import { clip } from '../../core/text.ts';
import { displayResult } from '../../present/format.ts';
import type { Cell, QueryResult } from '../../sql/result.ts';

// Slack's table block takes 100 rows with the header, 20 columns and 10,000 characters.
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

/** As much of a result as fits in `maxChars`, and always at least one value of it. */
export function fitResult(result: QueryResult, maxChars: number) {
  const displayed = displayResult(result);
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
  if ([...result.columns.slice(0, header.length), ...texts].some((text) => text.length > cellChars)) {
    cuts.push('Long text is cut short where it ends in "…".');
  }
  const shown = new Set(rows.flat());
  return {
    header,
    rows,
    align: displayed.align.slice(0, header.length),
    isCut: cuts.length > 0 || shown.has(LONG_NUMBER),
    /** A sentence for everything that was left out. */
    cuts,
    /** A sentence for each mark that stands in for a value. */
    legend: [...MARKS].filter(([mark]) => shown.has(mark)).map(([mark, meaning]) => `${mark} ${meaning}`),
  };
}

function largestGrid(result: QueryResult, maxChars: number) {
  let columns = Math.min(result.columns.length, MAX_COLUMNS);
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

function grid(result: QueryResult, columns: number, cellChars: number) {
  return {
    cellChars,
    header: result.columns.slice(0, columns).map((name) => (name.trim() ? clip(name, cellChars) : '(unnamed)')),
    rows: result.rows.slice(0, MAX_ROWS).map((row) => row.slice(0, columns).map((cell) => cellText(cell, cellChars))),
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
