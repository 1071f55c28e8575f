import { type Chart, hasGaps } from './chart.ts';
import { LABEL_SIZE, textWidth } from './chart-font.ts';

export const MUTED = '#616061';
const WIDTH = 680;
const HEIGHT = 340;
const MAX_DOTTED_POINTS = 40;
// Okabe and Ito's colours, which colour-blind readers can tell apart, with grey in place of their faint yellow.
const COLOURS = ['#0072b2', '#e69f00', '#009e73', '#cc79a7', '#56b4e9', '#d55e00', '#000000', '#999999'];
const TICK_STEPS = [1, 2, 3, 4, 6, 12, 24, 36, 48, 60, 120, 240, 480];
const LABEL_AXIS = { labelExpr: 'labels[datum.value]', grid: false, labelAngle: 0 };
const IN_MILLIONS = "datum.value ? replace(format(datum.value, '~s'), 'G', 'B') : '0'";

export function lineMarks(chart: Chart) {
  const { labels, series } = chart;
  const tickRoom = widest(labels) + 16;
  const every = TICK_STEPS.find((step) => (step * WIDTH) / (labels.length - 1) >= tickRoom) ?? labels.length;
  const values = series.flatMap(({ points }) => points.flatMap((point) => point?.value ?? []));
  const largest = Math.max(...values.map(Math.abs));
  // From zero, unless that would flatten the line.
  const zero = Math.max(...values) - Math.min(...values) > largest / 4;
  const x = {
    field: 'slot',
    type: 'quantitative',
    scale: { domain: [0, labels.length - 1], nice: false, padding: 12 },
    axis: { ...LABEL_AXIS, values: [...labels.keys()].filter((slot) => slot % every === 0), labelFlush: false },
  };
  const axis = {
    tickCount: 5,
    domain: false,
    ticks: false,
    gridColor: '#e8e8e8',
    ...(zero && largest >= 1e6 && { labelExpr: IN_MILLIONS }),
    ...(values.every(Number.isInteger) && { tickMinStep: 1 }),
  };
  const strokeWidth = labels.length > 200 ? 1.25 : 2.25;
  // A point between two gaps has no line through it, so it always needs a dot.
  const dotted = `datum.value !== null${labels.length > MAX_DOTTED_POINTS ? ' && datum.alone' : ''}`;
  return {
    notes: [
      ...(hasGaps(chart) ? ['A gap means no data, which is not the same as zero.'] : []),
      ...(zero ? [] : ['The scale does not start at zero.']),
    ],
    width: WIDTH,
    height: HEIGHT,
    encoding: { x, y: { field: 'value', type: 'quantitative', scale: { zero }, axis }, color: colours(chart) },
    layer: [
      { mark: { type: 'line', strokeWidth, strokeJoin: 'round', invalid: 'break-paths-show-domains' } },
      { mark: { type: 'circle', size: 40, opacity: 1 }, transform: [{ filter: dotted }] },
    ],
  };
}

/** Every bar carries its number, so there is no scale to read. */
export function barMarks(chart: Chart) {
  const { kind, labels, series } = chart;
  const count = labels.length * series.length;
  const texts = series.flatMap(({ points }) => points.map((point) => point?.text ?? ''));
  // Columns lie down when their labels or numbers would run into each other.
  const upright =
    kind === 'columns' && widest(labels) + 8 < WIDTH / labels.length && widest(texts) < (WIDTH * 0.8) / count;
  const [along, across] = upright ? ['x', 'y'] : ['y', 'x'];
  const beyondEnd = upright ? { baseline: 'bottom', dy: -4 } : { align: 'left', dx: 5 };
  const length = { type: 'quantitative', stack: null, axis: null, scale: { nice: false } };
  const axis = { ...LABEL_AXIS, ticks: false, domain: false };
  return {
    notes: [],
    width: upright ? WIDTH : Math.max(WIDTH - widest(labels), 360),
    height: upright ? HEIGHT : Math.max(count * (series.length > 1 ? 21 : 26), 140),
    encoding: {
      [along]: { field: 'slot', type: 'ordinal', scale: { domain: [...labels.keys()], paddingInner: 0.2 }, axis },
      ...(series.length > 1 && {
        [`${along}Offset`]: { field: 'series', type: 'nominal', scale: { domain: [...series.keys()] } },
      }),
    },
    layer: [
      { mark: 'bar', encoding: { [across]: { field: 'value', ...length }, color: colours(chart) } },
      {
        mark: { type: 'text', fontSize: LABEL_SIZE, color: MUTED, ...beyondEnd },
        encoding: { [across]: { field: 'end', ...length }, text: { field: 'text' } },
      },
    ],
  };
}

function colours({ series }: Chart) {
  const columns = Math.floor(WIDTH / (widest(series.map(({ name }) => name)) + 40)) || 1;
  return {
    field: 'series',
    type: 'nominal',
    scale: { domain: [...series.keys()], range: COLOURS },
    legend: series.length > 1 ? { labelExpr: 'names[datum.value]', columns } : null,
  };
}

function widest(texts: string[]): number {
  return Math.max(...texts.map((text) => textWidth(text, LABEL_SIZE)));
}
