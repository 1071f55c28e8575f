import { extname } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { CsvError, type Options, parse } from 'csv-parse';
import { parse as parseText } from 'csv-parse/sync';
import { decodeFile } from './decode-file.ts';
import { FileFault } from './file-fault.ts';
import type { Grid, Row } from './grid.ts';

/** The comma loses a tie, because it is also found in the text and the numbers of files that use the others. */
const SEPARATORS = ['\t', ';', '|', ','];
const SEPARATOR_LINE = /^"?sep=(.)"?\s*?(?:[\r\n]|$)/i;
const SAMPLE_ROWS = 200;
const OPTIONS: Options = {
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_column_count: true,
  // For inches, as in `5" pipe`.
  relax_quotes: true,
  trim: true,
  max_record_size: 16_000_000,
};

export async function readDelimited(path: string): Promise<Grid> {
  let head = '';
  for await (head of decodeFile(path)) break;
  const declared = SEPARATOR_LINE.exec(head)?.[1];
  const separator = declared ?? findSeparator(head) ?? (extname(path).toLowerCase() === '.csv' ? ',' : '\t');
  return { separator, rows: readRows(path, separator, declared ? 2 : 1) };
}

/** The one that cuts the longest run of rows into the same number of cells. */
function findSeparator(head: string): string | undefined {
  const scores = SEPARATORS.map((delimiter) => {
    const sampling = { delimiter, to: SAMPLE_ROWS, skip_empty_lines: true, skip_records_with_error: true };
    const lengths = parseText(head, { ...OPTIONS, ...sampling }).map((cells) => cells.length);
    // Less than this is punctuation in a file of one column.
    if (lengths.filter((length) => length > 1).length < lengths.length / 3) return 0;
    let run = 0;
    const runs = lengths.map((length, index) => {
      run = length === lengths[index - 1] ? run + 1 : 1;
      return length > 1 ? run : 0;
    });
    return Math.max(0, ...runs);
  });
  const best = Math.max(...scores);
  return best > 0 ? SEPARATORS[scores.indexOf(best)] : undefined;
}

async function* readRows(path: string, delimiter: string, firstLine: number): AsyncGenerator<Row> {
  let line = 1;
  let afterBlank = false;
  const badQuote = () =>
    new FileFault(`A quotation mark on line ${line} is not closed where its cell ends. Close it, or remove it.`);
  function toRow(cells: string[]): Row | null {
    const row = { line, cells: cells.map((cell) => cell.trim()), afterBlank };
    let breaks = 0;
    for (const cell of cells) {
      if (!/[\r\n]/.test(cell)) continue;
      // The parser keeps a quotation mark that it gave up on, and by then the cell has swallowed other rows.
      if (cell.startsWith('"')) throw badQuote();
      breaks += cell.split(/\r\n?|\n/).length - 1;
    }
    line += 1 + breaks;
    afterBlank = !row.cells.some(Boolean);
    return row.line >= firstLine && !afterBlank ? row : null;
  }
  try {
    // An error in either stream comes out of the loop.
    const records = pipeline(Readable.from(decodeFile(path)), parse({ ...OPTIONS, delimiter }), () => {});
    for await (const cells of records) {
      const row = toRow(cells);
      if (row) yield row;
    }
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    // Rows that were parsed before the error may not have come through.
    if (error.code !== 'CSV_QUOTE_NOT_CLOSED') line = Math.max(line, Number(error.records) + 1);
    throw badQuote();
  }
}
