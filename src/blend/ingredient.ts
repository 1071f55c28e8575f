import { createRequire } from 'node:module';
import type { Value } from '../catalog/profile-table.ts';
import { QueryError } from '../sql/query-error.ts';
import type { AnswerType } from '../store/evidence.ts';

/** One `{{Name(…)}}` of a BlendSQL query, whose value a model supplies. */
export interface Ingredient {
  /** A map gives a value for each row, a QA one for the whole query, and a join pairs the values of two columns. */
  kind: 'map' | 'qa' | 'join';
  /** All of it as it was written, with its braces. */
  written: string;
  /** For a join, this is the criterion for a match, which may be empty. */
  question: string;
  /** SQL expressions over the enclosing query's rows: a map's inputs, or a join's left and right. */
  inputs: string[];
  /** The data that the model reads in order to answer. */
  contexts: Source[];
  /** The only answers that are allowed. */
  options?: Source;
  /** A join's left side, where it was given as a query. */
  leftQuery?: string;
  /** What arguments such as `return_type` say of the answer. They override an inferred type. */
  stated: Partial<AnswerType>;
  valueLimit?: number;
}

/** Where a context or a set of options comes from. */
export type Source = { query: string } | { column: string } | { values: Value[] };

export type Scalar = AnswerType['scalar'];

/** What the SQL around an ingredient implies about its answer. */
export interface Inferred extends Partial<Pick<AnswerType, 'scalar' | 'list' | 'hints'>> {
  /** The column that the answer is compared with, whose values are then its options. */
  column?: string;
}

export type Answer = Value | Value[] | null;

/** One value for each of an ingredient's inputs, as text. */
export type Tuple = (string | null)[];

export function distinctTuples(tuples: Tuple[]): Tuple[] {
  return [...new Map(tuples.map((tuple) => [JSON.stringify(tuple), tuple])).values()];
}

/** RE2 runs in linear time, so no pattern can stall the bot. It is loaded only here, since few queries need it. */
export function compilePattern(pattern: string) {
  const { RE2JS }: typeof import('re2js') = createRequire(import.meta.url)('re2js');
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    throw blendError(`regex cannot be used: ${error.message}`);
  }
}

/** A fault in a query that its writer can repair, and that was found here and not by the database. */
export class BlendError extends QueryError {}

export function blendError(message: string): BlendError {
  return new BlendError('invalid', message);
}
