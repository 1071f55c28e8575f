import type { QueryResult } from '../sql/result.ts';
import type { Schema } from '../sql/schema.ts';
import type { Evidence, Judgment } from '../store/evidence.ts';
import type { Overruling } from '../store/judgments.ts';
import { distinctWarnings, type Warning } from '../store/outcome.ts';
import type { Blender } from './ask/blender.ts';
import type { Inferred, Ingredient } from './ingredient.ts';

/** A record of what the model was asked for one ingredient, from which the asker is told what a model judged. */
interface Judged {
  asked?: Pick<Evidence, 'question' | 'type' | 'passages'>;
  /** The judgment of each input that the model was asked about, by its id. */
  judgments: Map<string, Judgment>;
  /** For a map with a free answer: the one spelling that each answer is given. */
  spellings: Map<string, string>;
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
  /** The answers that people have given in place of a model's, by their judgments' ids. */
  overrulings: Map<string, Overruling>;
  /** A run without a blender is a dry run: names are resolved, no row is read, and every answer is NULL. */
  blender?: Blender;
  /** Runs plain SQL through the guard. */
  query(sql: string, options?: { maxRows?: number; dryRun?: boolean }): Promise<QueryResult>;
  /** Runs SQL that may still hold calls. */
  evaluate(sql: string): Promise<QueryResult>;
}

export function judgedBy(run: Run, ingredient: Ingredient): Judged {
  const judged = run.judged.get(ingredient) ?? { judgments: new Map(), spellings: new Map(), warnings: [] };
  run.judged.set(ingredient, judged);
  return judged;
}

/** Tells the asker what the model judged and what it could not answer, and gives the evidence for that. */
export function describeRun(run: Run) {
  const judged = new Set<string>();
  const warnings: Warning[] = [];
  const evidence = new Map<string, Evidence>();
  for (const [{ kind, question }, part] of run.judged) {
    const judgments = [...part.judgments.values()];
    warnings.push(...part.warnings);
    if (!part.asked || judgments.length === 0) continue;
    // A query may repeat an ingredient, as in its select list and its GROUP BY.
    evidence.set([...part.judgments.keys()].sort().join(), { kind, ...part.asked, judgments });

    const total = judgments.length;
    const values = `${total} ${total === 1 ? 'value' : 'values'}`;
    const found = judgments.filter(({ answer, overruled }) => (overruled ? overruled.modelAnswer : answer) !== null);
    const sentence =
      kind === 'join'
        ? `A model looked for a match for ${values}, and found ${found.length}.`
        : `A model answered “${question}”${kind === 'map' ? ` for ${values}` : rowsRead(part)}.`;
    const { length: overruled } = judgments.filter((judgment) => judgment.overruled);
    judged.add(overruled > 0 ? `${sentence} People overruled it on ${overruled}.` : sentence);

    const { length: missed } = judgments.filter(({ answer, overruled }) => answer === null && !overruled);
    if (kind === 'join' || missed === 0) continue;
    warnings.push({ kind: 'unusable-answers', question, ...(kind === 'map' && { values: { missed, total } }) });
  }
  return { judged: [...judged], warnings: distinctWarnings(warnings), evidence: [...evidence.values()] };
}

function rowsRead({ read }: Judged): string {
  if (!read?.rows) return '';
  const inParts = `, which it read in ${read.parts} parts. Any count that it gives is an estimate`;
  return ` from ${read.rows} ${read.rows === 1 ? 'row' : 'rows'}${read.parts > 1 ? inParts : ''}`;
}
