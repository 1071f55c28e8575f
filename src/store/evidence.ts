import { z } from 'zod';

// Evidence is saved inside an outcome, so its shape is a format of the store too.

/** A cell that is not NULL. */
export const valueSchema = z.object({
  type: z.enum(['number', 'text', 'boolean', 'date', 'binary']),
  text: z.string(),
});

const answerTypeSchema = z.object({
  scalar: z.enum(['text', 'integer', 'number', 'boolean', 'date', 'substring', 'json']),
  /** The number of values allowed, if the answer is a list. */
  list: z.object({ min: z.number(), max: z.number().optional() }).optional(),
  /** The only answers allowed, exactly as stored. */
  options: z.array(valueSchema).optional(),
  /** Texts that the query compares the answer with. The model may say others. */
  hints: z.array(z.string()).optional(),
  pattern: z.string().optional(),
  jsonSchema: z.record(z.string(), z.unknown()).optional(),
  isLong: z.boolean().optional(),
});
/** The form that an ingredient's answer must have. */
export type AnswerType = z.infer<typeof answerTypeSchema>;

const judgmentSchema = z.object({
  /** It is the same for this question about this input in any query, and with any model. */
  id: z.string(),
  input: z.string(),
  /** The answer that the query used, in words. Null is unknown or, for a join, no match. */
  answer: z.string().nullable(),
  /** Set where that answer is a person's. `by` is their Slack id, or null for the terminal. */
  overruled: z.object({ by: z.string().nullable(), modelAnswer: z.string().nullable() }).optional(),
});
/** The answer for one input of a map or a join, or a QA's only answer. */
export type Judgment = z.infer<typeof judgmentSchema>;

export const evidenceSchema = z.object({
  kind: z.enum(['map', 'qa', 'join']),
  question: z.string(),
  type: answerTypeSchema,
  judgments: z.array(judgmentSchema),
  /** The rows of its contexts, one on each line. */
  passages: z.array(z.string()),
});
/** All that a model read and answered for one ingredient of a BlendSQL query, so that people can check it. */
export type Evidence = z.infer<typeof evidenceSchema>;
