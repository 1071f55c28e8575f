import { wallClock } from '../../core/calendar.ts';
import type { DatabaseView } from '../../database/database-view.ts';
import type { Day } from '../../prompt/wording.ts';
import { periodsInComment } from '../../sql/why-comment.ts';
import type { Change } from '../../store/change.ts';
import type { Warning } from '../../store/outcome.ts';
import type { AnswerToCheck, Doubt } from '../checks/check-answer.ts';
import { checkWhyAnswer } from '../checks/check-metric-answer.ts';
import { checkWhyQuery } from '../checks/check-why-query.ts';
import { explainChange } from './explain-change.ts';
import { metricSubject } from './metric-subject.ts';
import { querySubject } from './query/query-subject.ts';
import { readWhyQuery } from './query/read-query.ts';
import { changeWarnings } from './report.ts';

export interface Explained {
  change: Change;
  warnings: Warning[];
  /** A query without macros that reads every table and column that the search did. */
  searchedSql: string;
  /** Finds reasons to doubt the query that asked for it. */
  check(answer: AnswerToCheck): Promise<Doubt[]>;
}

/** Whether a query is a call of `semantic_layer.why`, or has the mark `-- why BEFORE AFTER`. */
export function asksWhy({ metrics, schema }: DatabaseView, sql: string): boolean {
  return Boolean(metrics.callsIn(sql)[0]?.comparison ?? periodsInComment(sql, schema.dialect));
}

/** Explains the change that such a query asks about. Rejects with a `QueryError`. */
export async function answerWhy(
  view: DatabaseView,
  sql: string,
  context: { today: Day; signal?: AbortSignal },
): Promise<Explained> {
  const { today, signal } = context;
  const [call] = view.metrics.callsIn(sql);
  if (call?.comparison) {
    const subject = await metricSubject(view, call, signal);
    const { change, trustedKeys } = await explainChange(view, subject, call.comparison, context);
    const check = (answer: AnswerToCheck) => checkWhyAnswer(answer, { ...call, trustedKeys });
    return { change, warnings: changeWarnings(change), searchedSql: subject.searchedSql, check };
  }

  // The query as it was written must pass the guard, and an error has to quote it.
  await view.run(sql, { signal, dryRun: true });
  const query = readWhyQuery(sql, view.schema, wallClock(today));
  const subject = await querySubject(view, query, signal);
  const { change } = await explainChange(view, subject, query.periods, context);
  const warnings = changeWarnings(change);
  if (query.time.isGuessed) {
    const text = `The rows have no date of their own, so the periods go by ${query.time.label}.`;
    warnings.push({ kind: 'check', check: 'guessed-date', text });
  }
  return { change, warnings, searchedSql: subject.searchedSql, check: (answer) => checkWhyQuery(answer, query) };
}
