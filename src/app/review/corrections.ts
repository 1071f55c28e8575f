import { explainQuery } from '../../answer/explain/explain-query.ts';
import { answerChecked } from '../../answer/run-sql.ts';
import { isBlendSql } from '../../blend/parse/read-ingredients.ts';
import { UserError } from '../../core/errors.ts';
import type { Database } from '../../database/database.ts';
import { grantOf } from '../../database/grant.ts';
import { dayOf } from '../../prompt/wording.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Answered, Outcome } from '../../store/outcome.ts';
import { sqlKey } from '../../store/pair-keys.ts';

export const MAX_COMMENT_CHARS = 1000;

/**
 * Runs SQL that a person offers as right, through the guard and within the tables of `only`. Rejects with a
 * `UserError` that says why it cannot be taken.
 */
export async function tryCorrection(
  database: Database,
  { sql, only, wrongSql }: { sql: string; only: string[] | null; wrongSql?: string },
): Promise<Outcome & Answered> {
  if (wrongSql !== undefined && sqlKey(sql) === sqlKey(wrongSql))
    throw new UserError('That is the query that the answer already has.');
  try {
    const view = await database.view(grantOf({ database: database.name, only }));
    if (isBlendSql(sql, view.schema.dialect)) throw new UserError('A correction must be plain SQL, without BlendSQL.');
    const outcome = await answerChecked({ view, today: dayOf(new Date(), view.timeZone) }, { sql });
    if (outcome.status !== 'answered') throw new UserError(outcome.message);
    return {
      ...outcome,
      explanation: explainQuery(sql, view.schema),
      basisId: (await view.basis()).id,
      columnsShown: view.columnsShown(sql),
    };
  } catch (error) {
    throw error instanceof QueryError ? new UserError(error.message) : error;
  }
}
