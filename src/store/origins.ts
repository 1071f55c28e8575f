import type { Transaction } from 'kysely';
import { lockExampleSet, markChanged, type Pair } from './example-set.ts';
import { pairHash } from './pair-keys.ts';
import type { StoreDb, Tables } from './tables.ts';

/** A conversation in which something was written. In a direct message, `userId` is the one person who is in it. */
export interface Origin {
  channelId: string;
  userId: string;
}

/** Where examples come from. A new one counts as private until Slack has said that it is not. */
export interface Origins {
  channels(): Promise<{ channelId: string; isPublic: boolean }[]>;
  setPublic(channelId: string, isPublic: boolean): Promise<void>;
}

export function createOrigins(db: StoreDb): Origins {
  return {
    async channels() {
      const rows = await db.selectFrom('origins').select(['channel_id', 'is_public']).distinct().execute();
      return rows.map((row) => ({ channelId: row.channel_id, isPublic: row.is_public === 1 }));
    },

    setPublic: (channelId, isPublic) =>
      db.transaction().execute(async (trx) => {
        const sets = await trx.selectFrom('example_sets').select('database_name').orderBy('database_name').execute();
        for (const { database_name: database } of sets) {
          await lockExampleSet(trx, database);
          await markChanged(trx, database);
        }
        await trx
          .updateTable('origins')
          .set({ is_public: isPublic ? 1 : 0 })
          .where('channel_id', '=', channelId)
          .execute();
      }),
  };
}

export async function addOrigin(
  trx: Transaction<Tables>,
  database: string,
  pair: Pair,
  { channelId, userId, isPublic }: Origin & { isPublic?: boolean },
): Promise<void> {
  const added = await trx
    .insertInto('origins')
    .values({ pair_key: pairHash(database, pair), channel_id: channelId, user_id: userId, is_public: isPublic ? 1 : 0 })
    .onConflict((conflict) => conflict.doNothing())
    .returning('pair_key')
    .executeTakeFirst();
  if (added) await markChanged(trx, database);
}
