import { later, type Period, type WallTime } from '../../core/calendar.ts';
import type { Grain, Measure, Window } from '../definitions.ts';
import { finestOf } from '../grains.ts';
import { metricError } from '../language/calls.ts';
import { type Filter, filterSql, referencesIn } from '../language/filter.ts';
import { type FieldReference, METRIC_TIME, type Reference } from '../language/references.ts';
import { nearest } from '../reach.ts';
import type { SemanticLayer } from '../semantic-layer.ts';
import type { Group, Request } from './plan.ts';

/** Whether a reference is `metric_time`, or names the very dimension that it stands for in each of these measures. */
export function isMetricTime(layer: SemanticLayer, measures: Measure[], reference: Reference): boolean {
  if (reference.kind !== 'field') return false;
  if (reference.name === METRIC_TIME) return true;
  return measures.every((measure) => {
    const [field] = nearest(layer.reach.named(layer.modelOf(measure), reference.name));
    return field?.hops.length === 0 && field.dimension !== undefined && field.dimension.name === measure.time;
  });
}

export function testsOnlyTime(layer: SemanticLayer, measures: Measure[], filter: Filter): boolean {
  const references = referencesIn(filter);
  return references.length > 0 && references.every((reference) => isMetricTime(layer, measures, reference));
}

/** A request's groups and filters, divided into those that are about the measures' time and the others. */
export function divideByTime(layer: SemanticLayer, measures: Measure[], { groups, filters }: Request) {
  const isTime = (reference: Reference) => isMetricTime(layer, measures, reference);
  const timeGroups = groups.filter(({ reference }) => isTime(reference));
  const onlyTime = filters.filter((filter) => testsOnlyTime(layer, measures, filter));
  // Beside another column, a time that goes by its own name is just a column of the row.
  const mixed = filters.filter(
    (filter) =>
      !onlyTime.includes(filter) &&
      referencesIn(filter).some((one) => one.kind === 'field' && one.name === METRIC_TIME),
  );
  return {
    timeGroups,
    otherGroups: groups.filter((group) => !timeGroups.includes(group)),
    timeFilters: onlyTime,
    mixedFilters: mixed,
    otherFilters: filters.filter((filter) => !onlyTime.includes(filter) && !mixed.includes(filter)),
    /** The finest grain by which it is grouped in time. */
    grain: grainOf(timeGroups),
  };
}

export function grainOf(groups: Group[]): Grain | undefined {
  return finestOf(groups.flatMap(({ reference }) => (reference.datePart ? [] : (reference.grain ?? 'day'))));
}

export function refuseMixed(name: string, mixedFilters: Filter[]): void {
  if (mixedFilters.length === 0) return;
  throw metricError(
    `${name} reads other dates than it shows, so no one condition may test both time and something else.`,
  );
}

/** SQL for what a reference takes of a time, after the offsets have moved it. */
export function timeSql(layer: SemanticLayer, reference: FieldReference, time: string, offsets: Window[] = []): string {
  const { periods } = layer;
  const moved = offsets.reduceRight((sql, offset) => periods.movedSql(sql, offset), time);
  if (reference.datePart) return periods.partSql(reference.datePart, moved);
  const start = periods.startSql(reference.grain ?? 'day', moved);
  return reference.isTimestamp ? periods.startSql('second', start) : start;
}

/** Filters that test only the metric's time, as conditions on another column of times. */
export function timeFiltersSql(layer: SemanticLayer, filters: Filter[], time: string, offsets: Window[]): string[] {
  return filters.map((filter) =>
    filterSql(filter, (reference) => (reference.kind === 'field' ? timeSql(layer, reference, time, offsets) : 'NULL')),
  );
}

/** The conditions that a time lies in a period. They leave the time as it is stored, so that an index can serve. */
export function periodSql({ periods }: SemanticLayer, time: string, { from, until }: Period): string[] {
  return [
    ...(Number.isFinite(from) ? [`${time} >= ${periods.literal(from)}`] : []),
    ...(Number.isFinite(until) ? [`${time} < ${periods.literal(until)}`] : []),
  ];
}

/** Changes the ends that a period has, and leaves an open end open. */
export function withEnds(
  period: Period,
  from: (time: WallTime) => WallTime,
  until: (time: WallTime) => WallTime = (time) => time,
): Period {
  return {
    from: Number.isFinite(period.from) ? from(period.from) : period.from,
    until: Number.isFinite(period.until) ? until(period.until) : period.until,
  };
}

export function earlierBy({ count, unit }: Window): (time: WallTime) => WallTime {
  return (time) => later(time, -count, unit);
}
