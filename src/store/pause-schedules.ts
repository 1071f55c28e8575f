import type { Transaction } from 'kysely';
import { addErrands } from './errands.ts';
import { sqlHash } from './pair-keys.ts';
import { recallOf } from './questions.ts';
import type { Tables } from './tables.ts';

const PAUSED = 'An admin found a fault in an answer that its query gave. Resume it once you are sure that it is right.';

/** Also those that repeat other SQL, but gave one of these in a run. */
export async function pauseSchedules(trx: Transaction<Tables>, database: string, queries: string[]): Promise<void> {
  const keys = new Set(queries.map(sqlHash));
  const running = trx
    .selectFrom('schedules')
    .select(['id', 'sql'])
    .where('database_name', '=', database)
    .where('next_at', 'is not', null);
  const marked = await trx
    .selectFrom('questions')
    .select(['schedule_id', 'sql_key', 'recall'])
    .where('schedule_id', 'in', running.clearSelect().select('id'))
    .where('recall', 'is not', null)
    .execute();
  const ranOne = marked.filter((run) => {
    const recall = recallOf(run);
    return keys.has(recall && recall.kind !== 'doubted' ? sqlHash(recall.wrongSql) : String(run.sql_key));
  });
  for (const { id, sql } of await running.execute()) {
    if (!keys.has(sqlHash(sql)) && !ranOne.some(({ schedule_id }) => schedule_id === id)) continue;
    await trx.updateTable('schedules').set({ next_at: null, fault: PAUSED }).where('id', '=', id).execute();
    await addErrands(trx, [{ kind: 'paused', scheduleId: id }]);
  }
}
