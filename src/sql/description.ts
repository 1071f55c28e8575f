import { z } from 'zod';

// What a query and the definitions say about a result, so that it can be shown in a business's own terms. It is stored
// with the result, so a change that old rows do not fit needs a migration.

export const unitSchema = z.object({
  /** A `ratio` is shown as a percentage. */
  kind: z.enum(['money', 'ratio']),
  /** The currency's sign or code, if it is known. */
  sign: z.string().optional(),
  /** The numbers count hundredths, as cents and percentages do. */
  isInHundredths: z.boolean(),
});
export type Unit = z.infer<typeof unitSchema>;

/** A stretch of wall-clock time, from one time up to another. An end that is left out is open. */
const stretchSchema = z.object({
  from: z.number().optional(),
  until: z.number().optional(),
  /** It reaches into the present, so more may yet be added to it. */
  isRunning: z.boolean().optional(),
});
export type Stretch = z.infer<typeof stretchSchema>;

const periodsSchema = z.object({
  unit: z.enum(['day', 'week', 'month', 'quarter', 'year']),
  /** Set for fiscal quarters and years: the month in which the year starts, from 1 for January. */
  fiscalMonth: z.number().optional(),
  /** Set where the values only number the months or quarters: the place of the column that has their year. */
  yearColumn: z.number().optional(),
  /** The query takes only some of each period, such as its first half or its Mondays. */
  isInPart: z.boolean().optional(),
  /** It is the time of the figures beside it, as the month of a sale is and the month in which its buyer joined is not. */
  isOfFigures: z.boolean(),
  /** The time that the query and the data cover. A period that reaches out of it is not all there. */
  covered: stretchSchema,
});
export type Periods = z.infer<typeof periodsSchema>;

const meaningSchema = z.object({
  /** The column's name for people. */
  label: z.string(),
  unit: unitSchema.optional(),
  /** Whether the sum of its values means something, as it does for sums and counts. */
  addsUp: z.boolean().optional(),
  /** Set where each value stands for a period, and is its start. */
  periods: periodsSchema.optional(),
});
export type Meaning = z.infer<typeof meaningSchema>;

export const descriptionSchema = z.object({
  columns: z.array(meaningSchema),
  /** The one period that all the figures are for. */
  period: stretchSchema.optional(),
  /** What the rows are, as in "orders", where each is one row of a table. */
  things: z.string().optional(),
  /** The column by which the rows are sorted first. */
  sortedBy: z.object({ column: z.number(), isDescending: z.boolean() }).optional(),
  /** A limit may have left rows out. */
  isLimited: z.boolean(),
  /** The rows may not be of one kind, as where some are totals of others, so they are not to be compared. */
  isMixed: z.boolean(),
  timeZone: z.string(),
});
export type Description = z.infer<typeof descriptionSchema>;
