import { type Cell, type QueryResult, sameRows } from '../sql/result.ts';
import type { Answered } from '../store/outcome.ts';

/** Whether two queries gave the same answer, in any order of columns. The order of rows counts if both sort. */
export function sameResult(a: Answered, b: Answered): boolean {
  const isOrdered = [a, b].every(({ result }) => result.isSorted);
  const [first, second] = [rounded(a.result), rounded(b.result)];
  // Two results with the same figures under swapped column names are different answers.
  const shared = first.columns.filter((name) => second.columns.includes(name));
  const agreeOn = (name: string) => sameRows(only(first, [name]), only(second, [name]), { isOrdered });
  return sameRows(first, second, { isOrdered }) && shared.every(agreeOn);
}

/** Whether `wide` is `narrow`'s result with further columns. */
export function addsColumns(wide: Answered, narrow: Answered): boolean {
  const { columns } = narrow.result;
  if (columns.length >= wide.result.columns.length || isBlank(narrow)) return false;
  const hasAll = columns.every((name) => placeOf(wide.result, name) >= 0);
  return hasAll && sameResult(narrow, { ...wide, result: only(wide.result, columns) });
}

function only(result: QueryResult, columns: string[]): QueryResult {
  const places = columns.map((name) => placeOf(result, name));
  return { ...result, columns, rows: result.rows.map((row) => places.map((place) => row[place] ?? null)) };
}

function placeOf({ columns }: QueryResult, name: string): number {
  return columns.findIndex((other) => other.toLowerCase() === name.toLowerCase());
}

/** Rounds fractions to 12 digits, because a sum that is taken in another order may differ in its last digits. */
function rounded(result: QueryResult): QueryResult {
  const round = (cell: Cell) =>
    cell?.type === 'number' && /[.e]/i.test(cell.text)
      ? { ...cell, text: String(Number(Number(cell.text).toPrecision(12))) }
      : cell;
  return { ...result, rows: result.rows.map((row) => row.map(round)) };
}

/** Whether a query found nothing. Many wrong queries do, so two blank results are poor evidence for each other. */
export function isBlank({ result }: Answered): boolean {
  return result.rows.flat().every((cell) => cell === null || (result.rows.length === 1 && cell.text === '0'));
}
