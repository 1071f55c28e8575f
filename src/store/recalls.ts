import { addErrands } from './errands.ts';
import { addOrigin } from './origins.ts';
import { sqlHash } from './pair-keys.ts';
import { pauseSchedules } from './pause-schedules.ts';
import { lockAnswer } from './posted-answers.ts';
import { pairOf, type Recall, recallOf } from './questions.ts';
import { findRelated, markRelated } from './related-answers.ts';
import { retire, vouch } from './standing.ts';
import type { StoreDb } from './tables.ts';

export interface Correction {
  questionId: string;
  /** The SQL that the admin was shown. */
  wrongSql: string;
  comment: string;
  /** Null for the terminal. */
  adminId: string | null;
  /** The outcome that takes the answer's place. */
  right?: { sql: string; basisId?: string };
  isPublic?: boolean;
}

export interface Related {
  id: string;
  question: string;
  channelId: string;
  userId: string;
  threadTs: string | null;
  ts: string;
  /** Otherwise it leaned on the example. */
  ranSql: boolean;
}

export interface Recalls {
  /**
   * Marks the answer, retires its pair, verifies the right one and pauses the schedules on its SQL, with the errands
   * that say so: all or none. False if the answer no longer has that SQL, or if nothing would change.
   */
  recall(correction: Correction): Promise<boolean>;
  /** The unmarked answers that ran a recalled answer's SQL or leaned on its example, the newest first. */
  related(questionId: string): Promise<Related[]>;
  /** Marks those, disputes their examples and pauses their schedules. Gives their number. */
  markRelated(questionId: string): Promise<number>;
  /** The ids of the answers recalled since then, the latest first. */
  since(time: number, limit: number): Promise<string[]>;
}

export function createRecalls(db: StoreDb): Recalls {
  return {
    recall: ({ questionId, wrongSql, comment, adminId, right, isPublic }) =>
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
        await addErrands(trx, [
          { kind: 'correct', questionId },
          { kind: 'recalled', questionId, others: 0 },
        ]);
        return true;
      }),

    async related(questionId) {
      return (await findRelated(db, questionId)).map((row) => ({
        id: row.id,
        question: row.standalone ?? row.text,
        channelId: row.channel_id,
        userId: row.user_id,
        threadTs: row.thread_ts,
        ts: row.placeholder_ts,
        ranSql: row.ranSql,
      }));
    },

    markRelated: (questionId) => db.transaction().execute((trx) => markRelated(trx, questionId)),

    async since(time, limit) {
      const recalled = db.selectFrom('questions').select('id').where('recalled_at', '>', time);
      return (await recalled.orderBy('recalled_at', 'desc').limit(limit).execute()).map(({ id }) => id);
    },
  };
}
