import { z } from 'zod';

// The parts of dbt's semantic_manifest.json that we read. What is not set may be null, empty or absent.

const text = z.string().nullish();
const flag = z.boolean().nullish();
const name = z.string().transform((written) => written.toLowerCase());
const lowerCase = name.nullish();
/** dbt writes `expr: 1` and `expr: true` as they were typed. */
const expr = z.union([z.string(), z.number(), z.boolean()]).transform(String).nullish();
const list = <Item extends z.ZodType>(item: Item) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

const filter = z
  .object({ where_filters: list(z.object({ where_sql_template: z.string() })) })
  .nullish()
  .transform((given) => given?.where_filters.map((one) => one.where_sql_template) ?? []);
const window = z
  .object({ count: z.number(), granularity: z.string() })
  .nullish()
  .transform((given) => (given ? `${given.count} ${given.granularity}` : undefined));
const relation = z.object({ alias: z.string(), schema_name: text });

const aggregation = {
  agg: name,
  agg_params: z.object({ percentile: z.number().nullish(), use_discrete_percentile: flag }).nullish(),
  agg_time_dimension: lowerCase,
  non_additive_dimension: z
    .object({ name, window_choice: name.pipe(z.enum(['min', 'max'])), window_groupings: list(name) })
    .nullish(),
};
const gaps = { fill_nulls_with: z.number().nullish(), join_to_timespine: flag };

const modelSchema = z.object({
  name,
  node_relation: relation,
  defaults: z.object({ agg_time_dimension: lowerCase }).nullish(),
  primary_entity: lowerCase,
  entities: list(z.object({ name: z.string(), type: name, expr })),
  dimensions: list(
    z.object({
      name: z.string(),
      type: name,
      expr,
      description: text,
      is_partition: flag,
      type_params: z
        .object({ time_granularity: lowerCase, validity_params: z.object({ is_start: flag, is_end: flag }).nullish() })
        .nullish(),
    }),
  ),
  measures: list(
    z.object({ name: z.string(), expr, description: text, label: text, create_metric: flag, ...aggregation }),
  ),
});

const measureInput = z.object({ name, filter, ...gaps }).nullish();
const metricInput = z.object({ name, filter, alias: lowerCase, offset_window: window, offset_to_grain: lowerCase });

const metricSchema = z.object({
  name: z.string(),
  type: name,
  label: text,
  description: text,
  filter,
  time_granularity: lowerCase,
  type_params: z.object({
    measure: measureInput,
    metric_aggregation_params: z.object({ semantic_model: name, expr, ...aggregation }).nullish(),
    expr,
    ...gaps,
    is_private: flag,
    numerator: metricInput.nullish(),
    denominator: metricInput.nullish(),
    metrics: list(metricInput),
    window,
    grain_to_date: lowerCase,
    cumulative_type_params: z
      .object({
        window,
        grain_to_date: lowerCase,
        period_agg: name.pipe(z.enum(['first', 'last', 'average'])).nullish(),
        metric: metricInput.nullish(),
      })
      .nullish(),
    conversion_type_params: z
      .object({
        base_measure: measureInput,
        conversion_measure: measureInput,
        base_metric: metricInput.nullish(),
        conversion_metric: metricInput.nullish(),
        entity: name,
        calculation: lowerCase,
        window,
        constant_properties: list(z.object({ base_property: name, conversion_property: name })),
      })
      .nullish(),
  }),
});

export const manifestSchema = z.object({
  semantic_models: z.array(modelSchema),
  metrics: list(metricSchema),
  saved_queries: list(
    z.object({
      name,
      query_params: z.object({
        metrics: list(name),
        group_by: list(z.string()),
        where: filter,
        order_by: list(z.string()),
        limit: z.number().int().nonnegative().nullish(),
      }),
    }),
  ),
  project_configuration: z
    .object({
      time_spines: list(
        z.object({
          node_relation: relation,
          primary_column: z.object({ name: z.string(), time_granularity: lowerCase }),
          custom_granularities: list(z.object({ name })),
        }),
      ),
      time_spine_table_configurations: list(
        z.object({ location: z.string(), column_name: z.string(), grain: lowerCase }),
      ),
    })
    .nullish(),
});

export type Manifest = z.infer<typeof manifestSchema>;
export type DbtModel = z.infer<typeof modelSchema>;
export type DbtMetric = z.infer<typeof metricSchema>;
export type DbtMeasureInput = z.infer<typeof measureInput>;
export type DbtMetricInput = z.infer<typeof metricInput>;
export type DbtAggregation = z.infer<z.ZodObject<typeof aggregation>>;
