import { answerChecked } from '../answer/answer-checked.ts';
import { queryFailure } from '../answer/run-sql.ts';
import { answerWithSql } from '../answer/strategies/write-query.ts';
import { isBlendSql } from '../blend/parse/read-ingredients.ts';
import { checkSql } from '../blend/run-blend.ts';
import { wholeDatabase } from '../database/grant.ts';
import { noUsage } from '../model/model.ts';
import { dayOf } from '../prompt/wording.ts';
import { QueryError } from '../sql/query-error.ts';
import type { AskOptions } from './ask.ts';
import { printOutcome } from './print-outcome.ts';
import { type Services, withServices } from './services.ts';
import { withApproval } from './with-approval.ts';

export async function sql(query: string, { db, json, yes }: AskOptions): Promise<void> {
  async function run(services: Services) {
    const database = services.databases.find(db);
    const view = await database.view(wholeDatabase(database));
    if (!isBlendSql(query, view.schema.dialect)) {
      return answerChecked({ view, today: dayOf(new Date(), view.timeZone) }, { sql: query, isTyped: true });
    }
    // A query with a fault in it should not cost the download of a model.
    const fault = await checkSql(view, query).then(
      () => undefined,
      (error) => error,
    );
    if (fault instanceof QueryError) return { ...queryFailure(fault, query), usage: noUsage() };
    const blending = await (await import('./open-answerer.ts')).openBlending(services, console.error);
    return withApproval(
      ({ approved, onProgress }) =>
        answerWithSql({ view, blending: { ...blending, onProgress, approvedCalls: approved?.calls } }, { sql: query }),
      { yes },
    ).finally(() => blending.model.close());
  }
  await printOutcome(() => withServices(run), json);
}
