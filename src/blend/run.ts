import type { QueryResult } from '../sql/result.ts';
import type { Schema } from '../sql/schema.ts';
import type { Blender } from './ask/blender.ts';
import type { Inferred, Ingredient } from './ingredient.ts';

/** What a model made of one ingredient. */
export interface Judged {
  /** By input, whether it got an answer. */
  inputs: Map<string, boolean>;
  warnings: Set<string>;
}

/** One evaluation of a BlendSQL query, shared by all its subqueries. */
export interface Run {
  schema: Schema;
  ingredients: Ingredient[];
  inferred: Map<Ingredient, Inferred | undefined>;
  judged: Map<Ingredient, Judged>;
  /** Without one, this is a dry run: names are resolved, no row is read, and every answer is NULL. */
  blender?: Blender;
  /** Runs plain SQL through the guard. */
  query(sql: string, options?: { maxRows?: number; dryRun?: boolean }): Promise<QueryResult>;
  /** Runs SQL that may still hold calls. */
  evaluate(sql: string): Promise<QueryResult>;
}

export function judgedBy(run: Run, ingredient: Ingredient): Judged {
  const judged = run.judged.get(ingredient) ?? { inputs: new Map(), warnings: new Set() };
  run.judged.set(ingredient, judged);
  return judged;
}
