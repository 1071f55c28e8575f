import { z } from 'zod';
import { GRAINS } from '../definitions.ts';

// Metrics as a team without dbt writes them: see docs/metrics.md. They are stored as they were written, so a change
// that old rows do not fit needs a migration.

export const AGGREGATES = ['sum', 'count', 'count_distinct', 'average', 'min', 'max', 'median', 'percentile'] as const;
/** Each metric has exactly one of these keys, which says what kind it is. */
const KINDS = [...AGGREGATES, 'formula', 'cumulative', 'conversion'] as const;
/** The keys that go with each kind, besides `label` and `description`. */
const KEYS_OF = {
  formula: ['inputs', 'where'],
  cumulative: ['window', 'to_date', 'where'],
  conversion: ['where'],
  simple: ['table', 'time', 'where', 'balance', 'balance_per', 'fill'],
};

export const nameSchema = z
  .string()
  .regex(
    /^\p{Ll}[\p{Ll}\p{Lo}\d]*(_[\p{Ll}\p{Lo}\d]+)*$|^\p{Lo}[\p{Lo}\d_]*$/u,
    'A name is lower-case words joined by _, such as net_revenue',
  );
/** YAML reads `count: 1` as a number. */
const sql = z.union([z.string(), z.number()]);
const oneOrMore = z.union([z.string(), z.array(z.string())]);

export const ownMetricSchema = z
  .strictObject({
    label: z.string().optional(),
    description: z.string().optional(),
    table: z.string().optional(),
    sum: sql.optional(),
    count: sql.optional(),
    count_distinct: sql.optional(),
    average: sql.optional(),
    min: sql.optional(),
    max: sql.optional(),
    median: sql.optional(),
    percentile: z.strictObject({ of: z.string(), share: z.number() }).optional(),
    where: oneOrMore.optional(),
    time: z.string().optional(),
    balance: z.enum(['first', 'last']).optional(),
    balance_per: oneOrMore.optional(),
    fill: z.number().optional(),
    formula: z.string().optional(),
    inputs: z
      .record(
        nameSchema,
        z.strictObject({
          metric: z.string(),
          where: oneOrMore.optional(),
          offset: z.string().optional(),
          start_of: z.enum(GRAINS).optional(),
        }),
      )
      .optional(),
    cumulative: z.string().optional(),
    window: z.string().optional(),
    to_date: z.enum(GRAINS).optional(),
    conversion: z
      .strictObject({
        from: z.string(),
        to: z.string(),
        /** A column of both tables, or the first table's and then the second's. */
        key: z.union([z.string(), z.tuple([z.string(), z.string()])]),
        within: z.string().optional(),
        gives: z.enum(['rate', 'count']).optional(),
      })
      .optional(),
  })
  .superRefine((metric, context) => {
    const [kind, another] = KINDS.filter((key) => metric[key] !== undefined);
    if (!kind || another) return context.addIssue(`A metric needs exactly one of: ${KINDS.join(', ')}`);
    const own = KEYS_OF[kind === 'formula' || kind === 'cumulative' || kind === 'conversion' ? kind : 'simple'];
    const stray = Object.keys(metric).find((key) => ![kind, 'label', 'description', ...own].includes(key));
    if (stray) context.addIssue({ code: 'custom', path: [stray], message: `${stray} does not go with ${kind}` });
  });
export type OwnMetric = z.infer<typeof ownMetricSchema>;

export const ownMetricsSchema = z.object({
  metrics: z.record(nameSchema, ownMetricSchema),
  /** For each table, dimensions that are worked out from its columns. */
  dimensions: z.record(z.string(), z.record(nameSchema, z.string())),
});
export type OwnMetrics = z.infer<typeof ownMetricsSchema>;

export const NO_OWN_METRICS: OwnMetrics = { metrics: {}, dimensions: {} };
