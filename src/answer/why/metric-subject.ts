import type { Period } from '../../core/calendar.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import { type Group, METRIC_ALIAS, type Plan, type Request } from '../../metrics/compile/plan.ts';
import { Rows } from '../../metrics/compile/rows.ts';
import { rowsOnOneDate } from '../../metrics/compile/simple.ts';
import { componentsOf } from '../../metrics/components.ts';
import type { Measure, Metric } from '../../metrics/definitions.ts';
import { labelOf } from '../../metrics/describe.ts';
import { metricError } from '../../metrics/language/calls.ts';
import { type Filter, referencesIn } from '../../metrics/language/filter.ts';
import { macroText } from '../../metrics/language/macro.ts';
import type { Reference } from '../../metrics/language/references.ts';
import type { MetricCall } from '../../metrics/metric-set.ts';
import { type Field, nearest } from '../../metrics/reach.ts';
import { columnNamed } from '../../metrics/read/measures.ts';
import type { SemanticLayer } from '../../metrics/semantic-layer.ts';
import { spellTable } from '../../sql/schema.ts';
import { foldedName, tokenize } from '../../sql/tokens.ts';
import { fieldLabel } from '../labels.ts';
import { type Category, categoriesAmong, isGroupable, sampleCategories } from './categories.ts';
import { Figure } from './figure.ts';
import { passColumns, type Subject } from './subject.ts';

/** The metric of a call of `why`, with the dimensions by which its change can be broken down. */
export async function metricSubject(view: DatabaseView, call: MetricCall, signal?: AbortSignal): Promise<Subject> {
  const { layer } = view.metrics;
  const [metric] = call.metrics;
  if (!metric) throw metricError('The macro needs a metric.');
  const components = componentsOf(layer, metric);
  const { measures } = new Figure(components);
  const [first] = measures;
  if (!first) throw metricError(`${metric.name} has no measure.`);
  const fields = await fieldsToSearch(view, metric, measures, signal);
  const dimensions = fields.map((field) => ({ ...field, label: fieldLabel(field.name) }));
  const groups = fields.map(({ name }, at): Group => ({ column: `g${at}`, reference: { kind: 'field', name } }));
  const requestFor = (period: Period, filters: Filter[]): Request => ({ groups, filters, period, offsets: [] });

  const filters = [...sharedTemplates(measures).flatMap(layer.filters), ...call.filters];
  const testsOnly = (field: Field) => (filter: Filter) =>
    referencesIn(filter).length > 0 && referencesIn(filter).every((one) => refersTo(layer, first, one, field));
  const hasOneRowSet = measures.every(({ model, nonAdditive }) => model === first.model && !nonAdditive);
  const tested = hasOneRowSet ? dimensions.filter((field) => filters.some(testsOnly(field))) : [];
  const searched = macroText({ ...call.query, groupBy: fields.map(({ name }) => name) });
  return {
    label: labelOf(metric),
    components,
    dimensions,
    hasConditions: call.filters.length > 0,
    tested,
    searchedSql: view.metrics.expand(`SELECT * FROM ${searched}`),
    rowsSql: (plan, scanned, period) => rowsSql(plan, scanned, requestFor(period, call.filters)),
    widerRowsSql(plan, period) {
      const tests = tested.map((field) => filters.filter(testsOnly(field)));
      const others = filters.filter((filter) => !tests.flat().includes(filter));
      const rows = new Rows(plan, first, requestFor(period, others));
      const passes = passColumns(tests.map((all) => all.map((filter) => rows.condition(filter))));
      return rows.select([...rows.groups(groups), ...passes]);
    },
  };
}

function rowsSql(plan: Plan, measures: Measure[], asked: Request): string {
  const [first] = measures;
  if (!first) return '';
  const shared = sharedTemplates(measures);
  const request = plan.withFilters(asked, shared);
  if (first.nonAdditive) return rowsOnOneDate(plan, first, request);
  const rows = new Rows(plan, first, request);
  const valueSql = ({ sql, filters }: Measure) => {
    const own = filters.filter((template) => !shared.includes(template)).flatMap(plan.layer.filters);
    const conditions = own.map((filter) => rows.condition(filter));
    return own.length > 0 ? `CASE WHEN ${conditions.join(' AND ')} THEN ${rows.own(sql)} END` : rows.own(sql);
  };
  return rows.select([
    ...rows.groups(request.groups),
    `${plan.layer.periods.startSql('day', rows.time())} AS day_`,
    ...measures.map((measure, at) => `${valueSql(measure)} AS v${at}`),
  ]);
}

/** The filters that all of these measures have. */
function sharedTemplates(measures: Measure[]): string[] {
  return measures[0]?.filters.filter((template) => measures.every(({ filters }) => filters.includes(template))) ?? [];
}

/** The nearest dimensions are first. */
async function fieldsToSearch(view: DatabaseView, metric: Metric, measures: Measure[], signal?: AbortSignal) {
  const { layer } = view.metrics;
  const reachable = layer
    .fieldsOf([metric])
    .filter(({ dimension }) => dimension && !dimension.grain)
    .filter((field) => measures.every((measure) => dividesUp(layer, measure, field)))
    // That a rate of returns rose because more orders were returned explains nothing.
    .filter((field) => new Set(measures.map((measure) => conditionsOn(layer, measure, field))).size === 1);
  // `subscription__account__region` only repeats `account__region`.
  const direct = [...Map.groupBy(reachable, ({ dimension }) => dimension).values()].flatMap(nearest);

  const sampled = new Map<Field, Category | undefined>();
  for (const [model, all] of Map.groupBy(direct, (field) => field.model)) {
    const table = layer.tableFor(model, '');
    const personal = table.columns.filter((column) => view.personal.has(column));
    const isPersonal = (sql: string) =>
      personal.some(({ name }) => reads(layer, sql, view.schema.dialect.quoteName(name)));
    const fields = all.filter(({ sql }) => isGroupable(columnNamed(table, sql)?.type ?? '') && !isPersonal(sql));
    if (fields.length === 0) continue;
    const items = fields.map(({ sql }, at) => `${sql} AS d${at}`);
    const sql = `SELECT ${items.join(', ')} FROM ${spellTable(table, view.schema)} AS ${METRIC_ALIAS}`;
    const categories = await sampleCategories(view, sql, signal);
    for (const [at, field] of fields.entries()) sampled.set(field, categories[at]);
  }
  return categoriesAmong(direct, sampled);
}

/** Whether a measure's values for a dimension's segments add up to its total, and say something about it. */
function dividesUp(layer: SemanticLayer, measure: Measure, { name }: Field): boolean {
  const model = layer.modelOf(measure);
  const [field] = nearest(layer.reach.named(model, name));
  if (!field) return false;
  const [hop] = field.hops;
  if (measure.aggregate === 'count_distinct') {
    // A customer who buys two products is in both products' segments, but has only one region.
    const isRowKey = model.entities.some(({ kind, sql }) => kind === 'unique' && sql === measure.sql);
    return isRowKey || (hop?.from.sql === measure.sql && hop.to.kind === 'unique');
  }
  // That amounts fell because there were fewer large amounts explains nothing.
  return hop !== undefined || !reads(layer, measure.sql, field.sql);
}

function reads({ schema }: SemanticLayer, sql: string, column: string): boolean {
  const [names = [], wanted = []] = [sql, column].map((one) => tokenize(one, schema.dialect).map(foldedName));
  return wanted.every((name) => names.includes(name));
}

/** The conditions of a measure that test a dimension, as one text. */
function conditionsOn(layer: SemanticLayer, measure: Measure, field: Field): string {
  const tests = (filter: Filter) => referencesIn(filter).some((one) => refersTo(layer, measure, one, field));
  return JSON.stringify(measure.filters.flatMap(layer.filters).filter(tests));
}

function refersTo(layer: SemanticLayer, measure: Measure, reference: Reference, { dimension, model, sql }: Field) {
  const own = layer.modelOf(measure);
  return reference.kind === 'column'
    ? (reference.table ?? own.table) === model.table && reads(layer, reference.sql, sql)
    : layer.reach.named(own, reference.name).some((field) => field.dimension === dimension);
}
