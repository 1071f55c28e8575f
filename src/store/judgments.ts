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

const KEPT_IN_EACH_PLACE = 200;

/** The latest questions that BlendSQL has answered, from which later ones take their ingredients' wording. */
export function createBlendQueries(db: StoreDb) {
  const keyOf = ({ database, channelId = '' }: Place) => ({ database_name: database, channel_id: channelId });
  const latest = (place: Place) =>
    db
      .selectFrom('blend_queries')
      .where(({ and }) => and(keyOf(place)))
      .orderBy('asked_at', 'desc')
      .limit(KEPT_IN_EACH_PLACE);

  return {
    async add(place: Place, { question, sql }: { question: string; sql: string }) {
      const row = { ...keyOf(place), pair_key: pairHash(place.database, { question, sql }), question, sql };
      await upsert(db, 'blend_queries', [{ ...row, asked_at: Date.now() }], ['asked_at']);
      const own = db.deleteFrom('blend_queries').where(({ and }) => and(keyOf(place)));
      await own.where('pair_key', 'not in', latest(place).select('pair_key')).execute();
    },

    list: (place: Place) => latest(place).select(['question', 'sql']).execute(),
  };
}
