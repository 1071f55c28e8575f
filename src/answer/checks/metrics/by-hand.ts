import { subjectWords } from '../../../core/words.ts';
import type { Measure, Metric } from '../../../metrics/definitions.ts';
import { labelOf, meaningOf } from '../../../metrics/describe.ts';
import { metricsNamedIn } from '../../../metrics/named-metrics.ts';
import { isCount } from '../../../metrics/read/measures.ts';
import { textOf } from '../../../sql/query/expression.ts';
import { originOf, originsOf } from '../../../sql/query/lineage.ts';
import type { Call } from '../../../sql/query/tree.ts';
import { type Table, tableId } from '../../../sql/schema.ts';
import { foldedName, tokenize } from '../../../sql/tokens.ts';
import type { Finding, Subject } from '../check.ts';

const FUNCTIONS: Record<Measure['aggregate'], RegExp> = {
  sum: /^(sum|total)$/,
  min: /^min$/,
  max: /^max$/,
  average: /^(avg|mean)$/,
  count_distinct: /count/,
  percentile: /median|percentile|quantile/,
};

/**
 * Finds a defined metric that the query works out for itself: the question names it and the query computes such a
 * figure, or the query aggregates the very column that the metric does. Nothing then holds it to the definition.
 */
export function* metricByHand(subject: Subject): Iterable<Finding> {
  const { view, query, question, calledMetrics = [] } = subject;
  const { layer, offered } = view.metrics;
  if (offered.length === 0) return;
  const isStored = (table: Table | undefined) =>
    table !== undefined && layer.visibleTable(tableId(table, view.schema)) === table;
  const aggregates = query.expressions.filter((part): part is Call => part.kind === 'call' && part.isAggregate);
  const isOwnTable = (measure: Measure, table: Table | undefined) =>
    table && tableId(table, view.schema) === layer.modelOf(measure).table;
  const readsColumnOf = (measure: Measure, call: Call) => {
    const names = tokenize(measure.sql, view.schema.dialect).map(foldedName);
    return originsOf(call).some(
      ({ table, column }) => isOwnTable(measure, table) && names.includes(column.name.toLowerCase()),
    );
  };
  const counts = (measure: Measure) =>
    aggregates.some((call) => /count/.test(call.name) || readsColumnOf(measure, call)) &&
    query.sources.some(({ table }) => isOwnTable(measure, table));
  const computes = (metric: Metric) => {
    const measures = layer.measuresOf(metric);
    if (measures.every(isCount)) return measures.some(counts);
    // A table of ready figures, such as a monthly summary, may hold the metric under its own name.
    const words = subjectWords(metric.name);
    const origins = query.root.outputs
      .flatMap(({ expression }) => originsOf(expression))
      .filter(({ table }) => isStored(table) && !measures.some((measure) => isOwnTable(measure, table)));
    const isReadOff = origins.some(({ table, column }) =>
      words.every((word) => subjectWords(`${table.name} ${column.name}`).includes(word)),
    );
    return (
      isReadOff ||
      aggregates.some((call) => !/count/.test(call.name) && originsOf(call).some(({ table }) => isStored(table)))
    );
  };
  const isCopied = (metric: Metric) =>
    metric.kind === 'simple' &&
    !isCount(metric.measure) &&
    !picksOtherRows(metric.measure, subject) &&
    aggregates.some(
      (call) => FUNCTIONS[metric.measure.aggregate].test(call.name) && readsColumnOf(metric.measure, call),
    );

  const named = metricsNamedIn(question, offered).find((metric) => !calledMetrics.includes(metric) && computes(metric));
  const metric = named ?? offered.find(isCopied);
  if (!metric) return;
  const label = labelOf(metric);
  const opening = named
    ? `This works out ${label} by hand, and not by its definition, so it may differ from the company's figure.`
    : `This was worked out by hand from the same data as ${label}, and does not follow that metric's definition.`;
  yield {
    kind: 'metric-by-hand',
    warning: `${opening} ${label}: ${meaningOf(metric)}`,
    advice:
      named && mayServe(named, subject)
        ? `The question names the metric ${metric.name}. Call it with the macro, unless it cannot give what is asked.`
        : undefined,
  };
}

/** Whether the query wants another value of a column than the measure does, as open invoices are not paid ones. */
function picksOtherRows({ filters }: Measure, { query }: Subject): boolean {
  const own = filters.join(' ').toLowerCase();
  return query.expressions.some((part) => {
    if (part.kind !== 'comparison' || part.operator !== '=' || part.isNegated) return false;
    const [column, value] = [originOf(part.left)?.column.name, textOf(part.right[0])].map((text) =>
      text?.toLowerCase(),
    );
    return (
      column !== undefined && value !== undefined && own.includes(column) && own.includes('=') && !own.includes(value)
    );
  });
}

/** False where the query filters or groups the metric's own rows by a column that is not among its dimensions. */
function mayServe(metric: Metric, { view: { metrics, schema }, query }: Subject): boolean {
  const models = metrics.layer.measuresOf(metric).map((measure) => metrics.layer.modelOf(measure));
  const chosenBy = query.scopes
    .flatMap(({ where, groups }) => [...(where ? [where] : []), ...groups])
    .flatMap(originsOf);
  return chosenBy.every(({ table, column }) => {
    const model = models.find((one) => one.table === tableId(table, schema));
    const fields =
      model &&
      [...model.entities, ...model.dimensions].flatMap(({ sql }) => tokenize(sql, schema.dialect).map(foldedName));
    return !fields || fields.includes(column.name.toLowerCase());
  });
}

/** Finds a call of `revenue` where the question names `net_revenue`. */
export function* shorterMetric({ view, question, calledMetrics = [] }: Subject): Iterable<Finding> {
  const isNamedIn = (longer: Metric, shorter: Metric) => metricsNamedIn(labelOf(longer), [shorter]).length > 0;
  for (const named of calledMetrics.length > 0 ? metricsNamedIn(question, view.metrics.offered) : []) {
    const called = calledMetrics.find((metric) => isNamedIn(named, metric) && !isNamedIn(metric, named));
    if (!called || calledMetrics.includes(named)) continue;
    yield {
      kind: 'other-metric',
      warning: `The question names ${labelOf(named)}, but this gives ${labelOf(called)}, which is another metric.`,
      advice: `The question names the metric ${named.name}, and the query calls ${called.name}.`,
    };
  }
}

/** Finds a metric that the question names, and that this channel cannot use. Its name may be secret, so it is not given. */
export function* withheldMetric({ view, question }: Subject): Iterable<Finding> {
  const { layer, offered } = view.metrics;
  const all = layer.definitions.metrics.filter(({ isPrivate }) => !isPrivate);
  if (all.length === offered.length || metricsNamedIn(question, all).every((metric) => offered.includes(metric)))
    return;
  yield {
    kind: 'metric-withheld',
    warning:
      'A metric that may apply to this question needs data that cannot be used here. The answer does not follow its definition.',
  };
}
