import { later, readWallTime, type WallTime } from '../../core/calendar.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import type { TrustedKey } from '../../metrics/compile/plan.ts';
import { metricError } from '../../metrics/language/calls.ts';
import type { Comparison } from '../../metrics/language/comparison.ts';
import { addsUp } from '../../metrics/read/measures.ts';
import type { Day } from '../../prompt/wording.ts';
import type { Change, ChangedSegment } from '../../store/change.ts';
import { periodLabel } from '../labels.ts';
import { breakDown, goDeeper, type Segment } from './breakdown.ts';
import {
  followsTime,
  sideWithoutPart,
  splitsMonths,
  staleDate,
  startsOn,
  stopsOn,
  upTo,
  vanishesAfter,
} from './coverage.ts';
import { DriverSearch } from './drivers.ts';
import { Figure, type Pair, totalsOf, without } from './figure.ts';
import { findLeftOut } from './left-out.ts';
import type { Search, Subject } from './subject.ts';

/** Sums of fractions are good to this many digits. */
const DIGITS = 12;

/**
 * Finds the segments that explain most of a figure's change between two periods. It calls no model. Rejects with a
 * `QueryError`.
 */
export async function explainChange(
  view: DatabaseView,
  subject: Subject,
  asked: Comparison,
  { today, signal }: { today: Day; signal?: AbortSignal },
): Promise<{ change: Change; trustedKeys: TrustedKey[] }> {
  const figure = new Figure(subject.components);
  const { measures } = figure;
  const isBalance = measures.every(({ nonAdditive }) => nonAdditive);

  // Today is not over, so its rows are left out.
  const midnight = readWallTime(today.date)?.time ?? Number.NaN;
  if (asked[1].from >= midnight) throw metricError(`No whole day has passed yet ${periodLabel(asked[1])}.`);
  const isUnfinished = asked[1].until > midnight;
  let periods = isUnfinished && !isBalance ? upTo(asked, midnight) : asked;
  const searchFor = (): Search => ({ view, subject, measures, periods, signal });

  let found = await breakDown(searchFor());
  const lastDay = found.whole && (isBalance ? staleDate : stopsOn)(found.whole, periods);
  if (lastDay !== undefined && !isBalance) {
    periods = upTo(asked, later(lastDay, 1, 'day'));
    found = await breakDown(searchFor());
  }
  const { whole, trustedKeys } = found;
  const emptySide = ([0, 1] as const).find((side) => !whole || !hasValue(figure, whole, side));
  if (!whole || emptySide !== undefined) {
    const remedy = subject.hasConditions ? ' Check the dates and the values in the conditions.' : '';
    throw metricError(
      `${subject.label} has no data ${periodLabel(periods[emptySide ?? 0])}, so there is nothing to compare.${remedy}`,
    );
  }

  const byDimension = Map.groupBy(found.singles, ({ conditions: [only] }) => only?.dimension);
  const dimensions = subject.dimensions.filter((dimension) => !followsTime(byDimension.get(dimension) ?? []));
  const isSearched = ({ conditions }: Segment) => conditions.every(({ dimension }) => dimensions.includes(dimension));
  const search = new DriverSearch(figure, whole, found.singles.filter(isSearched));
  const drivers = search.drivers((await goDeeper(searchFor(), found, search.parents)).filter(isSearched));
  const totals = totalsOf(whole);
  const describe = (segment: Segment) =>
    describeSegment(
      figure,
      segment,
      totals,
      isBalance ? undefined : (stopsOn(segment, periods) ?? vanishesAfter(segment, periods)),
    );
  const untested = drivers.length === 0 ? search.untested : undefined;
  const rest = drivers.reduce((left, { segment }) => without(left, totalsOf(segment)), totals);
  const change: Change = {
    metric: subject.label,
    kind: figure.isRatio ? 'ratio' : measures.every(addsUp) ? 'sum' : 'level',
    isBalance,
    periods,
    isUnfinished,
    lastDay,
    firstDay: isBalance ? undefined : startsOn(whole, periods),
    splitsMonths: (!isBalance && splitsMonths(whole, periods)) || undefined,
    sideWithoutPart: sideWithoutPart(whole),
    dimensions: dimensions.map(({ name }) => name),
    columnsSearched: view.columnsShown(subject.searchedSql),
    whole: figuresOf(figure, totals, totals),
    drivers: drivers.map((driver) => describe(driver.segment)),
    untested: untested && describe(untested),
    rest: figuresOf(figure, rest, totals),
    leftOut: drivers[0] && (await findLeftOut(searchFor(), drivers[0].segment)),
  };
  return { change, trustedKeys };
}

function hasValue(figure: Figure, segment: Segment, side: 0 | 1): boolean {
  return segment.coverage[side].some(Boolean) && !Number.isNaN(figure.valueOf(totalsOf(segment)[side]));
}

function describeSegment(figure: Figure, segment: Segment, whole: Pair, lastDay?: WallTime): ChangedSegment {
  const pair = totalsOf(segment);
  const effect = figure.effectOf(pair, whole);
  return {
    conditions: segment.conditions.map(({ dimension: { name, label }, value }) => ({
      dimension: name,
      label,
      value: value?.text ?? null,
    })),
    ...figuresOf(figure, pair, whole),
    effect,
    shares: effect && [tidy(figure.shareOf(pair[0], whole[0])), tidy(figure.shareOf(pair[1], whole[1]))],
    lastDay,
  };
}

function figuresOf(figure: Figure, pair: Pair, whole: Pair): Change['whole'] {
  const [before = null, after = null] = pair.map((sums) =>
    Number.isNaN(figure.valueOf(sums)) ? null : tidy(figure.valueOf(sums)),
  );
  const size = Math.max(...whole.map((sums) => Math.abs(figure.valueOf(sums))));
  return { before, after, contribution: tidy(figure.contributionOf(pair, whole), size) };
}

/** Drops the noise that floating point leaves in a value, or in a difference between values of this size. */
function tidy(value: number, size = Math.abs(value)): number {
  if (Number.isInteger(value)) return value;
  return Number(value.toFixed(Math.min(Math.max(DIGITS - Math.ceil(Math.log10(size)), 2), 100)));
}
