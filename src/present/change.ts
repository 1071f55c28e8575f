import { dayLabel } from '../answer/labels.ts';
import { daysIn } from '../answer/why/coverage.ts';
import { leftOutSentence, periodName, segmentName } from '../answer/why/report.ts';
import { clip, oneLine } from '../core/text.ts';
import type { Unit } from '../sql/description.ts';
import type { QueryResult } from '../sql/result.ts';
import type { ChangedSegment, Change as StoredChange } from '../store/change.ts';
import type { Chart } from './chart/chart.ts';
import { percentOf, powerOf, withSign } from './numbers.ts';

const MAX_NAME_CHARS = 120;
const MAX_LABEL_CHARS = 60;

type Change = StoredChange & { unit?: Unit };

/** A change with the unit of its figures, which its table holds. */
export function withUnit(change: StoredChange, { description }: QueryResult): Change {
  return { ...change, unit: description?.columns.at(-1)?.unit };
}

/** What changed and where, in a few sentences. It says where a change lies, and never what caused it. */
export function changeSummary(change: Change): string {
  const { metric, periods, whole, drivers } = change;
  const [before, after] = [whole.before ?? 0, whole.after ?? 0];
  const write = numberWriter(change);
  const size =
    before > 0 && after >= 0 && change.unit?.kind !== 'ratio' ? ` ${percentOf(Math.abs(after / before - 1))}` : '';
  const [earlierAt, laterAt] = periods.map((period) => `${daysIn(period) === 1 ? 'on' : 'in'} ${periodName(period)}`);
  const opening =
    before === after
      ? `${metric} was ${write(after)} both ${earlierAt} and ${laterAt}.`
      : `${metric} ${after > before ? 'rose' : 'fell'}${size}, from ${write(before)} ${earlierAt} to ${write(after)} ${laterAt}.`;
  const findings = drivers.length > 0 ? driverSentences(change) : [nothingFound(change)];
  return [opening, ...lengthSentence(change), ...findings].join(' ');
}

/** The steps from the earlier figure to the later one. Undefined where nothing stands out. */
export function changeChart(change: Change): Chart | undefined {
  const { metric, periods, whole, drivers, rest } = change;
  if (drivers.length === 0) return undefined;
  const write = numberWriter(change);
  let level = whole.before ?? 0;
  const steps = [...drivers, rest].map(({ contribution }) => {
    level += contribution;
    return { start: level - contribution, value: level, text: `${contribution > 0 ? '+' : ''}${write(contribution)}` };
  });
  const [first, last] = [whole.before ?? 0, whole.after ?? 0].map((value) => ({ value, text: write(value) }));
  const [earlier = '', later = ''] = periods.map(periodName);
  const values = ({ conditions }: ChangedSegment) =>
    conditions.map(({ label, value }) =>
      value === null
        ? `no ${label}`
        : /\p{L}/u.test(value) && !/^(true|false)$/.test(value)
          ? value
          : `${label} ${value}`,
    );
  return {
    kind: 'waterfall',
    title: `${metric}, from ${earlier} to ${later}`,
    labelsName: 'segment',
    labels: [
      earlier,
      ...drivers.map((one) => clip(oneLine(values(one).join(', ')), MAX_LABEL_CHARS)),
      'Everything else',
      later,
    ],
    series: [{ name: metric, points: [first ?? null, ...steps, last ?? null] }],
  };
}

function nothingFound(change: Change): string {
  const { dimensions, untested } = change;
  if (dimensions.length === 0) return 'None of its dimensions can divide the change among segments.';
  if (untested) {
    return `What differs most from the rest is ${nameOf(untested)}, which ${went(change, untested)}. There is too little data to tell whether that is chance.`;
  }
  const searched =
    dimensions.length === 1 ? 'the one dimension that was' : `the ${dimensions.length} dimensions that were`;
  return `No segment stands out in ${searched} searched: none holds much more of the change than its size and chance would give it.`;
}

/** Says so where the periods' lengths account for half of a sum's change or more. */
function lengthSentence({ kind, periods, whole }: Change): string[] {
  const [days = 1, laterDays = 1] = periods.map(daysIn);
  const growth = (whole.after ?? 0) / (whole.before ?? 0);
  const share = Math.log(laterDays / days) / Math.log(growth);
  if (kind !== 'sum' || !((whole.before ?? 0) > 0) || !(share >= 0.5) || !Number.isFinite(share)) return [];
  const daily = (growth * days) / laterDays - 1;
  const moved =
    percentOf(Math.abs(daily)) === '0%'
      ? 'was unchanged'
      : `${daily > 0 ? 'rose' : 'fell'} ${percentOf(Math.abs(daily))}`;
  return [`The periods have ${days} and ${laterDays} days, and per day it ${moved}.`];
}

function driverSentences(change: Change): string[] {
  const [first, ...others] = change.drivers;
  if (!first) return [];
  return [
    `${leadFor(first.contribution / change.whole.contribution)} ${nameOf(first)}, ${howItMoved(change, first)}.`,
    ...[leftOutSentence(change) ?? []].flat(),
    ...(others.length > 0 ? [`Also standing out: ${others.map(nameOf).join('; ')}.`] : []),
    `Everything else ${went(change, change.rest)}.`,
  ];
}

function leadFor(shareOfChange: number): string {
  if (shareOfChange <= 0 || !Number.isFinite(shareOfChange)) return 'What stands out is';
  const amount =
    shareOfChange > 1.05 ? 'More than all' : shareOfChange >= 0.95 ? 'Nearly all' : percentOf(shareOfChange, 0);
  return `${amount} of the change is in`;
}

function howItMoved(change: Change, driver: ChangedSegment): string {
  const { effect, shares = [], lastDay } = driver;
  if (!effect)
    return `which ${went(change, driver)}${lastDay === undefined ? '' : ` and has no data after ${dayLabel(lastDay)}`}`;
  const [before, after] = shares.map((share) => percentOf(share));
  const kind = effect === 'both' ? 'both a change of rate and one of mix' : `mainly a change of ${effect}`;
  return `which ${went(change, driver)} while its share went from ${before} to ${after}. So this is ${kind}`;
}

function went(change: Change, { before, after }: Change['whole']): string {
  const write = numberWriter(change);
  return `went from ${write(before)} to ${write(after)}`;
}

function nameOf(segment: ChangedSegment): string {
  return clip(oneLine(segmentName(segment)), MAX_NAME_CHARS);
}

/** All of a change's figures get the same decimals: none for counts, and otherwise enough to show the change. */
function numberWriter({ whole, drivers, unit }: Change): (value: number | null) => string {
  const factor = 10 ** powerOf(unit);
  const figures = [whole, ...drivers].flatMap(({ before, after }) => [before, after]);
  const isWhole = figures.every((value) => value !== null && Number.isInteger(value * factor));
  const needed = Math.ceil(-Math.log10(Math.abs((whole.contribution || whole.before || 1) * factor))) + 1;
  const decimals = isWhole ? 0 : Math.min(Math.max(needed, 2), 8);
  const format = new Intl.NumberFormat('en-US', {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
    signDisplay: 'negative',
  });
  return (value) => {
    if (value === null) return 'nothing';
    return unit ? withSign(format.format(value * factor), unit) : format.format(value);
  };
}
