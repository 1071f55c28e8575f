import { isBlendSql } from '../blend/parse/read-ingredients.ts';
import type { DatabaseView } from '../database/database-view.ts';
import { distinctWarnings, type Outcome, type Warning } from '../store/outcome.ts';
import { checkAnswer, warningOf } from './checks/check-answer.ts';
import { explainQuery } from './explain/explain-query.ts';
import type { Trial } from './strategies/conversation.ts';
import { answerWithSql } from './strategies/write-query.ts';

/** Runs, explains and checks a query that is not up for repair. It may be right, and today's data still have a gap or a tie. */
export function answerChecked(
  trial: Pick<Trial, 'view' | 'today' | 'signal'> & Partial<Trial>,
  query: { sql: string; warnings?: Warning[]; isTyped?: boolean },
): Promise<Outcome> {
  const { today, signal } = trial;
  const { sql, isTyped } = query;
  const isBlend = isBlendSql(sql, trial.view.schema.dialect);
  async function answer(view: DatabaseView): Promise<Outcome> {
    const outcome = await answerWithSql({ ...trial, view }, query);
    if (outcome.status !== 'answered') return outcome;
    const doubts = isBlend ? [] : await checkAnswer({ view, sql, result: outcome.result, today, signal, isTyped });
    const warnings = distinctWarnings([...outcome.warnings, ...doubts.map(warningOf)]);
    return { ...outcome, warnings, explanation: isTyped ? undefined : explainQuery(sql, view.schema) };
  }
  // BlendSQL would keep the turn while it waits for a model.
  return isBlend ? answer(trial.view) : trial.view.inSlot(answer, signal);
}
