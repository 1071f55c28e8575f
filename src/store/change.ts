import { z } from 'zod';

const periodSchema = z.object({ from: z.number(), until: z.number() });

const figuresSchema = z.object({
  /** Null for a ratio that has nothing to divide by. */
  before: z.number().nullable(),
  after: z.number().nullable(),
  /** How much of the whole change falls to these rows. */
  contribution: z.number(),
});

const conditionSchema = z.object({ dimension: z.string(), label: z.string(), value: z.string().nullable() });
const countsSchema = z.tuple([z.number(), z.number()]);

const segmentSchema = figuresSchema.extend({
  conditions: z.array(conditionSchema),
  /** For a ratio: whether the segment's own ratio moved, or its share of the denominator, or both. */
  effect: z.enum(['rate', 'mix', 'both']).optional(),
  shares: z.tuple([z.number(), z.number()]).optional(),
  /** Set if its rows stop early, as they do when a load fails. */
  lastDay: z.number().optional(),
});
export type ChangedSegment = z.infer<typeof segmentSchema>;

export const changeSchema = z.object({
  /** The metric's label, or a name for a plain query's figure. */
  metric: z.string(),
  /** A `sum` grows with the length of its period. A `level` is a balance, or a count of different things. */
  kind: z.enum(['sum', 'level', 'ratio']),
  /** Each period's figure is that of one date, so no period is cut short. */
  isBalance: z.boolean(),
  /** The periods that were compared. They are shorter than those asked for if the later one is not all there. */
  periods: z.tuple([periodSchema, periodSchema]),
  isUnfinished: z.boolean(),
  /** Set if the data stops early in the later period, or starts late in the earlier one. */
  lastDay: z.number().optional(),
  firstDay: z.number().optional(),
  /** The rows seem to be those of whole months, and a period ends inside a month. */
  splitsMonths: z.boolean().optional(),
  /** The period in which one of a formula's inputs has no rows. */
  sideWithoutPart: z.literal([0, 1]).optional(),
  /** The dimensions that were searched. */
  dimensions: z.array(z.string()),
  /** The columns that the search read, by table. */
  columnsSearched: z.array(z.tuple([z.string(), z.array(z.string())])).optional(),
  whole: figuresSchema,
  /** The segments that stand out, the best explanation first. No two share a row. */
  drivers: z.array(segmentSchema),
  rest: figuresSchema,
  /** Where chance cannot be measured and nothing stands out: the segment that differs most. */
  untested: segmentSchema.optional(),
  /**
   * Set if the figure's conditions leave out a very different share of the first driver's rows in the two periods.
   * `rows` have the value that is left out, and `of` counts the driver's rows with any value.
   */
  leftOut: z.object({ condition: conditionSchema, rows: countsSchema, of: countsSchema }).optional(),
});
/** How a metric changed between two periods, and where. `present/change.ts` puts it in words. */
export type Change = z.infer<typeof changeSchema>;
