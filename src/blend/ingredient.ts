import { RE2JS } from 're2js';
import type { Value } from '../catalog/profile-table.ts';
import { QueryError } from '../sql/query-error.ts';

/** Where a context or a set of options comes from. */
export type Source = { query: string } | { column: string } | { values: Value[] };

export interface Ingredient {
  kind: 'map' | 'qa' | 'join';
  /** A join's criterion, which may be empty. */
  question: string;
  /** SQL expressions over the enclosing query's rows: a map's inputs, or a join's left and right. */
  inputs: string[];
  contexts: Source[];
  options?: Source;
  /** A join's left side, where it was given as a query. */
  leftQuery?: string;
  stated: Partial<AnswerType>;
  valueLimit?: number;
}

export type Scalar = 'text' | 'integer' | 'number' | 'boolean' | 'date' | 'substring' | 'json';

/** What counts as an answer. It survives JSON, and is part of the cache's key. */
export interface AnswerType {
  scalar: Scalar;
  /** How many values, where the answer is a list. */
  list?: { min: number; max?: number };
  /** The only answers allowed, exactly as stored. */
  options?: Value[];
  /** Texts that the query compares the answer with. The model may say others. */
  hints?: string[];
  pattern?: string;
  jsonSchema?: object;
  isLong?: boolean;
}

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

/** RE2 runs in linear time, so no pattern can stall the bot. */
export function compilePattern(pattern: string): RE2JS {
  try {
    return RE2JS.compile(pattern);
  } catch (error) {
    throw blendError(`regex cannot be used: ${(error as Error).message}`);
  }
}

/** A fault in a query that its writer can mend. */
export function blendError(message: string): QueryError {
  return new QueryError('invalid', message);
}
