import { grantOf } from '../database/grant.ts';
import { usableExample } from '../knowledge/examples/usable-example.ts';
import { QueryError } from '../sql/query-error.ts';
import type { Reply } from '../store/outcome.ts';
import type { Question } from '../store/store.ts';
import { DeliveryError } from '../worker/delivery.ts';
import type { SlackParts } from './slack-parts.ts';

/** False once something that the outcome's query read has been hidden. Throws if that cannot be known just now. */
export async function isStillVisible({ databases }: SlackParts, question: Question, outcome: Reply): Promise<boolean> {
  if (!question.database || !('sql' in outcome) || outcome.sql === null) return true;
  const database = databases.get(question.database);
  try {
    if (outcome.columnsShown) return await database.shows(outcome.columnsShown);
    if (outcome.status !== 'answered') return true;
    // An answer that was stored without its columns is judged by whether its query still passes the guard.
    const pair = { question: question.text, sql: outcome.sql };
    return !(
      'problem' in
      (await usableExample(await database.view(grantOf({ database: database.name, only: question.only })), pair))
    );
  } catch (error) {
    if (!(error instanceof QueryError)) throw error;
    throw new DeliveryError('Could not read the database to check what is hidden');
  }
}
