import { dayLabel } from '../answer/labels.ts';
import { daysIn } from '../answer/why/coverage.ts';
import { periodName, segmentName } from '../answer/why/report.ts';
import { clip, oneLine } from '../core/text.ts';
import type { Change, ChangedSegment } from '../store/change.ts';
import type { Chart } from './chart/chart.ts';

const MAX_NAME_CHARS = 120;
const MAX_LABEL_CHARS = 60;
const PERCENT = new Intl.NumberFormat('en-US', { style: 'percent', maximumFractionDigits: 1 });

/** What changed and where, in a few sentences. It says where a change lies, and never what caused it. */
export function changeSummary(change: Change): string {
  const { metric, periods, whole, drivers, dimensions } = change;
  const [before, after] = [whole.before ?? 0, whole.after ?? 0];
  const write = numberWriter(change);
  const [earlier, later] = periods.map(periodName);
  const size = before > 0 && after >= 0 ? ` ${percentOf(Math.abs(after / before - 1))}` : '';
  const opening =
    before === after
      ? `${metric} was ${write(after)} in both ${earlier} and ${later}.`
      : `${metric} ${after > before ? 'rose' : 'fell'}${size}, from ${write(before)} in ${earlier} to ${write(after)} in ${later}.`;
  const searched = dimensions.length === 1 ? 'the one dimension' : `any of the ${dimensions.length} dimensions`;
  const nothing =
    dimensions.length === 0
      ? 'It has no dimension by which the change can be broken down.'
      : `No segment stands out in ${searched} that it has: none differs from the rest by more than chance would give.`;
  const findings = drivers.length > 0 ? driverSentences(change) : [nothing];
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

/** Says so where the periods' lengths account for half of a sum's change or more. */
function lengthSentence({ kind, periods, whole }: Change): string[] {
  const [days = 1, laterDays = 1] = periods.map(daysIn);
  const growth = (whole.after ?? 0) / (whole.before ?? 0);
  const share = Math.log(laterDays / days) / Math.log(growth);
  if (kind !== 'sum' || !(share >= 0.5) || !Number.isFinite(share)) return [];
  const daily = (growth * days) / laterDays - 1;
  const moved =
    percentOf(Math.abs(daily)) === '0%'
      ? 'was unchanged'
      : `${daily > 0 ? 'rose' : 'fell'} ${percentOf(Math.abs(daily))}`;
  return [`The periods have ${days} and ${laterDays} days, and per day it ${moved}.`];
}

function driverSentences(change: Change): string[] {
  const { kind, whole, rest } = change;
  const write = numberWriter(change);
  const went = ({ before, after }: Change['whole']) => `went from ${write(before)} to ${write(after)}`;
  const [first, ...others] = change.drivers;
  if (!first) return [];
  const name = (driver: ChangedSegment) => clip(oneLine(segmentName(driver)), MAX_NAME_CHARS);
  const share = first.contribution / whole.contribution;
  const lead = !(share > 0)
    ? 'What stands out is'
    : share > 1.05
      ? 'More than all of the change is in'
      : share >= 0.95
        ? 'Nearly all of the change is in'
        : `${percentOf(share, 0)} of the change is in`;
  const [shareBefore = 0, shareAfter = 0] = first.shares ?? [];
  const how =
    first.effect === 'mix'
      ? `whose share went from ${percentOf(shareBefore)} to ${percentOf(shareAfter)} while its own figure ${went(first)}. So this is a change of mix`
      : `which ${went(first)}${first.lastDay === undefined ? '' : ` and has no data after ${dayLabel(first.lastDay)}`}${kind === 'ratio' ? '. So this is a change of rate, and not of mix' : ''}`;
  return [
    `${lead} ${name(first)}, ${how}.`,
    ...(others.length > 0 ? [`Also standing out: ${others.map(name).join('; ')}.`] : []),
    `Everything else ${went(rest)}.`,
  ];
}

function percentOf(share: number, decimals = 1): string {
  return PERCENT.format(Number(share.toFixed(decimals + 2)));
}

/** All of a change's figures get the same decimals: none for counts, and otherwise enough to show the change. */
function numberWriter({ whole, drivers }: Change): (value: number | null) => string {
  const isWhole = [whole, ...drivers].every(({ before, after }) => Number.isInteger(before) && Number.isInteger(after));
  const needed = Math.ceil(-Math.log10(Math.abs(whole.contribution || whole.before || 1))) + 1;
  const decimals = isWhole ? 0 : Math.min(Math.max(needed, 2), 8);
  const format = new Intl.NumberFormat('en-US', {
    minimumFractionDigits: decimals,
    maximumFractionDigits: decimals,
    signDisplay: 'negative',
  });
  return (value) => (value === null ? 'nothing' : format.format(value));
}
