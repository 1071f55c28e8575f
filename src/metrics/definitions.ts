import { z } from 'zod';
import { TIME_UNITS } from '../core/calendar.ts';

// What a database's metrics mean, in one form for dbt's two specs and for our own file. The names are MetricFlow's.
// An imported manifest is stored in this form, so a change that old rows do not fit needs a migration.

export const GRAINS = [...TIME_UNITS, 'fiscal_quarter', 'fiscal_year'] as const;
/** The length of the periods into which time is cut. */
export type Grain = (typeof GRAINS)[number];

const grainSchema = z.enum(GRAINS);
const windowSchema = z.object({ count: z.number(), unit: z.enum(TIME_UNITS) });
/** A length of time, such as 28 days. */
export type Window = z.infer<typeof windowSchema>;

/** Conditions in SQL, with calls such as `{{ Dimension('account__region') }}` in them. All must hold. */
const filters = z.array(z.string());

const entitySchema = z.object({
  name: z.string(),
  sql: z.string(),
  /** A `unique` key finds one row. A `natural` key finds one row at any one time, in a table that keeps history. */
  kind: z.enum(['unique', 'natural', 'foreign']),
});
/** A key. Two models join on the entities that have the same name. */
export type Entity = z.infer<typeof entitySchema>;

const dimensionSchema = z.object({
  name: z.string(),
  sql: z.string(),
  description: z.string().optional(),
  /** Only a time has a grain, which is the finest at which it may be read. */
  grain: z.enum(TIME_UNITS).optional(),
  /** Where both sides of a join have this dimension, they must agree in it. */
  isPartition: z.boolean().optional(),
  /** In a table that keeps history, this is when a row begins or ceases to hold. */
  validity: z.enum(['start', 'end']).optional(),
});
export type Dimension = z.infer<typeof dimensionSchema>;

const modelSchema = z.object({
  name: z.string(),
  /** The table's `tableId`. The SQL of entities, dimensions and measures is over this table's columns alone. */
  table: z.string(),
  /** What the names of its own dimensions start with, where it has no unique entity. */
  prefix: z.string().optional(),
  entities: z.array(entitySchema),
  dimensions: z.array(dimensionSchema),
});
/** A table, with the keys by which it joins others and the dimensions that it offers. */
export type SemanticModel = z.infer<typeof modelSchema>;

const measureSchema = z.object({
  model: z.string(),
  aggregate: z.enum(['sum', 'min', 'max', 'average', 'count_distinct', 'percentile']),
  sql: z.string(),
  /** `share` is from 0 to 1. A discrete percentile is one of the values, and any other may lie between two. */
  percentile: z.object({ share: z.number(), isDiscrete: z.boolean() }).optional(),
  /** The dimension that `metric_time` stands for. */
  time: z.string().optional(),
  /** For a balance, which does not add up over time: only the rows of the first or last date count, for each entity. */
  nonAdditive: z.object({ time: z.string(), choice: z.enum(['min', 'max']), entities: z.array(z.string()) }).optional(),
  filters,
  /** The value in place of NULL. */
  fill: z.number().optional(),
  /** A period without rows is listed too. */
  hasEveryPeriod: z.boolean().optional(),
});
/** One aggregate over the rows of one model. */
export type Measure = z.infer<typeof measureSchema>;

const inputSchema = z.object({
  metric: z.string(),
  /** The name by which the formula calls it. */
  alias: z.string(),
  filters,
  /** It is read this much earlier. */
  offset: windowSchema.optional(),
  /** It is read at the start of this period. */
  offsetToGrain: grainSchema.optional(),
});
export type Input = z.infer<typeof inputSchema>;

const common = {
  name: z.string(),
  label: z.string().optional(),
  description: z.string().optional(),
  /** It serves other metrics, and is not offered by itself. */
  isPrivate: z.boolean().optional(),
  /** The grain of `metric_time`, where a query gives none. */
  grain: grainSchema.optional(),
};

const metricSchema = z.discriminatedUnion('kind', [
  z.object({ ...common, kind: z.literal('simple'), measure: measureSchema }),
  // A ratio is a derived metric whose formula is a division.
  z.object({ ...common, kind: z.literal('derived'), formula: z.string(), inputs: z.array(inputSchema), filters }),
  z.object({
    ...common,
    kind: z.literal('cumulative'),
    measure: measureSchema,
    /** It covers this long, or the period of this grain so far. With neither, it covers all time. */
    window: windowSchema.optional(),
    toDate: grainSchema.optional(),
    /** Which of a period's daily values stands for the period. */
    periodValue: z.enum(['first', 'last', 'average']),
  }),
  z.object({
    ...common,
    kind: z.literal('conversion'),
    base: measureSchema,
    conversion: measureSchema,
    /** Pairs of a base's and a conversion's entities, dimensions or columns, which must be equal. */
    shared: z.array(z.tuple([z.string(), z.string()])),
    window: windowSchema.optional(),
    isRate: z.boolean(),
  }),
]);
export type Metric = z.infer<typeof metricSchema>;
export type MetricOf<Kind extends Metric['kind']> = Extract<Metric, { kind: Kind }>;

const querySchema = z.object({
  metrics: z.array(z.string()),
  /** Names such as `metric_time__month` and `account__region`. */
  groupBy: z.array(z.string()),
  where: filters,
  /** Both ends are inclusive. */
  start: z.string().optional(),
  end: z.string().optional(),
  /** Names of metrics or groups. A `-` in front sorts from the largest. */
  orderBy: z.array(z.string()),
  limit: z.number().optional(),
});
/** What one macro asks for. */
export type MetricQuery = z.infer<typeof querySchema>;

export const definitionsSchema = z.object({
  models: z.array(modelSchema),
  metrics: z.array(metricSchema),
  savedQueries: z.array(z.object({ name: z.string(), query: querySchema })),
  /** A table with a row for each day. Without one, the days are counted out in SQL. */
  spine: z.object({ table: z.string(), column: z.string() }).optional(),
});
export type Definitions = z.infer<typeof definitionsSchema>;

export const NO_DEFINITIONS: Definitions = { models: [], metrics: [], savedQueries: [] };
