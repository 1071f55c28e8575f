import { pairHash, questionHash, sqlHash } from '../pair-keys.ts';
import type { ExampleLevel, ExampleStatus, StoreDb } from '../tables.ts';
import {
  changeExamples,
  EMPTY_REVISION,
  examplesOf,
  markChanged,
  type Pair,
  saveExamples,
  saveVerifications,
  spellingsOf,
  teaches,
} from './pairs.ts';
import { settlePair } from './review-status.ts';

export interface Example {
  id: string;
  question: string;
  sql: string;
  level: ExampleLevel;
  /** The Slack id of the admin whose thumbs-up verified it. Null if it was imported, or is only confirmed. */
  verifiedBy: string | null;
  /** The day on which the question was asked, as YYYY-MM-DD in `timeZone`. */
  askedOn: string | null;
  timeZone: string | null;
  /** The Slack id of the person who asked the question. Null if it was imported. */
  askerId: string | null;
}

export type Verdict = Pick<Example, 'question' | 'sql'> & { status: ExampleStatus };

export const EXAMPLE_COLUMNS = [
  'id',
  'question',
  'sql',
  'level',
  'verified_by as verifiedBy',
  'asked_on as askedOn',
  'time_zone as timeZone',
  'asker_id as askerId',
] as const;

export type Examples = ReturnType<typeof createExamples>;

/** Examples as prompts see them: none that is disputed, retired, set aside or held in a conflict. */
export function createExamples(db: StoreDb) {
  const all = (database: string) => examplesOf(db, database).select(EXAMPLE_COLUMNS).where(teaches).orderBy('position');

  return {
    /** A database's examples, oldest first. */
    list: (database: string): Promise<Example[]> => all(database).execute(),

    /** The verified examples of the question, oldest first. With `channelId`, only those that may teach there. */
    verifiedFor(database: string, question: string, channelId?: string): Promise<Example[]> {
      const verified = all(database).where('question_key', '=', questionHash(question)).where('level', '=', 'verified');
      if (channelId === undefined) return verified.execute();
      return verified
        .where(({ or, eb, exists, selectFrom }) =>
          or([
            eb('imported', '=', 1),
            exists(
              selectFrom('origins')
                .select('channel_id')
                .whereRef('origins.pair_key', '=', 'examples.pair_key')
                .where((origin) => origin.or([origin('is_public', '=', 1), origin('channel_id', '=', channelId)])),
            ),
          ]),
        )
        .execute();
    },

    /** Maps each example that comes only from private conversations, by id, to those. It teaches nowhere else. */
    async confined(database: string): Promise<Map<string, string[]>> {
      const rows = await examplesOf(db, database)
        .leftJoin('origins', 'origins.pair_key', 'examples.pair_key')
        .select(['id', 'channel_id', 'is_public'])
        .where('imported', '=', 0)
        .execute();
      const confined = [...Map.groupBy(rows, ({ id }) => id)].filter(([, from]) => !from.some((one) => one.is_public));
      return new Map(confined.map(([id, from]) => [id, from.flatMap(({ channel_id }) => channel_id ?? [])]));
    },

    async isRetired(database: string, pair: Pair) {
      const retired = spellingsOf(db, pairHash(database, pair)).where('status', '=', 'retired');
      return (await retired.executeTakeFirst()) !== undefined;
    },

    /** What people have said of every pair that has this one's question or its query, whether or not it teaches. */
    verdictsOn: (database: string, { question, sql }: Pair): Promise<Verdict[]> =>
      db
        .selectFrom('examples')
        .select(['question', 'sql', 'status'])
        .where((eb) =>
          eb.or([
            eb.and({ database_name: database, sql_key: sqlHash(sql) }),
            eb.and({ database_name: database, question_key: questionHash(question) }),
          ]),
        )
        .execute(),

    /** The ids of the bases on which an admin has vouched for the pair. */
    async verifiedOn(database: string, pair: Pair): Promise<string[]> {
      const verifications = db.selectFrom('verifications').select('basis_id');
      const rows = await verifications.where('pair_key', '=', pairHash(database, pair)).execute();
      return rows.map(({ basis_id }) => basis_id);
    },

    /** The imported examples and those confirmed in these channels. Verified ones come first, then the newest. */
    shownIn(database: string, channelIds: string[], limit: number): Promise<Example[]> {
      const backed = db.selectFrom('origins').select('pair_key').where('channel_id', 'in', channelIds);
      return all(database)
        .where(({ or, eb }) =>
          or([eb('imported', '=', 1), ...(channelIds.length > 0 ? [eb('pair_key', 'in', backed)] : [])]),
        )
        .clearOrderBy()
        .orderBy('level', 'desc')
        .orderBy('position', 'desc')
        .limit(limit)
        .execute();
    },

    /** A token that changes whenever `list` or `confined` would, and costs one row to read. */
    async revision(database: string): Promise<string> {
      const set = db.selectFrom('example_sets').select('revision').where('database_name', '=', database);
      return (await set.executeTakeFirst())?.revision ?? EMPTY_REVISION;
    },

    /**
     * Saves the pairs as verified, all or none. A pair that was already an example becomes verified, but is not counted
     * as added. An import settles a dispute, but brings back nothing that was retired.
     */
    import: (database: string, pairs: Pair[]) =>
      changeExamples(db, database, async (trx) => {
        const before = await countExamples(trx, database);
        await saveExamples(trx, database, pairs, { level: 'verified', imported: 1, verified_by: null });
        await saveVerifications(trx, database, pairs);
        const keys = new Set(pairs.map((pair) => pairHash(database, pair)));
        const contested = await examplesOf(trx, database)
          .select(['question', 'sql', 'pair_key'])
          .where('status', '!=', 'active')
          .execute();
        for (const pair of contested.filter(({ pair_key }) => keys.has(pair_key))) {
          await trx.deleteFrom('objections').where('pair_key', '=', pair.pair_key).execute();
          await settlePair(trx, database, pair);
        }
        const after = await countExamples(trx, database);
        if (after.imported !== before.imported) await markChanged(trx, database);
        return { added: after.all - before.all };
      }),
  };
}

function countExamples(db: StoreDb, database: string) {
  const count = db.fn.countAll<number>();
  return examplesOf(db, database)
    .select([count.as('all'), count.filterWhere('imported', '=', 1).as('imported')])
    .executeTakeFirstOrThrow();
}
