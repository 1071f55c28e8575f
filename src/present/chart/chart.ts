import { clip } from '../../core/text.ts';
import type { Unit } from '../../sql/description.ts';

/** What to draw, whoever draws it. Every string is literal text. */
export interface Chart {
  /** Columns stand upright on an ordered axis; bars lie flat beside their categories. A waterfall steps from one total to another. */
  kind: 'line' | 'columns' | 'bars' | 'waterfall' | 'pie';
  title: string;
  labelsName: string;
  labels: string[];
  series: Series[];
  /** The indexes of the labels whose periods are not all there. */
  partial?: number[];
  /** The unit of the values, which are already in it. */
  unit?: Unit;
}

export interface Series {
  name: string;
  /** A point for each label. It is null where the result has NULL or no row, which is not the same as zero. */
  points: (Point | null)[];
}

export interface Point {
  value: number;
  /** In a waterfall, a step goes from this level to `value`. A total has none. */
  start?: number;
  /** The value as the table shows it. */
  text: string;
}

export function hasGaps({ series }: Chart): boolean {
  return series.some(({ points }) => points.includes(null));
}

// Slack's limit for an uploaded file's alt_txt; an image block takes more.
const MAX_CHARS = 1000;

/** What the chart shows, for someone who cannot see it. Literal text, never markup. */
export function altText(chart: Chart): string {
  const { kind, title, labels, series } = chart;
  if (kind === 'waterfall' || kind === 'pie') {
    const steps = labels.map((label, slot) => `${label}: ${series[0]?.points[slot]?.text}.`);
    return clip([`${kind === 'pie' ? 'Pie' : 'Waterfall'} chart. ${title}.`, ...steps].join(' '), MAX_CHARS);
  }
  const span = kind === 'bars' ? `${labels.length} categories` : `from ${labels[0]} to ${labels.at(-1)}`;
  const extremes = series.flatMap(({ name, points }) => {
    const sorted = points
      .flatMap((point, slot) => (point ? [{ value: point.value, text: `${point.text} (${labels[slot]})` }] : []))
      .sort((a, b) => b.value - a.value);
    return sorted.length > 0 ? [`${name}: highest ${sorted[0]?.text}, lowest ${sorted.at(-1)?.text}.`] : [];
  });
  const gaps = hasGaps(chart) ? ['Some values are missing.'] : [];
  const opening = `${kind === 'line' ? 'Line' : 'Bar'} chart. ${title}, ${span}.`;
  return clip([opening, ...gaps, ...extremes].join(' '), MAX_CHARS);
}
