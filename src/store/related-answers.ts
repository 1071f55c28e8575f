import type { Transaction } from 'kysely';
import { addErrands } from './errands.ts';
import { exampleId } from './example-set.ts';
import { doubt } from './objections.ts';
import { pairHash, sqlHash } from './pair-keys.ts';
import { pauseSchedules } from './pause-schedules.ts';
import { lockAnswer, postedAnswers } from './posted-answers.ts';
import { pairOf, type Recall, recallOf } from './questions.ts';
import { settlePair } from './standing.ts';
import type { StoreDb, Tables } from './tables.ts';

export async function findRelated(db: StoreDb, questionId: string) {
  const row = await postedAnswers(db).where('id', '=', questionId).executeTakeFirst();
  const recall = row && recallOf(row);
  if (!row || !recall || recall.kind === 'doubted') return [];
  const { database_name: database } = row;
  const [key, wrong] = [sqlHash(recall.wrongSql), pairOf(row, recall.wrongSql)];
  const spellings = db.selectFrom('examples').select('id').where('pair_key', '=', pairHash(database, wrong));
  // A follow-up leans on the answer's own spelling, which may never have been an example.
  const leaning = db
    .selectFrom('example_uses')
    .select('question_id')
    .where(({ or, eb }) => or([eb('example_id', 'in', spellings), eb('example_id', '=', exampleId(database, wrong))]));
  const rows = await postedAnswers(db)
    .where('database_name', '=', database)
    .where('recall', 'is', null)
    .where(({ or, eb }) => or([eb('sql_key', '=', key), eb('id', 'in', leaning)]))
    .orderBy('asked_at', 'desc')
    .execute();
  // One that came to the admin's pair by itself is right, and doubting it would dispute the correction.
  const right = recall.kind === 'corrected' && pairHash(database, pairOf(row, row.answer_sql));
  return rows
    .filter((one) => pairHash(database, pairOf(one, one.answer_sql)) !== right)
    .map((one) => ({ ...one, ranSql: one.sql_key === key }));
}

export async function markRelated(trx: Transaction<Tables>, questionId: string): Promise<number> {
  const database = (await lockAnswer(trx, questionId))?.database_name;
  if (!database) return 0;
  const rows = await findRelated(trx, questionId);
  const recall = JSON.stringify({ kind: 'doubted' } satisfies Recall);
  for (const row of rows) {
    await trx.updateTable('questions').set({ recall }).where('id', '=', row.id).execute();
    const pair = pairOf(row, row.answer_sql);
    const key = pairHash(database, pair);
    const example = trx.selectFrom('examples').select('id').where('pair_key', '=', key);
    if (!(await example.where('status', '=', 'active').executeTakeFirst())) continue;
    await doubt(trx, key, { questionId: row.id, channelId: row.channel_id });
    await settlePair(trx, database, pair);
  }
  await pauseSchedules(
    trx,
    database,
    rows.map(({ answer_sql }) => answer_sql),
  );
  const askers = [...Map.groupBy(rows, ({ user_id }) => user_id).values()];
  await addErrands(trx, [
    ...rows.map(({ id }) => ({ kind: 'mark' as const, questionId: id })),
    ...askers.flatMap(([latest, ...rest]) =>
      latest ? { kind: 'recalled' as const, questionId: latest.id, others: rest.length } : [],
    ),
  ]);
  return rows.length;
}
