import type { TopLevelSpec } from 'vega-lite';
import { clip } from '../core/text.ts';
import type { Chart } from './chart.ts';
import { FONT_FAMILY, LABEL_SIZE } from './chart-font.ts';
import { barMarks, lineMarks, MUTED } from './chart-marks.ts';

const MAX_TITLE_CHARS = 80;
const INK = '#1d1c1d';

/**
 * Fields and expressions are all ours. Labels and series are numbered, and their text is looked up in parameters, so
 * nothing from a result is ever parsed.
 */
export function chartSpec(chart: Chart): TopLevelSpec {
  const values = chart.series.flatMap(({ points }, series) =>
    points.map((point, slot) => ({
      slot,
      series,
      value: point?.value ?? null,
      end: Math.max(point?.value ?? 0, 0),
      text: point?.text ?? 'no data',
      alone: !points[slot - 1] && !points[slot + 1],
    })),
  );
  const { notes, ...marks } = chart.kind === 'line' ? lineMarks(chart) : barMarks(chart);
  return {
    title: { text: clip(chart.title, MAX_TITLE_CHARS), ...(notes.length > 0 && { subtitle: notes.join(' ') }) },
    params: [
      { name: 'labels', value: chart.labels },
      { name: 'names', value: chart.series.map(({ name }) => name) },
    ],
    data: { values },
    ...marks,
    background: 'white',
    padding: 20,
    config: {
      font: FONT_FAMILY,
      // Vega-Lite would build expressions out of titles to describe the marks.
      aria: false,
      view: { stroke: null },
      title: { anchor: 'start', color: INK, fontSize: 18, offset: 14, subtitleColor: MUTED, subtitlePadding: 6 },
      axis: { title: null, labelFontSize: LABEL_SIZE, labelColor: INK, labelLimit: 0, labelPadding: 6 },
      legend: { title: null, orient: 'top', labelFontSize: LABEL_SIZE, labelLimit: 0, columnPadding: 18 },
    },
  } as TopLevelSpec;
}
