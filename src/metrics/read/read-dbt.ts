import { isShorterThanDay, timeUnitNamed } from '../../core/calendar.ts';
import { oneLine } from '../../core/text.ts';
import { QueryError } from '../../sql/query-error.ts';
import { type Schema, type Table, tableId } from '../../sql/schema.ts';
import { embeddable } from '../../sql/statement.ts';
import type { Definitions, Grain, Input, Measure, Metric, SemanticModel } from '../definitions.ts';
import { grainNamed } from '../grains.ts';
import { metricError, readChain } from '../language/calls.ts';
import { nameIn } from '../language/references.ts';
import type { DbtAggregation, DbtMeasureInput, DbtMetric, DbtMetricInput, DbtModel, Manifest } from './dbt-format.ts';
import { aggregation, columnNamed, conversionInput, cumulativeInput, expressionOver, readWindow } from './measures.ts';

/**
 * Turns a manifest of either spec into definitions for this database. `leftOut` has a line for each thing in it that
 * cannot be used, which says why.
 */
export function readDbt(manifest: Manifest, schema: Schema): { definitions: Definitions; leftOut: string[] } {
  const reader = new DbtReader(manifest, schema);
  const leftOut: string[] = [];
  function each<Given extends { name: string }, Read>(
    kind: string,
    all: Given[],
    read: (given: Given) => Read,
  ): Read[] {
    const seen = new Set<string>();
    return all.flatMap((given) => {
      try {
        if (seen.has(given.name.toLowerCase())) throw metricError('An earlier one has the same name.');
        seen.add(given.name.toLowerCase());
        return [read(given)];
      } catch (error) {
        if (!(error instanceof QueryError)) throw error;
        leftOut.push(`${kind} ${given.name}: ${error.message}`);
        return [];
      }
    });
  }

  const definitions = {
    models: each('semantic model', manifest.semantic_models, (model) => reader.model(model)),
    metrics: [
      ...each('metric', manifest.metrics, (metric) => reader.metric(metric)),
      ...each('metric', reader.measuresThatAreMetrics(), (measure) => reader.metricFor(measure)),
    ],
    savedQueries: each('saved query', manifest.saved_queries, ({ name, query_params: given }) => {
      const names = (calls: string[]) =>
        calls.map((call) => (call.includes('(') ? nameIn(readChain(call)) : call).toLowerCase());
      const { metrics, where, limit } = given;
      return {
        name,
        query: {
          metrics,
          where,
          groupBy: names(given.group_by),
          orderBy: names(given.order_by),
          limit: limit ?? undefined,
        },
      };
    }),
    spine: reader.spine(),
  };
  const custom = manifest.project_configuration?.time_spines.flatMap((spine) => spine.custom_granularities) ?? [];
  for (const { name } of custom) {
    leftOut.push(
      `custom grain ${name}: These are not read. A database's calendar gives fiscal_quarter and fiscal_year.`,
    );
  }
  return { definitions, leftOut };
}

class DbtReader {
  readonly #manifest: Manifest;
  readonly #schema: Schema;
  readonly #metrics: Map<string, DbtMetric>;
  readonly #measures: Map<string, DbtModel['measures'][number] & { model: DbtModel }>;

  constructor(manifest: Manifest, schema: Schema) {
    this.#manifest = manifest;
    this.#schema = schema;
    this.#metrics = new Map(manifest.metrics.toReversed().map((metric) => [metric.name.toLowerCase(), metric]));
    const measures = manifest.semantic_models.flatMap((model) =>
      model.measures.map((measure) => ({ ...measure, model })),
    );
    this.#measures = new Map(measures.map((measure) => [measure.name.toLowerCase(), measure]));
  }

  model(model: DbtModel): SemanticModel {
    const table = this.#tableOf(model);
    const part = ({ name, expr }: { name: string; expr?: string | null }) => ({
      name: name.toLowerCase(),
      sql: expressionOver(table, expr ?? name, this.#schema),
    });
    return {
      name: model.name,
      table: tableId(table, this.#schema),
      prefix: model.primary_entity ?? undefined,
      entities: model.entities.map((entity) => {
        const { type } = entity;
        return {
          ...part(entity),
          kind: type === 'primary' || type === 'unique' ? 'unique' : type === 'natural' ? type : 'foreign',
        };
      }),
      dimensions: model.dimensions.map((dimension) => {
        const { time_granularity: grain, validity_params: validity } = dimension.type_params ?? {};
        return {
          ...part(dimension),
          description: oneLine(dimension.description ?? '') || undefined,
          // What is finer than a second is read by the second.
          grain: dimension.type === 'time' ? (timeUnitNamed(grain ?? 'day') ?? 'second') : undefined,
          isPartition: dimension.is_partition || undefined,
          validity: validity?.is_start ? 'start' : validity?.is_end ? 'end' : undefined,
        };
      }),
    };
  }

  metric(metric: DbtMetric): Metric {
    const { type, type_params: given, filter: filters } = metric;
    const common = {
      name: metric.name.toLowerCase(),
      label: oneLine(metric.label ?? '') || undefined,
      description: oneLine(metric.description ?? '') || undefined,
      isPrivate: given.is_private || undefined,
      grain: grain(metric.time_granularity),
    };
    if (type === 'simple') return { ...common, kind: 'simple', measure: this.#ownMeasure(metric) };
    if (type === 'ratio') {
      const { numerator, denominator } = given;
      if (!numerator || !denominator) throw metricError('It lacks a numerator or a denominator.');
      const inputs = [input({ ...numerator, alias: 'numerator' }), input({ ...denominator, alias: 'denominator' })];
      return { ...common, kind: 'derived', formula: 'numerator / denominator', inputs, filters };
    }
    if (type === 'derived') {
      const formula = embeddable(given.expr ?? '', this.#schema.dialect);
      return { ...common, kind: 'derived', formula, inputs: given.metrics.map(input), filters };
    }
    if (type === 'cumulative') {
      const params = given.cumulative_type_params;
      const windowText = params?.window ?? given.window;
      const window = windowText === undefined ? undefined : readWindow(windowText);
      const toDate = grain(params?.grain_to_date ?? given.grain_to_date);
      if (window && toDate) throw metricError('It has both a window and a grain_to_date.');
      if (window && isShorterThanDay(window.unit)) throw metricError('A window shorter than a day is not supported.');
      const measure = cumulativeInput(withFilters(this.#inputMeasure(given.measure, params?.metric), filters));
      return { ...common, kind: 'cumulative', measure, window, toDate, periodValue: params?.period_agg ?? 'first' };
    }
    const params = given.conversion_type_params;
    if (type !== 'conversion' || !params) throw metricError(`The type ${type} is not supported.`);
    const constants = params.constant_properties.map((pair): [string, string] => [
      pair.base_property,
      pair.conversion_property,
    ]);
    return {
      ...common,
      kind: 'conversion',
      base: conversionInput(withFilters(this.#inputMeasure(params.base_measure, params.base_metric), filters)),
      conversion: conversionInput(this.#inputMeasure(params.conversion_measure, params.conversion_metric)),
      shared: [[params.entity, params.entity], ...constants],
      window: params.window === undefined ? undefined : readWindow(params.window),
      isRate: params.calculation !== 'conversions',
    };
  }

  /** The measures with `create_metric`, for which dbt has not already listed a metric. */
  measuresThatAreMetrics() {
    return [...this.#measures].flatMap(([name, measure]) =>
      measure.create_metric && !this.#metrics.has(name) ? measure : [],
    );
  }

  metricFor(given: DbtModel['measures'][number] & { model: DbtModel }): Metric {
    const { name, label, description } = given;
    const measure = this.#measure(given.model, given, given.expr ?? name);
    return {
      name: name.toLowerCase(),
      label: label ?? undefined,
      description: oneLine(description ?? '') || undefined,
      kind: 'simple',
      measure,
    };
  }

  /** Undefined if the database has no spine by day, since days can then be counted out in SQL. */
  spine(): Definitions['spine'] {
    const { time_spines: spines = [], time_spine_table_configurations: older = [] } =
      this.#manifest.project_configuration ?? {};
    const candidates = [
      ...spines.map(({ node_relation, primary_column }) => ({
        ...node_relation,
        column: primary_column.name,
        grain: primary_column.time_granularity,
      })),
      ...older.map(({ location, column_name: column, grain }) => {
        const [alias = '', schema_name] = location.replace(/["`]/g, '').split('.').reverse();
        return { alias, schema_name, column, grain };
      }),
    ];
    return candidates.flatMap((spine) => {
      const table = spine.grain === 'day' ? findTable(this.#schema, spine) : undefined;
      const column = table && columnNamed(table, spine.column);
      return column ? { table: tableId(table, this.#schema), column: column.name } : [];
    })[0];
  }

  #ownMeasure({ name, type_params: given, filter }: DbtMetric): Measure {
    const params = given.metric_aggregation_params;
    if (given.measure || !params) return withFilters(this.#inputMeasure(given.measure, undefined), filter);
    const model = this.#manifest.semantic_models.find((one) => one.name === params.semantic_model);
    if (!model) throw metricError(`There is no semantic model ${params.semantic_model}.`);
    return withFilters(
      { ...this.#measure(model, params, given.expr ?? params.expr ?? name), ...gapsOf(given) },
      filter,
    );
  }

  /** The older spec names a measure, and the newer one a simple metric. */
  #inputMeasure(older: DbtMeasureInput, newer: DbtMetricInput | null | undefined): Measure {
    if (older) {
      const given = this.#measures.get(older.name);
      if (!given) throw metricError(`There is no measure ${older.name}.`);
      return withFilters(
        { ...this.#measure(given.model, given, given.expr ?? given.name), ...gapsOf(older) },
        older.filter,
      );
    }
    const metric = newer && this.#metrics.get(newer.name);
    if (!newer || metric?.type !== 'simple') throw metricError('It needs a measure or a simple metric to work on.');
    if (newer.offset_window || newer.offset_to_grain) throw metricError('An offset on its input is not supported.');
    return withFilters(this.#ownMeasure(metric), newer.filter);
  }

  #measure(model: DbtModel, given: DbtAggregation, expr: string): Measure {
    const { agg, agg_params: params, non_additive_dimension: nonAdditive } = given;
    const share = params?.percentile ?? undefined;
    const percentile =
      share === undefined ? undefined : { share, isDiscrete: params?.use_discrete_percentile === true };
    return {
      model: model.name,
      ...aggregation(agg, expressionOver(this.#tableOf(model), expr, this.#schema), percentile),
      time: given.agg_time_dimension ?? model.defaults?.agg_time_dimension ?? undefined,
      nonAdditive: nonAdditive
        ? { time: nonAdditive.name, choice: nonAdditive.window_choice, entities: nonAdditive.window_groupings }
        : undefined,
      filters: [],
    };
  }

  #tableOf({ node_relation: relation }: DbtModel): Table {
    const table = findTable(this.#schema, relation);
    if (!table)
      throw metricError(`The database has no table ${[relation.schema_name ?? [], relation.alias].flat().join('.')}.`);
    return table;
  }
}

/** A manifest is often made for another dbt target, so where the database lacks its schema, a clear name will do. */
function findTable({ tables }: Schema, { alias, schema_name: schema }: DbtModel['node_relation']): Table | undefined {
  const same = (a: string, b: string | null | undefined) => a.toLowerCase() === b?.toLowerCase();
  const inSchema = tables.filter((table) => same(table.schema, schema));
  const named = (inSchema.length > 0 ? inSchema : tables).filter(({ name }) => same(name, alias));
  const [table, another] = named.length > 1 ? named.filter(({ name }) => name === alias) : named;
  return another ? undefined : table;
}

function input({ name, alias, filter, offset_window: offset, offset_to_grain: toGrain }: DbtMetricInput): Input {
  if (offset && toGrain) throw metricError(`Its input ${name} has both an offset_window and an offset_to_grain.`);
  return {
    metric: name,
    alias: alias ?? name,
    filters: filter,
    offset: offset === undefined ? undefined : readWindow(offset),
    offsetToGrain: grain(toGrain),
  };
}

function grain(name: string | null | undefined): Grain | undefined {
  const known = grainNamed(name ?? undefined);
  if (name && !known) throw metricError(`The grain ${name} is not supported.`);
  return known;
}

function gapsOf(given: { fill_nulls_with?: number | null; join_to_timespine?: boolean | null }) {
  return { fill: given.fill_nulls_with ?? undefined, hasEveryPeriod: given.join_to_timespine || undefined };
}

function withFilters(measure: Measure, filters: string[]): Measure {
  return { ...measure, filters: [...measure.filters, ...filters] };
}
