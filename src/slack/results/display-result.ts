import type { Cell, QueryResult } from '../../sql/result.ts';
import { type Column, columnsOf } from './column-kind.ts';
import { formatQuantities } from './format-quantities.ts';

export interface DisplayedResult extends QueryResult {
  align: ('left' | 'right')[];
}

/** The same result with its quantities written for people. It is for showing only: charts and CSV take the original. */
export function displayResult(result: QueryResult): DisplayedResult {
  const columns = columnsOf(result);
  const shown = columns.map(displayCells);
  return {
    ...result,
    rows: result.rows.map((_, row) => shown.map((cells) => cells[row] ?? null)),
    align: columns.map(({ kind }) => (kind === 'quantity' ? 'right' : 'left')),
  };
}

export function displayCells({ name, cells, kind }: Column): Cell[] {
  if (kind !== 'quantity') return cells;
  const texts = formatQuantities(
    name,
    cells.map((cell) => cell?.text ?? '0'),
  );
  return cells.map((cell, row) => cell && { ...cell, text: texts[row] ?? cell.text });
}
