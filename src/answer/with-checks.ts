import { isBlendSql } from '../blend/scan.ts';
import { checkAnswer } from './checks/check-answer.ts';
import { explainQuery } from './explain/explain-query.ts';
import type { Answered } from './outcome.ts';
import type { Trial } from './try-query.ts';

/** Explains and checks a query that is not up for repair. It may be right, and today's data still have a gap or a tie. */
export async function withChecks<A extends Answered>(
  { view, today, signal }: Pick<Trial, 'view' | 'today' | 'signal'>,
  answer: A,
): Promise<A> {
  const { sql, result } = answer;
  const doubts = isBlendSql(sql, view.schema.dialect)
    ? []
    : await view.inTurn((held) => checkAnswer({ view: held, sql, result, today, signal }), signal);
  const warnings = [...new Set([...answer.warnings, ...doubts.map(({ warning }) => warning)])];
  return { ...answer, warnings, explanation: explainQuery(sql, view.schema) };
}
