import type { BoundQuery } from '../../sql/bind/bind-query.ts';
import { describeResult } from '../../sql/query/outputs.ts';
import type { Cell, QueryResult } from '../../sql/result.ts';
import { InputKey } from '../evaluate/answer-sql.ts';
import type { Tuple } from '../ingredient.ts';
import type { Run } from '../run.ts';
import type { Sample } from './draw-sample.ts';
import type { SamplePlan } from './plan-sample.ts';

/** The sample is cut into this many parts. */
const PARTS = 20;
/** Student's t for 95% confidence, with one degree of freedom fewer than there are parts. */
const T = 2.093;
/** Figures that differ by less than this share of their size differ only by the engine's rounding. */
const NOISE = 1e-7;

/**
 * Runs the query on a sample, and adds a column with the margin of error of each figure. The margins come from the
 * delete-a-group jackknife, which suits any count, sum, average or ratio of them: the query is run again without each
 * part of the sample, and the more a figure then varies, the less it can be trusted.
 */
export async function estimateResult(
  run: Run,
  query: BoundQuery,
  plan: SamplePlan,
  sample: Sample,
): Promise<QueryResult> {
  const key = new InputKey([plan.key], run.schema.dialect);
  const runOn = (keys: Tuple[]) => run.evaluate(plan.sqlFor(key.isAmong(keys), sample.allKeys / keys.length));
  const result = describeResult(await runOn(sample.keys), query);

  const subject = (row: Cell[]) => JSON.stringify(row.filter((_, at) => !plan.figures[at]));
  const reruns: Map<string, Cell[][]>[] = [];
  for (let part = 0; part < PARTS; part += 1) {
    const others = sample.keys.filter((_, at) => at % PARTS !== part);
    reruns.push(Map.groupBy((await runOn(others)).rows, subject));
  }

  const shareUnread = 1 - sample.keys.length / sample.allKeys;
  const rows = result.rows.map((row) => {
    const again = reruns.map((rerun) => rerun.get(subject(row))).map((same) => (same?.length === 1 ? same[0] : []));
    const margins: Cell[] = [];
    const cells = row.map((cell, at) => {
      const figure = plan.figures[at];
      if (!figure) return cell;
      const values = again.map((rerun) => numberIn(rerun?.[at]));
      const margin = marginOf(values, shareUnread);
      const decimals = figure.isCount ? 0 : decimalsFor(margin);
      margins.push(margin === undefined ? null : rounded(margin, decimalsFor(margin)));
      // A figure that is gone once one part is left out rests on a row or two.
      return values.some(Number.isNaN) ? null : rounded(numberIn(cell), decimals);
    });
    return [...cells, ...margins];
  });
  const figures = plan.figures.flatMap((figure) => figure ?? []);
  const marginNames = figures.map(({ name }) =>
    figures.length === 1 ? 'margin of error' : `margin of error of ${name}`,
  );
  return {
    ...result,
    columns: [...result.columns.map((name, at) => plan.figures[at]?.name ?? name), ...marginNames],
    rows,
    kinds: result.columns.map((_, at) => (plan.figures[at] ? 'quantity' : (result.kinds?.[at] ?? null))),
    marginColumns: figures.length,
  };
}

function numberIn(cell: Cell | undefined): number {
  return cell?.type === 'number' ? Number(cell.text) : Number.NaN;
}

/** It is undefined where the sample cannot tell, as for a count of something that it happens to lack, which never varies. */
function marginOf(values: number[], shareUnread: number): number | undefined {
  const mean = values.reduce((sum, value) => sum + value, 0) / PARTS;
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  const spread = Math.sqrt((squares * (PARTS - 1)) / PARTS);
  return spread > Math.abs(mean) * NOISE ? T * spread * Math.sqrt(shareUnread) : undefined;
}

/** As many as the first two digits of the margin need. */
function decimalsFor(margin: number | undefined): number {
  return margin === undefined ? 2 : Math.min(Math.max(1 - Math.floor(Math.log10(margin)), 0), 20);
}

function rounded(value: number, decimals: number): Cell {
  if (!Number.isFinite(value)) return null;
  return {
    type: 'number',
    text: value.toLocaleString('en-US', { useGrouping: false, maximumFractionDigits: decimals }),
  };
}
