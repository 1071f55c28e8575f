import { clip, lowerFirst, oneLine, upperFirst } from '../../core/text.ts';
import type { Cell, QueryResult } from '../../sql/result.ts';
import { hasWord, headWord } from '../column-names.ts';
import { type Column, columnsOf, displayCells } from '../format.ts';
import { powerOf } from '../numbers.ts';
import { type Axis, axisOf, joinPeriod } from './axis.ts';
import type { Chart, Point, Series } from './chart.ts';

const MAX_ROWS = 5000;
const MAX_COLUMNS = 10;
const MIN_LABELS = 3;
const MAX_LINES = 8;
const MAX_CATEGORIES = 30;
const MAX_BARS = 48;
const MAX_BARS_IN_GROUP = 4;
const MAX_UPRIGHT_BARS = 12;
const MAX_LABEL_CHARS = 44;
// If two measures differ by more than this factor, the smaller lies flat along the axis.
const MAX_SCALE_RATIO = 10;
const PERCENT = /^(percent|percentage|pct|rate|ratio|share)$/;

/** The chart that a result's shape calls for, or undefined where the table says it better. */
export function chooseChart(result: QueryResult, minLabels = MIN_LABELS): Chart | undefined {
  const { rows, truncated, marginColumns = 0 } = result;
  if (truncated || rows.length < minLabels || rows.length > MAX_ROWS) return undefined;
  if (result.columns.length > MAX_COLUMNS) return undefined;
  const { keys, measures } = roles(columnsOf(result).slice(0, result.columns.length - marginColumns));
  if (keys.length === 0 || keys.length > 2 || !arePlottable(measures)) return undefined;
  const axes = keys.map(axisOf);
  if (!axes.every((axis) => axis !== undefined)) return undefined;
  if (axes.length > 1 && measures.length > 1) return undefined;
  if (hasRepeats(rows.map((_, row) => axes.map(({ slots }) => slots[row]).join()))) return undefined;
  if (axes.some((axis) => measures.some((measure) => hasRollupRow(axis, measure)))) return undefined;
  const [first, second] = axes.sort(
    (a, b) => Number(b.kind === 'time') - Number(a.kind === 'time') || b.labels.length - a.labels.length,
  );
  const along = (axis?: Axis, split?: Axis) => axis && chartAlong(axis, split, measures, minLabels);
  const chart = along(first, second) ?? along(second, first);
  return chart && marginColumns > 0 ? { ...chart, title: `${chart.title} (estimated)` } : chart;
}

function chartAlong(axis: Axis, split: Axis | undefined, measures: Column[], minLabels: number): Chart | undefined {
  if (axis.labels.length < minLabels || (split?.labels.length ?? 0) > MAX_LINES) return undefined;
  const series = measures.flatMap((measure) => seriesOf(measure, axis, split));
  const kind = kindOf(axis, series);
  const labels = axis.labels.map(shortened);
  if (!kind || !isWorthDrawing(series, minLabels) || hasRepeats(labels) || hasRepeats(series.map(({ name }) => name))) {
    return undefined;
  }
  const by = [axis, split].flatMap((key) => (key ? [lowerFirst(spoken(key.name))] : [])).join(' and ');
  const title = `${new Intl.ListFormat('en-GB').format(measures.map(({ label }) => lowerFirst(spoken(label))))} by ${by}`;
  return {
    kind,
    title: upperFirst(title),
    labelsName: spoken(axis.name),
    labels,
    series,
    partial: axis.partial,
    unit: measures[0]?.unit,
  };
}

function roles(columns: Column[]): { keys: Column[]; measures: Column[] } {
  const isId = ({ name, kind }: Column) => kind === 'code' || /^(id|[gu]uid)$/.test(headWord(name));
  const measures = columns.filter(({ kind }) => kind === 'quantity');
  const keys = joinPeriod(columns.filter((column) => column.kind !== 'quantity' && !isId(column) && !column.isImplied));
  if (columns.some(isId)) {
    // An id beside a name only repeats it. Beside a date, it makes the rows a list of records.
    return { keys: keys.some((key) => axisOf(key)?.kind === 'categories') ? keys : [], measures };
  }
  // With nothing else to label the rows, a leading number may be an age or a rating.
  return keys.length > 0 ? { keys, measures } : { keys: measures.slice(0, 1), measures: measures.slice(1) };
}

function arePlottable(measures: Column[]): boolean {
  const sizes = measures.map((measure) => Math.max(...measure.cells.map((cell) => Math.abs(plotted(measure, cell)))));
  const largest = Math.max(...sizes);
  const units = new Set(
    measures.map(({ name, unit }) =>
      unit?.kind === 'money' ? `money ${unit.sign}` : unit !== undefined || hasWord(name, PERCENT),
    ),
  );
  return units.size === 1 && largest <= Number.MAX_SAFE_INTEGER && largest <= Math.min(...sizes) * MAX_SCALE_RATIO;
}

function plotted({ unit }: Column, cell: Cell): number {
  return Number(cell?.text ?? 0) * 10 ** powerOf(unit);
}

function seriesOf(measure: Column, axis: Axis, split: Axis | undefined): Series[] {
  const series = (split?.labels ?? [spoken(measure.label)]).map((name) => ({
    name: shortened(name),
    points: axis.labels.map((): Point | null => null),
  }));
  const shown = displayCells(measure);
  axis.slots.forEach((slot, row) => {
    const [cell, points] = [measure.cells[row], series[split?.slots[row] ?? 0]?.points];
    if (cell && points) points[slot] = { value: plotted(measure, cell), text: shown[row]?.text ?? cell.text };
  });
  return series;
}

function kindOf({ kind, labels }: Axis, series: Series[]): Chart['kind'] | undefined {
  const bars = labels.length * series.length;
  const fitsGroups = series.length <= MAX_BARS_IN_GROUP;
  if (kind === 'categories') {
    return fitsGroups && labels.length <= MAX_CATEGORIES && bars <= MAX_BARS ? 'bars' : undefined;
  }
  if (fitsGroups && bars <= MAX_UPRIGHT_BARS && (kind === 'steps' || labels.length <= 4)) return 'columns';
  return series.length <= MAX_LINES ? 'line' : undefined;
}

/** Two label columns that do not cross, such as first and last names, leave most of the grid empty. */
function isWorthDrawing(series: Series[], minLabels: number): boolean {
  const points = series.flatMap(({ points }) => points);
  const values = points.flatMap((point) => (point ? [point.value] : []));
  const labelled = series[0]?.points.filter((_, slot) => series.some(({ points }) => points[slot])).length ?? 0;
  const crosses = series.length === 1 || (values.length > labelled && values.length * 2 >= labelled * series.length);
  return labelled >= minLabels && crosses && new Set(values).size > 1;
}

/** Whether a row is the total of the others. ROLLUP gives it a NULL label, which would be drawn as a category. */
function hasRollupRow({ labels, slots }: Axis, { cells }: Column): boolean {
  const slot = labels.indexOf('(null)');
  const excess = cells.reduce((sum, cell, row) => sum + Number(cell?.text ?? 0) * (slots[row] === slot ? 1 : -1), 0);
  return slot !== -1 && Math.abs(excess) < 0.005;
}

const spoken = (name: string) => shortened(oneLine(name.replaceAll('_', ' ')) || '(unnamed)');
const shortened = (text: string) => clip(text, MAX_LABEL_CHARS);
const hasRepeats = (texts: string[]) => new Set(texts).size < texts.length;
