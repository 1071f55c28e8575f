import { z } from 'zod';
import { unitSchema } from '../sql/description.ts';

// What an asker can want done with an answer. These are stored with outcomes and schedules, so a change that old rows
// do not fit needs a migration.

export const showAsSchema = z.object({
  chart: z.enum(['pie', 'bar', 'line', 'none']).optional(),
  file: z.enum(['csv', 'excel']).optional(),
});
export type ShowAs = z.infer<typeof showAsSchema>;

export const timingSchema = z.object({
  every: z.enum(['day', 'weekday', 'week', 'month']),
  /** The day of the month, or of the week from 1 for Monday. */
  day: z.number().optional(),
  /** The time of day, as HH:MM. */
  time: z.string(),
});
export type Timing = z.infer<typeof timingSchema>;

const thresholdSchema = z.object({
  direction: z.enum(['below', 'above']),
  value: z.number(),
  /** Reaching the value is enough. */
  isInclusive: z.boolean().optional(),
  isPercent: z.boolean().optional(),
});
export type Threshold = z.infer<typeof thresholdSchema>;

export const alertSchema = z.object({
  /** Its value is in the unit that the figure is shown in, such as dollars or percent. */
  threshold: thresholdSchema,
  unit: unitSchema.optional(),
  /** Where the figure was when it was last looked at. It is `blank` if there was none. */
  state: z.enum(['within', 'past', 'blank']),
});
export type Alert = z.infer<typeof alertSchema>;

export const requestsSchema = z.object({
  repeat: timingSchema.optional(),
  /** The repeat takes the place of those that its asker has for the same query there. */
  isInstead: z.boolean().optional(),
  alert: thresholdSchema.optional(),
  /** What was asked for and cannot be done, in the asker's or the model's words. */
  impossible: z.array(z.string()).optional(),
  /** Nothing new was asked about the data, and its table and chart are already in the thread. */
  isAlreadyShown: z.boolean().optional(),
});
/** What is asked for once, and does not pass to a schedule's runs as `ShowAs` does. */
export type Requests = z.infer<typeof requestsSchema>;
