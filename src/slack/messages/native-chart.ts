import type { DataVisualizationBlock } from '@slack/types';
import { clip } from '../../core/text.ts';
import { type Chart, hasGaps } from '../../present/chart/chart.ts';

// Slack's limits for its chart block. It also takes at most 12 series, which is more than any chart here has.
const MAX_POINTS = 20;
const MAX_LABEL_CHARS = 20;
const MAX_TITLE_CHARS = 50;
// Slack does not document whether it reads markup in a chart.
const MARKUP = /<.+>|@(here|channel|everyone)/;

/** Slack's own chart, or undefined where it would lose something: it cannot show a gap, a long label or a waterfall. */
export function nativeChart(chart: Chart): DataVisualizationBlock | undefined {
  const { kind, title, unit } = chart;
  // The title has the whole name of a lone series.
  const series = chart.series.map((one, _, all) =>
    all.length > 1 ? one : { ...one, name: clip(one.name, MAX_LABEL_CHARS) },
  );
  const { labels, labelsName } = withYearOnAxis(chart);
  const texts = [...labels, ...series.map(({ name }) => name)];
  if (labels.length > MAX_POINTS || hasGaps(chart) || texts.some((text) => text.length > MAX_LABEL_CHARS)) {
    return undefined;
  }
  if (kind === 'waterfall' || [title, ...texts].some((text) => MARKUP.test(text))) return undefined;
  const sign = unit?.kind === 'ratio' ? '%' : unit?.sign;
  const block = { type: 'data_visualization', title: clip(title, MAX_TITLE_CHARS) } as const;
  if (kind === 'pie') {
    // Slack refuses a slice of nothing.
    const segments = labels.map((label, slot) => ({ label, value: tidy(series[0]?.points[slot]?.value ?? 0) }));
    return { ...block, chart: { type: 'pie', segments: segments.filter(({ value }) => value > 0) } };
  }
  return {
    ...block,
    chart: {
      type: kind === 'line' ? 'line' : 'bar',
      series: series.map(({ name, points }) => ({
        name,
        // Values are cut to fifteen digits, so that a tooltip shows no float noise.
        data: labels.map((label, slot) => ({ label, value: tidy(points[slot]?.value ?? Number.NaN) })),
      })),
      axis_config: { categories: labels, x_label: labelsName, ...(sign && { y_label: sign }) },
    },
  };
}

/** Moves a year that all labels share to the axis's name, as twelve labels such as "Jan 2025" run into each other. */
function withYearOnAxis({ labels, labelsName }: Chart): Pick<Chart, 'labels' | 'labelsName'> {
  const [year, ...others] = labels.map((label) => /^(?:\d\d? )?[A-Z][a-z]{2} (\d{4})(?: \(|$)/.exec(label)?.[1]);
  if (!year || others.some((other) => other !== year)) return { labels, labelsName };
  return {
    labels: labels.map((label) => label.replace(` ${year}`, '')),
    labelsName: `${clip(labelsName, MAX_TITLE_CHARS - ' (0000)'.length)} (${year})`,
  };
}

function tidy(value: number): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(15));
}
