import { remembered } from '../../core/remembered.ts';
import type { QueryResult } from '../../sql/result.ts';
import type { Findings } from '../../store/outcome.ts';
import type { ShowAs } from '../../store/requests.ts';
import { changeChart, withUnit } from '../change.ts';
import { columnsOf } from '../format.ts';
import { percentOf } from '../numbers.ts';
import type { Chart } from './chart.ts';
import { chooseChart } from './choose-chart.ts';

/** There are this many colours that can be told apart. */
const MAX_SLICES = 8;
const MAX_BARS = 60;
const MAX_BARS_IN_GROUP = 4;
const FEWEST_LABELS_IF_ASKED = 2;

type Asked = Exclude<NonNullable<ShowAs['chart']>, 'none'>;

/** `note` says why a chart that was asked for is not the one that is shown. */
export interface Charted {
  chart?: Chart;
  note?: string;
}

/** The chart of what a query found: the kind that was asked for if that can show it truthfully, and else the best. */
export function chartOf(findings: Findings, asked: ShowAs['chart']): Charted {
  return chartsOf(findings)(asked);
}

const chartsOf = remembered(
  ({ result, change }: Findings) =>
    remembered((asked: ShowAs['chart']): Charted => {
      if (asked === 'none') return {};
      const best = change
        ? changeChart(withUnit(change, result))
        : chooseChart(result, asked && FEWEST_LABELS_IF_ASKED);
      if (!asked) return { chart: best };
      const made = best ? redrawn(best, asked, result) : 'it needs a few labelled figures of one kind that differ';
      return typeof made === 'string'
        ? { chart: best, note: `I could not draw a ${asked} chart: ${made}.` }
        : { chart: made };
    }),
  new WeakMap(),
);

/** The same figures as another kind of chart, or the reason why that would mislead. */
function redrawn(chart: Chart, asked: Asked, result: QueryResult): Chart | string {
  const { kind, labels, series } = chart;
  if (kind === 'waterfall') return 'a change is shown as the steps that make it up';
  if (asked === 'line')
    return kind === 'bars' ? 'a line would join things that have no order' : { ...chart, kind: 'line' };
  if (asked === 'bar') {
    if (series.length > MAX_BARS_IN_GROUP || labels.length * series.length > MAX_BARS)
      return 'it would have too many bars to read';
    return kind === 'bars' ? chart : { ...chart, kind: 'columns' };
  }
  const [only, another] = series;
  if (!only || another) return 'a pie shows one figure, split in one way';
  const addsUp = columnsOf(result).every((column) => column.kind !== 'quantity' || column.addsUp !== false);
  if (!addsUp) return 'these figures do not add up to a whole';
  if (only.points.some((point) => !point || point.value < 0)) return 'a pie cannot show a negative or a missing figure';
  const slices = only.points.flatMap((point, slot) => (point ? { ...point, label: labels[slot] ?? '' } : []));
  const total = slices.reduce((sum, { value }) => sum + value, 0);
  slices.sort((a, b) => b.value - a.value);
  const small = slices.length > MAX_SLICES ? slices.splice(MAX_SLICES - 1) : [];
  const points = slices.map(({ value, text }) => ({ value, text: `${text} (${percentOf(value / total)})` }));
  const rest = small.reduce((sum, { value }) => sum + value, 0);
  if (small.length > 0) points.push({ value: rest, text: percentOf(rest / total) });
  return {
    ...chart,
    kind: 'pie',
    title: result.description?.isLimited ? `${chart.title} (these ${labels.length} only)` : chart.title,
    labels: [...slices.map(({ label }) => label), ...(small.length > 0 ? [`${small.length} others`] : [])],
    series: [{ name: only.name, points }],
    partial: undefined,
  };
}
