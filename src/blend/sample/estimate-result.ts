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
/** Figures that differ by less than this share of their size differ only by rounding. */
const NOISE = 1e-7;

/**
 * Runs the query on a sample, and adds a column with the margin of error of each figure. The margins come from the
 * delete-a-group jackknife, which suits any count, sum, average or ratio of them: the query is run again without each
 * part of the sample, and the more a figure then varies, the less it can be trusted.
 */
export async function estimateResult(run: Run, plan: SamplePlan, sample: Sample): Promise<QueryResult> {
  const key = new InputKey(plan.key, run.schema.dialect);
  const runOn = (rows: Tuple[], withoutLimit = false) =>
    run.evaluate(plan.sqlFor(key.isAmong(rows), sample.total / rows.length, { withoutLimit }));
  const result = await runOn(sample.rows);

  const subject = (row: Cell[]) => JSON.stringify(row.filter((_, at) => plan.figures[at] === undefined));
  const reruns: Map<string, Cell[][]>[] = [];
  for (let part = 0; part < PARTS; part += 1) {
    const others = sample.rows.filter((_, at) => at % PARTS !== part);
    reruns.push(Map.groupBy((await runOn(others, true)).rows, subject));
  }

  const figures = result.columns.flatMap((_, at) =>
    plan.figures[at] !== undefined && result.rows.some((row) => row[at]?.type === 'number') ? at : [],
  );
  const shareUnread = 1 - sample.rows.length / sample.total;
  const rows = result.rows.map((row) => {
    const again = reruns.map((rerun) => rerun.get(subject(row))).map((same) => (same?.length === 1 ? same[0] : []));
    const margins = new Map(
      figures.map((at) => [
        at,
        marginOf(
          again.map((one) => numberIn(one?.[at])),
          shareUnread,
        ),
      ]),
    );
    const estimates = row.map((cell, at) => (margins.has(at) ? rounded(numberIn(cell), margins.get(at)) : cell));
    return [...estimates, ...[...margins.values()].map((margin) => rounded(margin ?? Number.NaN, margin))];
  });
  const names = result.columns.map((name, at) => plan.figures[at] ?? name);
  const marginNames = figures.map((at) =>
    figures.length === 1 ? 'margin of error' : `margin of error of ${names[at]}`,
  );
  return { columns: [...names, ...marginNames], rows, truncated: result.truncated };
}

function numberIn(cell: Cell | undefined): number {
  return cell?.type === 'number' ? Number(cell.text) : Number.NaN;
}

/**
 * It is undefined where the sample cannot tell: the figure is missing from a rerun, or it never varies, as a count of
 * something that the sample happens to lack does not.
 */
function marginOf(values: number[], shareUnread: number): number | undefined {
  const mean = values.reduce((sum, value) => sum + value, 0) / PARTS;
  const squares = values.reduce((sum, value) => sum + (value - mean) ** 2, 0);
  const spread = Math.sqrt((squares * (PARTS - 1)) / PARTS);
  return spread > Math.abs(mean) * NOISE ? T * spread * Math.sqrt(shareUnread) : undefined;
}

/** Keeps only as many decimals as the first two digits of the margin need. */
function rounded(value: number, margin: number | undefined): Cell {
  if (!Number.isFinite(value)) return null;
  const decimals = margin === undefined ? 2 : Math.min(Math.max(1 - Math.floor(Math.log10(margin)), 0), 20);
  const text = value.toLocaleString('en-US', { useGrouping: false, maximumFractionDigits: decimals });
  return { type: 'number', text };
}
