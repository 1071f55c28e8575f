import { Compiler } from '../../metrics/compile/compiler.ts';
import { select } from '../../metrics/compile/plan.ts';
import { type Dimension, MAX_SQL_CHARS, type Search } from './subject.ts';

// Rows are grouped by many dimensions at once, so that one scan serves them all. Each combination of values is a cell.
// Millions of cells would exhaust an engine's memory, so such dimensions are read in batches, a scan for each.

export const MAX_CELLS = 10_000;
const SAMPLE_ROWS = 5 * MAX_CELLS;

/** The most cells that these dimensions are likely to have. */
export function cellsOf(dimensions: Dimension[]): number {
  return dimensions.reduce((product, { size }) => product * Math.max(size, 1), 1);
}

/** False where the rows are few, or the dimensions depend on each other, as a customer's city and country do. */
export async function hasManyCells({ view, subject, measures, periods, signal }: Search): Promise<boolean> {
  if (cellsOf(subject.dimensions) <= MAX_CELLS) return false;
  const plan = new Compiler(view.metrics.layer);
  const keys = subject.dimensions.map((_, at) => `g${at}`);
  const rows = plan.step(subject.rowsSql(plan, measures.slice(0, 1), periods[1]));
  const sample = plan.step(`${select(keys, { from: rows })} LIMIT ${SAMPLE_ROWS}`);
  const cells = plan.step(select(keys, { from: sample, isDistinct: true }));
  const result = await view.run(plan.sql(`SELECT COUNT(*) FROM ${cells}`), { signal, maxCharacters: MAX_SQL_CHARS });
  return Number(result.rows[0]?.[0]?.text) > MAX_CELLS;
}

/** Puts each dimension into the first batch that it does not take beyond this many cells. */
export function inBatches(dimensions: Dimension[], maxCells: number): Dimension[][] {
  const batches: Dimension[][] = [];
  for (const dimension of dimensions) {
    const batch = batches.find((one) => cellsOf([...one, dimension]) <= maxCells);
    if (batch) batch.push(dimension);
    else batches.push([dimension]);
  }
  return batches;
}
