import type { Measure } from '../definitions.ts';
import type { Plan } from './plan.ts';
import { select } from './plan.ts';

const FUNCTIONS = { sum: 'SUM(', min: 'MIN(', max: 'MAX(', average: 'AVG(', count_distinct: 'COUNT(DISTINCT ' };

/**
 * Aggregates the rows that a query gives, by the columns `keys`. The value of the first measure is in the column `v0`
 * and its aggregate comes out in `m0`, and so on.
 */
export function aggregate(plan: Plan, rows: string, keys: string[], measures: Measure[]): string {
  const { percentile: nativePercentile } = plan.layer.schema.dialect;
  const ranks: string[] = [];
  const items = measures.map(({ aggregate: name, percentile = { share: 0.5, isDiscrete: false } }, at) => {
    const value = `v${at}`;
    if (name !== 'percentile') return `${FUNCTIONS[name]}${value})`;
    if (nativePercentile) return nativePercentile(value, percentile.share, percentile.isDiscrete);
    const [rank, count] = [`rank${at}`, `count${at}`];
    const within = keys.length > 0 ? `PARTITION BY ${keys.join(', ')}` : '';
    ranks.push(
      `ROW_NUMBER() OVER (${within} ORDER BY ${value} IS NULL, ${value}) AS ${rank}`,
      `COUNT(${value}) OVER (${within}) AS ${count}`,
    );
    if (percentile.isDiscrete) return `MIN(CASE WHEN ${rank} >= ${percentile.share} * ${count} THEN ${value} END)`;
    // The two values around the wanted place count by how near they are to it.
    const distance = `ABS(${rank} - 1.0 - ${percentile.share} * (${count} - 1.0))`;
    return `SUM(CASE WHEN ${distance} < 1 THEN ${value} * (1 - ${distance}) END)`;
  });
  const ranked = ranks.length > 0 ? select(['r.*', ...ranks], { from: `(${rows}) AS r` }) : rows;
  return select([...keys, ...items.map((item, at) => `${item} AS m${at}`)], {
    from: `(${ranked}) AS r`,
    groupBy: keys,
  });
}

/**
 * Shrinks rows with a value `v0` to fewer that give the same aggregate over any set of whole `keys`. A join that pairs
 * each row with many days then has far less to do.
 */
export function condensed(rows: string, keys: string[], { aggregate: name }: Measure): string {
  const from = `(${rows}) AS r`;
  if (name === 'count_distinct') return select([...keys, 'v0'], { from, isDistinct: true });
  if (name === 'average' || name === 'percentile') return rows;
  return select([...keys, `${FUNCTIONS[name]}v0) AS v0`], { from, groupBy: keys });
}
