import type { DatabaseView } from '../../database/database-view.ts';
import type { Dimension, SemanticModel } from '../../metrics/definitions.ts';
import type { MetricSet } from '../../metrics/metric-set.ts';
import { isMendable } from '../../sql/query-error.ts';
import { spellTable } from '../../sql/schema.ts';

const FIRST_ROWS = 1000;

// A definition is tried on the database before it is saved, so that its faults reach an admin and not an asker.

/**
 * Why a metric cannot work, or undefined if it can. `unhidden` has the same definitions as the view, over the whole
 * schema. A metric that only needs something hidden is not at fault, though it cannot be tried.
 */
export async function faultOfMetric(
  view: DatabaseView,
  unhidden: MetricSet,
  name: string,
): Promise<string | undefined> {
  const trialIn = (set: MetricSet) => {
    const metric = set.layer.find(name);
    return metric ? set.trialOf(metric) : { fault: `There is no metric ${name}.` };
  };
  const { sql } = trialIn(view.metrics);
  return sql ? refusalOf(view, sql) : trialIn(unhidden).fault;
}

/** An engine without a type for dates takes any column for one, and would put all rows in one blank period. */
export async function faultOfTime(view: DatabaseView, name: string): Promise<string | undefined> {
  const { layer } = view.metrics;
  const metric = layer.find(name);
  if (view.schema.dialect.hasDateType || metric?.kind !== 'simple' || view.metrics.faultOf(metric)) return undefined;
  const model = layer.modelOf(metric.measure);
  const time = model.dimensions.find((dimension) => dimension.name === metric.measure.time)?.sql;
  if (time === undefined) return undefined;
  const first = `SELECT ${time} AS t FROM ${spellTable(layer.tableFor(model, time), view.schema)} LIMIT ${FIRST_ROWS}`;
  const counts = `SELECT count(t), count(${layer.periods.startSql('day', 't')}) FROM (${first}) AS f`;
  const [values, dates] = (await view.run(counts, { lifted: 'all' })).rows[0]?.map((cell) => Number(cell?.text)) ?? [];
  return values && !dates
    ? `Its time, ${time}, does not hold dates such as 2026-03-31. Give SQL that makes them.`
    : undefined;
}

/** The dimensions of a model that the database does not accept, each with the reason. */
export async function faultyDimensions(view: DatabaseView, model: SemanticModel): Promise<Map<Dimension, string>> {
  const { layer } = view.metrics;
  const table = layer.visibleTable(model.table);
  const visible = model.dimensions.filter(({ sql }) => layer.isVisible({ name: '', hops: [], model, sql }, model));
  const faults = new Map<Dimension, string>();
  if (!table || visible.length === 0) return faults;
  const refusalOfAll = (some: Dimension[]) =>
    refusalOf(
      view,
      `SELECT ${some.map(({ sql }, at) => `${sql} AS d${at}`).join(', ')} FROM ${spellTable(table, view.schema)}`,
    );
  if (!(await refusalOfAll(visible))) return faults;
  for (const dimension of visible) {
    const refusal = await refusalOfAll([dimension]);
    if (refusal) faults.set(dimension, refusal);
  }
  return faults;
}

export async function refusalOf(view: DatabaseView, sql: string): Promise<string | undefined> {
  try {
    await view.run(sql, { dryRun: true, lifted: 'all' });
    return undefined;
  } catch (error) {
    if (!isMendable(error)) throw error;
    return error.message.split('\n')[0];
  }
}
