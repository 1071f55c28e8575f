import type { CellObject } from '@e965/xlsx';
import { readExistingTime } from '../core/calendar.ts';
import { DAY_MS } from '../core/time.ts';
import type { Cell, QueryResult } from '../sql/result.ts';

// Excel's limits. It counts days from 30 December 1899, and gets those before March 1900 wrong.
const MAX_CELL_CHARS = 32_767;
const MAX_DIGITS = 15;
const DAY_ZERO = Date.UTC(1899, 11, 30);
const FIRST_RIGHT_DAY = Date.UTC(1900, 2, 1);
const MAX_COLUMN_WIDTH = 50;
const PLAIN_TIME = /^\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?$/;

export function fitsWorkbook(results: QueryResult[]): boolean {
  return results.every(({ rows }) =>
    rows.every((row) => row.every((cell) => (cell?.text.length ?? 0) <= MAX_CELL_CHARS)),
  );
}

/**
 * An Excel workbook with a sheet for each result, and every value as the database gave it. A number that Excel would
 * round is written as text, and no text is ever a formula.
 */
export async function resultWorkbook(results: QueryResult[]): Promise<{ filename: string; bytes: Buffer }> {
  // The library is large, and few answers need it.
  const { utils, write } = await import('@e965/xlsx');
  const workbook = utils.book_new();
  for (const [at, { columns, rows }] of results.entries()) {
    const header = columns.map((name): CellObject => ({ t: 's', v: name }));
    const sheet = utils.aoa_to_sheet([header, ...rows.map((row) => row.map(excelCell))], { dense: true });
    sheet['!cols'] = columns.map((name, column) => {
      const widest = rows.reduce((most, row) => Math.max(most, row[column]?.text.length ?? 0), name.length);
      return { wch: Math.min(widest + 2, MAX_COLUMN_WIDTH) };
    });
    utils.book_append_sheet(workbook, sheet, results.length > 1 ? `Result ${at + 1}` : 'Result');
  }
  const cut = results.find(({ truncated }) => truncated);
  return {
    filename: cut ? `result-first-${cut.rows.length}-rows-only.xlsx` : 'result.xlsx',
    bytes: write(workbook, { type: 'buffer', bookType: 'xlsx', bookSST: true, compression: true }),
  };
}

function excelCell(cell: Cell): CellObject | null {
  if (!cell) return null;
  const { type, text } = cell;
  const digits = text
    .replace(/e.*/i, '')
    .replace(/(\.\d*?)0+$/, '$1')
    .replace(/\D/g, '')
    .replace(/^0+/, '');
  // A float has no more digits than Excel keeps, though it may print a few more.
  const isHeld = digits.length <= MAX_DIGITS || (text.includes('.') && String(Number(text)) === text);
  if (type === 'number' && isHeld && Number.isFinite(Number(text)) && !/^0\d/.test(text))
    return { t: 'n', v: Number(text) };
  if (type === 'boolean') return { t: 'b', v: text === 'true' };
  const time = type === 'date' && PLAIN_TIME.test(text) ? readExistingTime(text) : undefined;
  if (!time || time.time < FIRST_RIGHT_DAY) return { t: 's', v: text };
  return { t: 'n', v: (time.time - DAY_ZERO) / DAY_MS, z: time.unit === 'day' ? 'yyyy-mm-dd' : 'yyyy-mm-dd hh:mm:ss' };
}
