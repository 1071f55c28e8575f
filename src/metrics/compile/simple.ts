import type { Measure } from '../definitions.ts';
import { aggregate } from './aggregate.ts';
import { columnsOf, type Plan, type Request, select, type Values } from './plan.ts';
import { Rows } from './rows.ts';
import { withEveryPeriod } from './spine.ts';
import { divideByTime } from './time.ts';

export function simpleValues(plan: Plan, measure: Measure, asked: Request): Values {
  const request = plan.withFilters(asked, measure.filters);
  const rows = measure.nonAdditive ? rowsOnOneDate(plan, measure, request) : allRows(plan, measure, [], request);
  const step = plan.step(aggregate(plan, rows, columnsOf(request.groups), [measure]));
  return withEveryPeriod(plan, measure, request, { step, column: 'm0', fill: measure.fill });
}

/** The values of several measures that have the same model, time and filters, from one reading of their rows. */
export function sharedScan(plan: Plan, measures: Measure[], asked: Request): Values[] {
  const [first, ...others] = measures;
  if (!first) return [];
  const request = plan.withFilters(asked, first.filters);
  const step = plan.step(aggregate(plan, allRows(plan, first, others, request), columnsOf(request.groups), measures));
  return measures.map((measure, at) =>
    withEveryPeriod(plan, measure, request, { step, column: `m${at}`, fill: measure.fill }),
  );
}

function allRows(plan: Plan, first: Measure, others: Measure[], request: Request): string {
  const rows = new Rows(plan, first, request);
  const groups = rows.groups(request.groups);
  return rows.select([...groups, ...[first, ...others].map(({ sql }, at) => `${rows.own(sql)} AS v${at}`)]);
}

/**
 * For a balance: the rows of the first or last date in each period, or of each entity's own such date. Filters take
 * part in choosing the date, and groups other than time do not.
 */
export function rowsOnOneDate(plan: Plan, measure: Measure, request: Request): string {
  const { time = '', choice = 'max', entities = [] } = measure.nonAdditive ?? {};
  const periodsOf = (one: Measure) => divideByTime(plan.layer, [one], request).timeGroups;
  const timeGroups = [...new Set([...periodsOf(measure), ...periodsOf({ ...measure, time })])];
  const keys = [...columnsOf(timeGroups), ...entities.map((_, at) => `e${at}`)];
  const dated = (rows: Rows) => [
    ...entities.map((name, at) => `${rows.ownField(name)} AS e${at}`),
    `${rows.ownField(time)} AS day_`,
  ];

  const candidates = new Rows(plan, measure, request);
  const dates = select([...keys, `${choice.toUpperCase()}(day_) AS day_`], {
    from: `(${candidates.select([...candidates.groups(timeGroups), ...dated(candidates)])}) AS r`,
    groupBy: keys,
  });
  const rows = new Rows(plan, measure, request);
  const all = rows.select([...rows.groups(request.groups), ...dated(rows), `${rows.own(measure.sql)} AS v0`]);
  // Where the date is the metric's own time, it already tells its period.
  const matched = [...keys.slice(time === measure.time ? timeGroups.length : 0), 'day_'].join(', ');
  // With a join, SQLite would work the dates out again for each row.
  const isChosen = `(${matched}) IN (${select([matched], { from: `(${dates}) AS d` })})`;
  return select([...columnsOf(request.groups), 'day_', 'v0'], { from: `(${all}) AS r`, where: [isChosen] });
}
