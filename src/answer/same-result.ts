import type { Cell } from '../sql/result.ts';
import type { Answered } from './outcome.ts';

/** Whether two queries gave the same answer, whatever the order of their columns. Rows' order counts if both sort. */
export function sameResult(a: Answered, b: Answered): boolean {
  const isOrdered = [a, b].every(({ sql }) => /\border\s+by\b[^()]*(\([^()]*\)[^()]*)*$/i.test(sql));
  const [first, second] = [a, b].map(({ result }) => {
    const rows = result.rows.map((row) => JSON.stringify(row.map(comparable).sort()));
    return isOrdered ? rows : rows.sort();
  });
  return String(first) === String(second);
}

/** A sum taken in another order may differ in its last digits. */
function comparable(cell: Cell): string | null {
  return cell?.type === 'number' && /[.e]/i.test(cell.text)
    ? String(Number(Number(cell.text).toPrecision(12)))
    : (cell?.text ?? null);
}

/** Many wrong queries find nothing, so two that do are poor evidence for each other. */
export function isBlank({ result }: Answered): boolean {
  return result.rows.every((row) =>
    row.every((cell) => cell === null || (result.rows.length === 1 && cell.text === '0')),
  );
}
