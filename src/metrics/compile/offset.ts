import { later, type Period, startOf } from '../../core/calendar.ts';
import type { Grain, Window } from '../definitions.ts';
import { fitsInto, monthsIn } from '../grains.ts';
import { metricError } from '../language/calls.ts';
import { METRIC_TIME } from '../language/references.ts';
import { columnsOf, type Group, type Plan, select, type Values, type Wanted } from './plan.ts';
import { daysOf, lastDay } from './spine.ts';
import { divideByTime, earlierBy, refuseMixed, withEnds } from './time.ts';

/**
 * An input's values from some time before. Each row counts as if it had happened that much later, so that groups and
 * conditions on time mean the same for both sides: 1 to 10 May is compared with 1 to 10 April.
 */
export function valuesEarlier(plan: Plan, name: string, [input, request]: Wanted, offset: Window): Values {
  const { timeGroups, grain } = timeOf(plan, name, [input, request]);
  const months = monthsIn(offset);
  const hasWeeks = timeGroups.some(({ reference }) => reference.grain === 'week');
  if (
    months !== undefined &&
    (hasWeeks || (months % 12 !== 0 && !fitsInto('month', grain) && !isEarlyInMonth(request.period)))
  ) {
    throw metricError(
      `${name} looks back by whole months, which do not match ${hasWeeks ? 'week' : grain} for ${hasWeeks ? 'week' : grain}. Group it by ${METRIC_TIME}__month or a longer period.`,
    );
  }
  const period = withEnds(request.period, earlierBy(offset), earlierBy(offset));
  const values = plan.values(input, { ...request, period, offsets: [...request.offsets, offset] });
  const last = lastDay(plan, request);
  if (!last) return values;
  // The newest rows would otherwise count for periods that have not begun.
  const where = timeGroups.flatMap(({ column, reference }) => (reference.datePart ? [] : `${column} <= ${last}`));
  const items = [...columnsOf(request.groups), values.column];
  return { ...values, step: plan.step(select(items, { from: values.step, where })) };
}

/** For each period that is shown, an input's value in the first such period of the month, or of another grain. */
export function valuesAtStart(plan: Plan, name: string, [input, request]: Wanted, start: Grain): Values {
  const { layer } = plan;
  const { timeGroups, otherGroups, otherFilters, grain } = timeOf(plan, name, [input, request]);
  if (!fitsInto(grain, start) || timeGroups.some(({ reference }) => !fitsInto(grain, reference.grain ?? 'day'))) {
    throw metricError(
      `${name} looks back to the start of the ${start}, so it cannot be read by ${grain}. Group it by ${METRIC_TIME}__day.`,
    );
  }
  const first: Group = {
    column: 'first_',
    reference: { kind: 'field', name: METRIC_TIME, grain: input.kind === 'cumulative' ? 'day' : grain },
  };
  const period = withEnds(request.period, (time) => layer.periods.startOf(start, time));
  const values = plan.values(input, {
    groups: [first, ...otherGroups],
    filters: otherFilters,
    period,
    offsets: [],
  });
  const days = daysOf(plan, layer.measuresOf(input), request, `(SELECT MIN(first_) FROM ${values.step})`);
  const periods = select([...columnsOf(timeGroups), `${layer.periods.startSql(start, 'day_')} AS first_`], {
    from: days,
    isDistinct: true,
  });
  const items = [...columnsOf(timeGroups, 'p'), ...columnsOf(otherGroups, 'v'), `v.${values.column}`];
  const from = `(${periods}) AS p JOIN ${values.step} AS v ON v.first_ = p.first_`;
  return { ...values, step: plan.step(select(items, { from })) };
}

function timeOf({ layer }: Plan, name: string, [input, request]: Wanted) {
  const { grain, ...divided } = divideByTime(layer, layer.measuresOf(input), request);
  if (!grain)
    throw metricError(`${name} compares periods, so it must be grouped by one, such as ${METRIC_TIME}__month.`);
  refuseMixed(name, divided.mixedFilters);
  return { ...divided, grain };
}

/** Whether a period has only days that every month has. */
function isEarlyInMonth({ from, until }: Period): boolean {
  return Number.isFinite(from) && until <= later(startOf('month', from), 27, 'day');
}
