import { DAY_MS } from '../../core/time.ts';
import { spellName } from '../../sql/dialect.ts';
import type { Measure } from '../definitions.ts';
import { isFiner } from '../grains.ts';
import { metricError } from '../language/calls.ts';
import { filterSql, referencesIn } from '../language/filter.ts';
import { nameOf, type Reference } from '../language/references.ts';
import { columnsOf, type Plan, type Request, select, type Values } from './plan.ts';
import { divideByTime, periodSql, timeFiltersSql, timeSql } from './time.ts';

// The time spine is the list of all days. It gives a row to a day on which nothing happened.

const DIGITS = Array.from({ length: 10 }, (_, digit) => `SELECT ${digit} AS n`).join(' UNION ALL ');

/**
 * A step with a row for each day that a request shows. Its columns are `day_` and the request's time groups.
 * `firstDay` is SQL for the first day with data, which is needed only where nothing else says where time begins.
 */
export function daysOf(plan: Plan, measures: Measure[], request: Request, firstDay: string): string {
  const { layer } = plan;
  const { timeGroups, timeFilters, grain = 'day' } = divideByTime(layer, measures, request);
  if (isFiner(grain, 'day')) throw metricError('This metric is worked out by day, so it cannot be read more finely.');
  const { period, offsets } = request;
  const groups = timeGroups.map(
    ({ column, reference, isUnmoved }) => `${timeSql(layer, reference, 'day_', isUnmoved ? [] : offsets)} AS ${column}`,
  );
  const where = [...periodSql(layer, 'day_', period), ...timeFiltersSql(layer, timeFilters, 'day_', offsets)];
  const days = storedDays(plan) ?? countedDays(plan, request, firstDay);
  return plan.step(select(['day_', ...groups], { from: `(${days}) AS d`, where }));
}

/** SQL for the last day that a request may show, or undefined if its own end is the only limit. */
export function lastDay(plan: Plan, { period }: Request): string | undefined {
  const stored = storedDays(plan);
  if (stored) return `(SELECT MAX(day_) FROM (${stored}) AS d)`;
  return Number.isFinite(period.until) ? undefined : 'CURRENT_DATE';
}

/**
 * Adds a row for each period that the values lack. As in MetricFlow, that fills periods and not pairs: an empty day
 * is one row, whose other groups are NULL.
 */
export function withEveryPeriod(plan: Plan, measure: Measure, request: Request, values: Values): Values {
  const { timeGroups, otherGroups, otherFilters } = divideByTime(plan.layer, [measure], request);
  const [first] = timeGroups.filter(({ reference }) => !reference.datePart);
  if (!measure.hasEveryPeriod || !first) return values;
  const earliest = request.offsets.reduce(
    (time, { count, unit }) => plan.layer.periods.movedSql(time, { count: -count, unit }),
    `(SELECT MIN(${first.column}) FROM ${values.step})`,
  );
  const days = daysOf(plan, [measure], request, earliest);
  const periods = select(columnsOf(timeGroups), { from: days, isDistinct: true });
  const on = timeGroups.map(({ column }) => `v.${column} = p.${column}`).join(' AND ');
  // A query's filter on a group holds for the added rows too.
  const own = measure.filters.flatMap(plan.layer.filters);
  const groupFor = (reference: Reference) =>
    otherGroups.find((group) => reference.kind === 'field' && nameOf(group.reference) === nameOf(reference));
  const where = otherFilters
    .filter(
      (filter) => !own.includes(filter) && referencesIn(filter).length > 0 && referencesIn(filter).every(groupFor),
    )
    .map((filter) => filterSql(filter, (reference) => `v.${groupFor(reference)?.column}`));
  const items = [...columnsOf(timeGroups, 'p'), ...columnsOf(otherGroups, 'v'), `v.${values.column}`];
  const from = `(${periods}) AS p LEFT JOIN ${values.step} AS v ON ${on}`;
  return { ...values, step: plan.step(select(items, { from, where })) };
}

function storedDays(plan: Plan): string | undefined {
  const { definitions, schema, periods } = plan.layer;
  const table = definitions.spine && plan.layer.visibleTable(definitions.spine.table);
  const column = table?.columns.find(({ name }) => name === definitions.spine?.column);
  if (!table || !column) return undefined;
  const day = periods.startSql('day', spellName(column.name, schema.dialect));
  return select([`${day} AS day_`], { from: plan.source(table) });
}

/**
 * The days up to the request's end, or else today. They are counted out from digits, because MySQL limits how often a
 * CTE may repeat itself. The count reaches back 273 years.
 */
function countedDays(plan: Plan, { period }: Request, firstDay: string): string {
  const { periods, schema } = plan.layer;
  const last = Number.isFinite(period.until) ? periods.literal(period.until - DAY_MS) : 'CURRENT_DATE';
  const first = periods.startSql('day', Number.isFinite(period.from) ? periods.literal(period.from) : firstDay);
  const dayBefore = (count: string) =>
    periods.startSql('day', schema.dialect.dates.add(periods.startSql('day', last), `-(${count})`, 'day'));
  const digits = plan.step(DIGITS);
  const hundreds = '100 * a.n + 1000 * b.n + 10000 * c.n';
  const reached = select([`${hundreds} AS n`], {
    from: `${digits} AS a CROSS JOIN ${digits} AS b CROSS JOIN ${digits} AS c`,
    where: [`${dayBefore(hundreds)} >= ${first}`],
  });
  const day = dayBefore('h.n + 10 * t.n + u.n');
  return select([`${day} AS day_`], {
    from: `(${reached}) AS h CROSS JOIN ${digits} AS t CROSS JOIN ${digits} AS u`,
    where: [`${day} >= ${first}`],
  });
}
