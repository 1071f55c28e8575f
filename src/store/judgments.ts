import { pairHash } from './pair-keys.ts';
import { batches, type StoreDb, upsert } from './tables.ts';

/** A person's answer in place of a model's. The input that it is about is not kept, but only the judgment's id. */
export interface Overruling {
  id: string;
  /** The ingredient's question. */
  question: string;
  answer: string | null;
  /** The person's Slack id, or null for the terminal. */
  by: string | null;
  isByAdmin: boolean;
}

export type Overrulings = ReturnType<typeof createOverrulings>;

export function createOverrulings(db: StoreDb) {
  return {
    /** A database's overrulings by their judgments' ids, the oldest first. */
    async of(database: string): Promise<Map<string, Overruling & { madeAt: Date }>> {
      const all = db.selectFrom('overrulings').selectAll().where('database_name', '=', database);
      const rows = await all.orderBy('made_at').orderBy('id').execute();
      return new Map(
        rows.map(({ id, question, answer, user_id: by, by_admin, made_at }) => [
          id,
          { id, question, answer, by, isByAdmin: by_admin === 1, madeAt: new Date(made_at) },
        ]),
      );
    },

    /** Saves some overrulings, and gives the judgments in `restored` back to the model: all or none. */
    change: (database: string, made: Overruling[], restored: string[]) =>
      db.transaction().execute(async (trx) => {
        const rows = made.map(({ id, question, answer, by, isByAdmin }) => ({
          database_name: database,
          id,
          question,
          answer,
          user_id: by,
          by_admin: isByAdmin ? (1 as const) : (0 as const),
          made_at: Date.now(),
        }));
        await upsert(trx, 'overrulings', rows, ['answer', 'user_id', 'by_admin', 'made_at']);
        for (const ids of batches(restored)) {
          await trx.deleteFrom('overrulings').where('database_name', '=', database).where('id', 'in', ids).execute();
        }
      }),
  };
}

interface Place {
  database: string;
  /** Undefined for the terminal. */
  channelId?: string;
}

/** The questions that BlendSQL has answered, from which later ones take their ingredients' wording. */
export function createBlendQueries(db: StoreDb) {
  return {
    async add({ database, channelId = '' }: Place, { question, sql }: { question: string; sql: string }) {
      const key = { database_name: database, channel_id: channelId, pair_key: pairHash(database, { question, sql }) };
      await upsert(db, 'blend_queries', [{ ...key, question, sql, asked_at: Date.now() }], ['asked_at']);
    },

    latest: ({ database, channelId = '' }: Place, limit: number) =>
      db
        .selectFrom('blend_queries')
        .select(['question', 'sql'])
        .where('database_name', '=', database)
        .where('channel_id', '=', channelId)
        .orderBy('asked_at', 'desc')
        .limit(limit)
        .execute(),
  };
}
