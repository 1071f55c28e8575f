import type { Transaction } from 'kysely';
import { lockExampleSet } from './example-set.ts';
import { PAIR_COLUMNS } from './questions.ts';
import type { StoreDb, Tables } from './tables.ts';

export function postedAnswers(db: StoreDb) {
  return db
    .selectFrom('questions')
    .select([...PAIR_COLUMNS, 'id', 'database_name', 'answer_sql', 'sql_key', 'recall'])
    .select(['channel_id', 'thread_ts', 'placeholder_ts'])
    .where('answer_sql', 'is not', null)
    .where('placeholder_ts', 'is not', null)
    .$narrowType<{ database_name: string; answer_sql: string; placeholder_ts: string }>();
}

export async function lockAnswer(trx: Transaction<Tables>, questionId: string) {
  const answer = postedAnswers(trx).where('id', '=', questionId);
  const row = await answer.executeTakeFirst();
  if (row) await lockExampleSet(trx, row.database_name);
  return answer.executeTakeFirst();
}
