import type { DatabaseView } from '../database/database.ts';
import type { PromptExample } from '../prompt/build-prompt.ts';
import type { Dialect } from '../sql/dialect.ts';
import { QueryError } from '../sql/query-error.ts';
import { tokenize } from '../sql/tokens.ts';
import { schemaUsage } from '../sql/usage.ts';
import type { Pair } from '../store/example-set.ts';

/** The pair as a prompt shows it, or why it cannot be used now: its table is gone, say, or its column was hidden. */
export async function usableExample(view: DatabaseView, pair: Pair): Promise<PromptExample | { problem: string }> {
  const { question, sql, askedOn, timeZone = null } = pair;
  try {
    await view.run(sql, { dryRun: true });
  } catch (error) {
    if (!(error instanceof QueryError) || error.code === 'unavailable') throw error;
    return { problem: error.message };
  }
  const day = askedOn && dependsOnDate(pair, view.schema.dialect) ? { date: askedOn, timeZone } : undefined;
  return { question, sql, usage: schemaUsage(sql, view.schema), day };
}

/** True when the SQL has a year that its question does not state, as "last month" gives. */
export function dependsOnDate({ question, sql }: Pair, dialect: Dialect): boolean {
  const literals = tokenize(sql, dialect).filter(({ kind }) => kind === 'string' || kind === 'number');
  const years = literals.flatMap(({ text }) => /^'?((?:19|20)\d\d)(?:$|\D|[01]\d[0-3]\d'?$)/.exec(text)?.[1] ?? []);
  // "In 2025" is rightly written as "before 2026-01-01".
  return years.some((year) => !question.includes(year) && !question.includes(String(Number(year) - 1)));
}
