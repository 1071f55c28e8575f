import type { MetricOf } from '../definitions.ts';
import { backwards } from '../grains.ts';
import { metricError } from '../language/calls.ts';
import { METRIC_TIME } from '../language/references.ts';
import { aggregate, condensed } from './aggregate.ts';
import { ALL_TIME, columnsOf, filled, type Group, type Plan, type Request, select, type Values } from './plan.ts';
import { Rows } from './rows.ts';
import { simpleValues } from './simple.ts';
import { daysOf, withEveryPeriod } from './spine.ts';
import { divideByTime, earlierBy, refuseMixed, withEnds } from './time.ts';

type Cumulative = MetricOf<'cumulative'>;

/**
 * Each day that is shown takes all the rows within its reach, and aggregates them. A running sum of daily values would
 * be wrong for a count of distinct things. A longer period then takes the value of one of its days, or their mean.
 */
export function cumulativeValues(plan: Plan, metric: Cumulative, asked: Request): Values {
  const { measure, window, toDate, name } = metric;
  const request = plan.withFilters(asked, measure.filters);
  const { timeGroups, timeFilters, mixedFilters, grain } = divideByTime(plan.layer, [measure], request);
  refuseMixed(name, mixedFilters);
  if (!grain) {
    // Up to an end, its total so far is the plain total.
    const hasDates = Number.isFinite(request.period.from) || timeFilters.length + timeGroups.length > 0;
    if (!window && !toDate && !hasDates) return simpleValues(plan, measure, asked);
    throw metricError(`${name} is a running figure, so it must be grouped by a period, such as ${METRIC_TIME}__month.`);
  }
  if (grain === 'day' && request.offsets.length === 0) return dailyValues(plan, metric, request);

  const day: Group = {
    column: 'shown_',
    reference: { kind: 'field', name: METRIC_TIME, grain: 'day' },
    isUnmoved: true,
  };
  const daily = dailyValues(plan, metric, { ...request, groups: [...request.groups, day] }, request.groups);
  const keys = columnsOf(request.groups);
  if (metric.periodValue === 'average') {
    const step = plan.step(select([...keys, `AVG(${filled(daily)}) AS m0`], { from: daily.step, groupBy: keys }));
    return { ...daily, step };
  }
  const order = `ORDER BY shown_${metric.periodValue === 'last' ? ' DESC' : ''}`;
  const place = `ROW_NUMBER() OVER (PARTITION BY ${keys.join(', ')} ${order}) AS place_`;
  const ranked = select([...keys, 'm0', place], { from: daily.step });
  return {
    ...daily,
    step: plan.step(select([...keys, 'm0'], { from: `(${ranked}) AS r`, where: ['place_ = 1'] })),
  };
}

/** `reducedTo` are the groups for each of which one day's value will be kept, if that is so. */
function dailyValues(plan: Plan, metric: Cumulative, request: Request, reducedTo?: Group[]): Values {
  const { measure, window, toDate, periodValue } = metric;
  const { periods } = plan.layer;
  const { timeGroups, otherGroups, otherFilters } = divideByTime(plan.layer, [measure], request);
  const readFrom = (time: number) => {
    if (window) return earlierBy(window)(time);
    return toDate ? periods.startOf(toDate, time) : ALL_TIME.from;
  };
  const rows = new Rows(plan, measure, {
    groups: otherGroups,
    filters: otherFilters,
    period: withEnds(request.period, readFrom),
    offsets: [],
  });
  const items = [
    ...rows.groups(otherGroups),
    `${periods.startSql('day', rows.time())} AS day_`,
    `${rows.own(measure.sql)} AS v0`,
  ];
  const read = plan.step(condensed(rows.select(items), [...columnsOf(otherGroups), 'day_'], measure));

  const days = daysOf(plan, [measure], request, `(SELECT MIN(day_) FROM ${read})`);
  const inReach = [
    'r.day_ <= d.day_',
    ...(window ? [`r.day_ > ${periods.startSql('day', periods.movedSql('d.day_', backwards(window)))}`] : []),
    ...(toDate ? [`r.day_ >= ${periods.startSql(toDate, 'd.day_')}`] : []),
  ];
  const on = inReach.join(' AND ');
  let needed = days;
  if (reducedTo && periodValue !== 'average' && !measure.hasEveryPeriod && measure.aggregate !== 'sum') {
    // A sum has one row for a day, but other measures have many. So only the first or last day of each
    // period on which a group has any row in reach is worked out.
    const present = select([...columnsOf(otherGroups), 'day_'], { from: read, isDistinct: true });
    const groupBy = reducedTo.map((group) => `${timeGroups.includes(group) ? 'd' : 'r'}.${group.column}`);
    const kept = select([`${periodValue === 'last' ? 'MAX' : 'MIN'}(d.day_)`], {
      from: `${days} AS d JOIN (${present}) AS r ON ${on}`,
      groupBy,
    });
    needed = plan.step(select(['*'], { from: days, where: [`day_ IN (${kept})`] }));
  }
  const pairs = select([...columnsOf(timeGroups, 'd'), ...columnsOf(otherGroups, 'r'), 'r.v0'], {
    from: `${needed} AS d JOIN ${read} AS r ON ${on}`,
  });
  const step = plan.step(aggregate(plan, pairs, columnsOf(request.groups), [measure]));
  return withEveryPeriod(plan, measure, request, { step, column: 'm0', fill: measure.fill });
}
