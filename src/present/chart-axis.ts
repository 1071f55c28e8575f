import type { Cell } from '../sql/result.ts';
import type { Column } from './column-kind.ts';
import { headWord, wordsOf } from './column-name.ts';
import { type Scale, timeScale } from './time-scale.ts';

const MAX_STEPS = 1500;
// Dates sparser than this are a list of events, not a series.
const MIN_FILLED = 1 / 3;
const TOTAL = /^((grand |sub)?totals?|all|overall)$/i;
const UNREAD_DATE = /^(\d{1,4}[-/.]\d\d?[-/.]\d|\d\d?:\d\d|\d{4}-\d\d$)/;

export interface Axis {
  name: string;
  kind: 'time' | 'steps' | 'categories';
  /** In drawing order, with a label for every step that has no row. */
  labels: string[];
  /** For each row, the index of its label. */
  slots: number[];
}

/** Undefined where the column cannot label a chart truthfully. */
export function axisOf({ name, cells, kind }: Column): Axis | undefined {
  const texts = cells.map(labelOf);
  const scale = timeScale(
    name,
    texts.filter((_, row) => cells[row]),
  );
  // A row with no date has no place on a time line, and leaving it out would hide it.
  if (scale) return cells.includes(null) ? undefined : orderedAxis(name, scale);
  if (kind !== 'other' || cells.some((cell) => cell?.type === 'date' || cell?.type === 'binary')) return undefined;
  if (texts.some((text) => TOTAL.test(text) || UNREAD_DATE.test(text))) return undefined;
  // Values that differ only in their spaces would share a label.
  const labels = [...new Set(texts)];
  if (labels.length !== new Set(cells.map((cell) => cell?.text)).size) return undefined;
  const slots = new Map(labels.map((label, slot) => [label, slot]));
  return { name, kind: 'categories', labels, slots: texts.map((text) => slots.get(text) ?? 0) };
}

/** A year beside a month, quarter or week is one period. */
export function joinPeriod(columns: Column[]): Column[] {
  const year = columns.find(({ name }) => /^(year|yr)$/.test(headWord(name)) && !/fiscal/i.test(name));
  const part = columns.find(({ name }) => /^(month|quarter|week)$/.test(headWord(name)));
  const subject = ({ name }: Column) =>
    wordsOf(name)
      .filter((word) => word !== headWord(name))
      .join();
  if (!year || !part || subject(year) !== subject(part)) return columns;
  const cells = year.cells.map((cell, row): Cell => {
    const text = `${labelOf(cell)}-${labelOf(part.cells[row] ?? null)}`.replace(/\.0+\b/g, '');
    return { type: 'date', text };
  });
  const period: Column = { name: part.name, cells, kind: 'other' };
  return [period, ...columns.filter((column) => column !== year && column !== part)];
}

export function oneLine(text: string): string {
  return text.replace(/[\s\p{Cc}]+/gu, ' ').trim();
}

function labelOf(cell: Cell): string {
  if (cell === null) return '(null)';
  return oneLine(cell.text) || (cell.text ? '(blank)' : '(empty)');
}

function orderedAxis(name: string, { positions, step, label, isExpected, discrete }: Scale): Axis | undefined {
  const present = new Set(positions);
  const first = Math.min(...present);
  const count = (Math.max(...present) - first) / step + 1;
  if (!(count <= MAX_STEPS) || present.size < count * MIN_FILLED) return undefined;
  const steps = Array.from({ length: count }, (_, index) => first + index * step).filter(
    (at) => present.has(at) || (isExpected?.(at) ?? true),
  );
  const slots = new Map(steps.map((at, slot) => [at, slot]));
  return {
    name,
    kind: discrete ? 'steps' : 'time',
    labels: steps.map((at) => label(at)),
    slots: positions.map((at) => slots.get(at) ?? 0),
  };
}
