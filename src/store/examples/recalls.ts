import { addToOutbox } from '../outbox.ts';
import type { Answered, Outcome } from '../outcome.ts';
import { pairHash, sqlHash } from '../pair-keys.ts';
import { type Recall, recallOf } from '../questions/questions.ts';
import type { StoreDb, Trx } from '../tables.ts';
import { addOrigin, exampleId, lockAnswer, pairOf, postedAnswers, spellingsOf } from './pairs.ts';
import { doubt, retire, settlePair, vouch } from './review-status.ts';

const PAUSED = 'An admin found a fault in an answer that its query gave. Resume it once you are sure that it is right.';

export interface Correction {
  questionId: string;
  /** The SQL that the admin was shown. */
  wrongSql: string;
  comment: string;
  /** The admin's Slack id, or null for the terminal. */
  adminId: string | null;
  /** The outcome that takes the answer's place. */
  right?: Outcome & Answered;
  isPublic?: boolean;
}

export function createRecalls(db: StoreDb) {
  return {
    /**
     * Marks the answer, retires its pair, verifies the right one and pauses the schedules on its SQL, with the tasks
     * that say so: all or none. False if the answer no longer has that SQL, or if nothing would change.
     */
    recall: ({ questionId, wrongSql, comment, adminId, right, isPublic }: Correction) =>
      db.transaction().execute(async (trx) => {
        const row = await lockAnswer(trx, questionId);
        if (row?.answer_sql !== wrongSql || (!right && recallOf(row)?.kind === 'withdrawn')) return false;
        const { database_name: database } = row;
        const recall: Recall = { kind: right ? 'corrected' : 'withdrawn', comment, by: adminId, wrongSql };
        const replaced = right && {
          outcome: JSON.stringify(right),
          result_at: Date.now(),
          answer_sql: right.sql,
          sql_key: sqlHash(right.sql),
          basis_id: right.basisId,
        };
        await trx
          .updateTable('questions')
          .set({ recall: JSON.stringify(recall), recalled_at: Date.now(), ...replaced })
          .where('id', '=', questionId)
          .execute();
        await trx.deleteFrom('votes').where('question_id', '=', questionId).execute();

        const origin = { channelId: row.channel_id, userId: row.user_id, isPublic };
        await addOrigin(trx, database, pairOf(row, wrongSql), origin);
        await retire(trx, database, pairOf(row, wrongSql));
        if (right) {
          const pair = { ...pairOf(row, right.sql), basisId: right.basisId };
          await addOrigin(trx, database, pair, origin);
          await vouch(trx, database, pair, { userId: adminId, isAdmin: true });
        }
        await pauseSchedules(trx, database, [wrongSql]);
        await addToOutbox(trx, [
          { kind: 'correct', questionId },
          { kind: 'recalled', questionId, others: 0 },
        ]);
        return true;
      }),

    /** The unmarked answers that ran a recalled answer's SQL or had its example in their prompt, the newest first. */
    async related(questionId: string) {
      return (await findRelated(db, questionId)).map((row) => ({
        id: row.id,
        question: row.standalone ?? row.text,
        channelId: row.channel_id,
        userId: row.user_id,
        threadTs: row.thread_ts,
        ts: row.placeholder_ts,
        /** True if the answer ran the recalled SQL, and false if its prompt only held the recalled example. */
        ranSql: row.ranSql,
      }));
    },

    /** Doubts the `related` answers, disputes their examples and pauses their schedules. Gives their number. */
    markRelated: (questionId: string) => db.transaction().execute((trx) => markRelated(trx, questionId)),

    /** The ids of the answers recalled since then, the latest first. */
    async since(time: number, limit: number): Promise<string[]> {
      const recalled = db.selectFrom('questions').select('id').where('recalled_at', '>', time);
      return (await recalled.orderBy('recalled_at', 'desc').limit(limit).execute()).map(({ id }) => id);
    },
  };
}

async function findRelated(db: StoreDb, questionId: string) {
  const row = await postedAnswers(db).where('id', '=', questionId).executeTakeFirst();
  const recall = row && recallOf(row);
  if (!row || !recall || recall.kind === 'doubted') return [];
  const { database_name: database } = row;
  const [key, wrong] = [sqlHash(recall.wrongSql), pairOf(row, recall.wrongSql)];
  const spellings = spellingsOf(db, pairHash(database, wrong));
  // A follow-up's prompt holds the answer's own spelling of the pair, which may never have been an example.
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
  // An answer that already has the admin's question and SQL is right, and doubting it would dispute the correction.
  const right = recall.kind === 'corrected' && pairHash(database, pairOf(row, row.answer_sql));
  return rows
    .filter((one) => pairHash(database, pairOf(one, one.answer_sql)) !== right)
    .map((one) => ({ ...one, ranSql: one.sql_key === key }));
}

async function markRelated(trx: Trx, questionId: string): Promise<number> {
  const database = (await lockAnswer(trx, questionId))?.database_name;
  if (!database) return 0;
  const rows = await findRelated(trx, questionId);
  const recall = JSON.stringify({ kind: 'doubted' } satisfies Recall);
  for (const row of rows) {
    await trx.updateTable('questions').set({ recall }).where('id', '=', row.id).execute();
    const pair = pairOf(row, row.answer_sql);
    const key = pairHash(database, pair);
    if (!(await spellingsOf(trx, key).where('status', '=', 'active').executeTakeFirst())) continue;
    await doubt(trx, key, { questionId: row.id, channelId: row.channel_id });
    await settlePair(trx, database, pair);
  }
  const queries = rows.map((row) => row.answer_sql);
  await pauseSchedules(trx, database, queries);
  const askers = [...Map.groupBy(rows, ({ user_id }) => user_id).values()];
  await addToOutbox(trx, [
    ...rows.map(({ id }) => ({ kind: 'mark' as const, questionId: id })),
    ...askers.flatMap(([latest, ...rest]) =>
      latest ? { kind: 'recalled' as const, questionId: latest.id, others: rest.length } : [],
    ),
  ]);
  return rows.length;
}

/** Pauses the schedules that repeat one of these queries, or that were saved with other SQL but ran one of them. */
async function pauseSchedules(trx: Trx, database: string, queries: string[]): Promise<void> {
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
    await addToOutbox(trx, [{ kind: 'paused', scheduleId: id }]);
  }
}
