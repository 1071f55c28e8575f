import { stringify } from 'csv-stringify/sync';
import type { QueryResult } from '../sql/result.ts';

// https://owasp.org/www-community/attacks/CSV_Injection. The library's own escape would turn -5 into text, since our
// numbers are strings, and it misses a formula after spaces, which an import can trim.
const FORMULA = /^(?:[\t\r\n]|[\s\p{Cc}]*[=+\-@＝＋－＠])/u;
const NEGATIVE_NUMBER = /^-\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i;

/** Every row and column, as the database wrote them. NULL is an empty field, and empty text is `""`. */
export function resultCsv({ columns, rows, truncated }: QueryResult): { filename: string; bytes: Buffer } {
  const records = [columns.map(inert), ...rows.map((row) => row.map((cell) => cell && inert(cell.text)))];
  // Without the byte-order mark, Excel reads the file in the system's code page.
  const csv = stringify(records, {
    bom: true,
    record_delimiter: 'windows',
    quoted_match: /^$|[;\t\r\n]|^\s|\s$/,
  });
  return { filename: truncated ? `result-first-${rows.length}-rows-only.csv` : 'result.csv', bytes: Buffer.from(csv) };
}

function inert(text: string): string {
  return FORMULA.test(text) && !NEGATIVE_NUMBER.test(text) ? `'${text}` : text;
}
