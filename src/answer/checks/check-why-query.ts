import { wallClock } from '../../core/calendar.ts';
import { withSameMarks } from '../../sql/lifting-comment.ts';
import { QueryError } from '../../sql/query-error.ts';
import { readWhyQuery, totalSql, type WhyQuery } from '../why/query/read-query.ts';
import type { Check } from './check.ts';
import { ALL_CHECKS, type AnswerToCheck, checkAnswer, type Doubt } from './check-answer.ts';
import { unusedNumber } from './filters/unused-number.ts';
import { withRuleEffects } from './rule-effects.ts';
import { askedPeriod } from './time/asked-period.ts';
import { fiscalYear, weekStart } from './time/calendar.ts';
import { uncoveredPeriod } from './time/uncovered-period.ts';

/** The search sees to the periods itself, and the number in "why did it fall 12%?" is no condition. */
const NOT_FOR_WHY: Check[] = [askedPeriod, uncoveredPeriod, fiscalYear, weekStart, unusedNumber];

/** Checks a plain query that asks why its figure changed, as a query for that figure over both periods. */
export async function checkWhyQuery(answer: AnswerToCheck, query: WhyQuery): Promise<Doubt[]> {
  const { view, today, signal } = answer;
  const checks = (answer.checks ?? ALL_CHECKS).filter(([check]) => !NOT_FOR_WHY.includes(check));
  if (checks.length === 0) return [];
  const sql = withSameMarks(totalSql(query, view.metrics.layer), answer.sql, view.schema.dialect);
  const start = performance.now();
  const result = await view.run(sql, { signal });
  const total: AnswerToCheck = {
    ...answer,
    sql,
    result,
    checks,
    queryMs: performance.now() - start,
    isResultUnseen: true,
    // Another reading is offered only if its change can be explained too, and by the same date.
    readingAsWritten(reading) {
      try {
        const { time } = readWhyQuery(reading, view.schema, wallClock(today));
        return time.label === query.time.label ? reading : undefined;
      } catch (error) {
        if (error instanceof QueryError) return undefined;
        throw error;
      }
    },
  };
  const doubts = await checkAnswer(total);
  return answer.checks ? doubts : withRuleEffects(total, doubts);
}
