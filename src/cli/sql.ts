import { noUsage } from '../answer/outcome.ts';
import { queryFailure, runSql } from '../answer/run-sql.ts';
import { QueryError } from '../sql/query-error.ts';
import { printOutcome } from './print-outcome.ts';
import { type Services, withServices } from './services.ts';

export function sql(query: string, { db, json }: { db: string; json?: boolean }): Promise<void> {
  async function run({ databases }: Services) {
    const outcome = await runSql(await databases.find(db).view(), query).catch((error) => {
      if (!(error instanceof QueryError)) throw error;
      return queryFailure(error, query);
    });
    return { ...outcome, usage: noUsage() };
  }
  return printOutcome(() => withServices(run), json);
}
