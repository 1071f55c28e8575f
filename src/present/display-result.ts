import type { Cell, QueryResult } from '../sql/result.ts';
import { type Column, columnsOf } from './column-kind.ts';
import { formatQuantities } from './format-quantities.ts';

// No Slack table is longer, and 100,000 numbers would hold the event loop for half a second.
const SHOWN_ROWS = 100;

export interface DisplayedResult extends QueryResult {
  align: ('left' | 'right')[];
}

/** The result with the quantities of its first rows written for people. Charts and CSV take the original. */
export function displayResult(result: QueryResult): DisplayedResult {
  const columns = columnsOf({ ...result, rows: result.rows.slice(0, SHOWN_ROWS) });
  const shown = columns.map(displayCells);
  return {
    ...result,
    rows: result.rows.map((row, index) => (index < SHOWN_ROWS ? shown.map((cells) => cells[index] ?? null) : row)),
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
