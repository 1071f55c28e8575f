import type { QueryResult } from '../sql/result.ts';
import type { Schema } from '../sql/schema.ts';
import { distinctWarnings, type Warning } from '../store/outcome.ts';
import type { Blender } from './ask/blender.ts';
import type { Inferred, Ingredient } from './ingredient.ts';

/** A record of what the model was asked for one ingredient, from which the asker is told what a model judged. */
interface Judged {
  /** For each input that the model was asked about, whether it gave a usable answer. */
  inputs: Map<string, boolean>;
  warnings: Warning[];
  /** For a QA: how many rows the model read, and among how many requests they were split. */
  read?: { rows: number; parts: number };
}

/** One evaluation of a BlendSQL query, shared by all its subqueries. */
export interface Run {
  schema: Schema;
  ingredients: Ingredient[];
  /** The type that the surrounding SQL implies for each ingredient, or undefined if it implies none. */
  inferred: Map<Ingredient, Inferred | undefined>;
  judged: Map<Ingredient, Judged>;
  /** A run without a blender is a dry run: names are resolved, no row is read, and every answer is NULL. */
  blender?: Blender;
  /** Runs plain SQL through the guard. */
  query(sql: string, options?: { maxRows?: number; dryRun?: boolean }): Promise<QueryResult>;
  /** Runs SQL that may still hold calls. */
  evaluate(sql: string): Promise<QueryResult>;
}

export function judgedBy(run: Run, ingredient: Ingredient): Judged {
  const judged = run.judged.get(ingredient) ?? { inputs: new Map(), warnings: [] };
  run.judged.set(ingredient, judged);
  return judged;
}

/** Tells the asker what the model judged, and what it could not answer. */
export function describeRun(run: Run) {
  const judged = new Set<string>();
  const warnings: Warning[] = [];
  for (const [{ kind, question }, part] of run.judged) {
    const count = (n: number) => `${n} ${n === 1 ? 'value' : 'values'}`;
    const { size } = part.inputs;
    const missed = [...part.inputs.values()].filter((isAnswered) => !isAnswered).length;
    warnings.push(...part.warnings);
    if (size === 0) continue;
    if (kind === 'join') judged.add(`A model looked for a match for ${count(size)}, and found ${size - missed}.`);
    else judged.add(`A model answered “${question}”${kind === 'map' ? ` for ${count(size)}` : rowsRead(part)}.`);
    if (kind === 'join' || missed === 0) continue;
    warnings.push({ kind: 'unusable-answers', question, ...(kind === 'map' && { values: { missed, total: size } }) });
  }
  return { judged: [...judged], warnings: distinctWarnings(warnings) };
}

function rowsRead({ read }: Judged): string {
  if (!read?.rows) return '';
  const inParts = `, which it read in ${read.parts} parts. Any count that it gives is an estimate`;
  return ` from ${read.rows} ${read.rows === 1 ? 'row' : 'rows'}${read.parts > 1 ? inParts : ''}`;
}
