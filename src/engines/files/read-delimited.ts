import { appendFileSync, statSync } from 'node:fs';
import { extname } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { CsvError, type Options, Parser } from 'csv-parse';
import { parse as parseText } from 'csv-parse/sync';
import { readTextInPieces } from '../../core/read-text.ts';
import { singleQuoted } from '../../sql/dialect.ts';
import { csvBulk, EDGE_ROWS, FileFault, type Grid, gatherRows, type Row } from './grid.ts';

/** The comma loses a tie, because it is also found in the text and the numbers of files that use the others. */
const SEPARATORS = ['\t', ';', '|', ','];
const SEPARATOR_LINE = /^"?sep=(.)"?\s*?(?=[\r\n]|$)/i;
/** Spreadsheets save a blank row with its separators. */
const BLANK_ROW = /\n[\t ,;|"]*\r?\n/;
/** A smaller file is read row by row in under a second. */
const LARGE_BYTES = 1_000_000;
const OPTIONS: Options = {
  record_delimiter: ['\r\n', '\n', '\r'],
  relax_column_count: true,
  // A quotation mark inside a cell may mean inches, as in `5" pipe`.
  relax_quotes: true,
  trim: true,
  max_record_size: 16_000_000,
};

/** With `trustMiddle`, only the ends of a large file are parsed here, and DuckDB fails if the middle is irregular. */
export async function readDelimited(path: string, bulkPath: string | undefined, trustMiddle: boolean): Promise<Grid> {
  const [start = ''] = readTextInPieces(path);
  const fallback = extname(path).toLowerCase() === '.csv' ? ',' : '\t';
  const separator = SEPARATOR_LINE.exec(start)?.[1] ?? findSeparator(start) ?? fallback;
  const isLarge = statSync(path).size > LARGE_BYTES;
  const ends = trustMiddle && isLarge && bulkPath && (await readEnds(path, separator, `${bulkPath}-unparsed`));
  const read = ends || (await gatherRows(parseRows(readTextInPieces(path), separator), bulkPath, true));
  return { ...read, rows: read.rows.slice(Number(SEPARATOR_LINE.test(start))), separator, place: 'line' };
}

/** Finds the separator that cuts the longest run of rows into the same number of cells. */
function findSeparator(start: string): string | undefined {
  const scores = SEPARATORS.map((delimiter) => {
    const sampling = { delimiter, to: 100, skip_empty_lines: true, skip_records_with_error: true };
    const lengths = parseText(start, { ...OPTIONS, ...sampling }).map((cells) => cells.length);
    // A character that cuts under a third of the rows is punctuation in a file of one column.
    if (lengths.filter((length) => length > 1).length < lengths.length / 3) return 0;
    let [run, longest] = [0, 0];
    for (const [at, length] of lengths.entries()) {
      run = length === lengths[at - 1] ? run + 1 : 1;
      if (length > 1) longest = Math.max(longest, run);
    }
    return longest;
  });
  return SEPARATORS[scores.indexOf(Math.max(1, ...scores))];
}

/** Copies the middle of a file to `bulkPath` unparsed. Undefined if a blank row there may start another table. */
async function readEnds(path: string, separator: string, bulkPath: string) {
  let head: string[] | undefined;
  // The last two pieces are held back, since they hold the tail.
  let [previous, latest, lastLine, lineCount] = ['', '', '\n', 0];
  function copy(text: string): boolean {
    for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) lineCount += 1;
    appendFileSync(bulkPath, text);
    const seam = lastLine + text.slice(0, text.indexOf('\n') + 1);
    lastLine = text.includes('\n') ? text.slice(text.lastIndexOf('\n')) : lastLine + text;
    return !BLANK_ROW.test(seam) && !BLANK_ROW.test(text);
  }
  for (const piece of readTextInPieces(path)) {
    if (!copy(previous)) return undefined;
    [previous, latest] = [latest, piece];
    if (head) continue;
    head = wholeRows(linesOf(piece).slice(0, -1));
    if (head.length < EDGE_ROWS / 10) return undefined;
    latest = piece.slice(head.join('').length);
  }
  const rest = linesOf(previous + latest);
  const tail = wholeRows(rest.slice(1).reverse()).reverse();
  if (!head || tail.length < EDGE_ROWS / 10 || !copy(rest.slice(0, -tail.length).join(''))) return undefined;
  const { rows: first } = await gatherRows(parseRows([head.join('')], separator));
  const { rows: last } = await gatherRows(parseRows([tail.join('')], separator, head.length + lineCount + 1));
  const before = first.at(-1);
  // Titles or a blank row at the end of the head may belong to a table in the middle.
  if (!before || BLANK_ROW.test(head.slice(-EDGE_ROWS / 10).join(''))) return undefined;
  const bulk = csvBulk(bulkPath, before.cells.length, before.line, `delim = ${singleQuoted(separator)}`);
  return { rows: [...first, ...last], bulk };
}

const linesOf = (text: string): string[] => text.match(/[^\n]*\n|[^\n]+/g) ?? [];

/** The first lines, up to a line break that is not between quotation marks. */
function wholeRows(lines: string[]): string[] {
  let quotes = 0;
  const counts = lines.slice(0, EDGE_ROWS).map((line) => (quotes += line.split('"').length - 1));
  return lines.slice(0, counts.findLastIndex((count) => count % 2 === 0) + 1);
}

async function* parseRows(text: Iterable<string>, delimiter: string, line = 1): AsyncGenerator<Row> {
  let isBlank = false;
  const badQuote = () =>
    new FileFault(`A quotation mark on line ${line} is not closed where its cell ends. Close it, or remove it.`);
  function toRow(written: string[]): Row | null {
    const row = { line, cells: written.map((cell) => cell.trim()), afterBlank: isBlank };
    const broken = written.filter((cell) => /[\r\n]/.test(cell));
    // The parser keeps a quotation mark that it gave up on, and by then the cell has swallowed other rows.
    if (broken.some((cell) => cell.startsWith('"'))) throw badQuote();
    line += broken.join().split(/\r\n?|\n/).length;
    isBlank = !row.cells.some(Boolean);
    return isBlank ? null : row;
  }
  const parser = new Parser({ ...OPTIONS, delimiter, on_record: toRow as Options['on_record'] });
  try {
    // An error in either stream comes out of the iteration.
    yield* pipeline(Readable.from(text), parser, () => {});
  } catch (error) {
    throw error instanceof CsvError ? badQuote() : error;
  }
}
