import { pairHash, questionHash, sqlHash } from '../pair-keys.ts';
import type { ExampleLevel, ExampleStatus, StoreDb } from '../tables.ts';
import {
  EMPTY_REVISION,
  lockExampleSet,
  markChanged,
  type Pair,
  saveExamples,
  saveVerifications,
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

export interface Verdict {
  question: string;
  sql: string;
  status: ExampleStatus;
}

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

/**
 * Examples as prompts see them: only those that may teach, so none that is disputed, retired, set aside or held in a
 * conflict.
 */
export interface Examples {
  /** A database's examples, oldest first. */
  list(database: string): Promise<Example[]>;
  /**
   * The verified examples with this question's `questionKey`, oldest first. With `channelId`, only those that may teach
   * there.
   */
  verifiedFor(database: string, question: string, channelId?: string): Promise<Example[]>;
  /**
   * Maps the id of each example that comes only from private conversations to those conversations. It teaches nowhere
   * else.
   */
  confined(database: string): Promise<Map<string, string[]>>;
  isRetired(database: string, pair: Pair): Promise<boolean>;
  /** What people have said of every pair that has this one's question or its query, whether or not it teaches. */
  verdictsOn(database: string, pair: Pair): Promise<Verdict[]>;
  /** The ids of the bases on which an admin has vouched for the pair. */
  verifiedOn(database: string, pair: Pair): Promise<string[]>;
  /**
   * The examples that someone in these channels may be shown: the imported ones, and those confirmed there. Verified
   * ones come first, then the newest.
   */
  shownIn(database: string, channelIds: string[], limit: number): Promise<Example[]>;
  /** A token that changes whenever `list` or `confined` would, and costs one row to read. */
  revision(database: string): Promise<string>;
  /**
   * Saves the pairs as verified, all or none. A pair that was already an example becomes verified, but is not counted
   * as added. An import settles a dispute, but brings back nothing that was retired.
   */
  import(database: string, pairs: Pair[]): Promise<{ added: number }>;
}

export function createExamples(db: StoreDb): Examples {
  const all = (database: string) =>
    db
      .selectFrom('examples')
      .select(EXAMPLE_COLUMNS)
      .where(teaches)
      .where('database_name', '=', database)
      .orderBy('position');

  return {
    list: (database) => all(database).execute(),

    verifiedFor(database, question, channelId) {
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

    async confined(database) {
      const rows = await db
        .selectFrom('examples')
        .leftJoin('origins', 'origins.pair_key', 'examples.pair_key')
        .select(['id', 'channel_id', 'is_public'])
        .where('database_name', '=', database)
        .where('imported', '=', 0)
        .execute();
      const confined = [...Map.groupBy(rows, ({ id }) => id)].filter(([, from]) => !from.some((one) => one.is_public));
      return new Map(confined.map(([id, from]) => [id, from.flatMap(({ channel_id }) => channel_id ?? [])]));
    },

    async isRetired(database, pair) {
      const retired = db.selectFrom('examples').select('id').where('status', '=', 'retired');
      return (await retired.where('pair_key', '=', pairHash(database, pair)).executeTakeFirst()) !== undefined;
    },

    verdictsOn: (database, { question, sql }) =>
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

    async verifiedOn(database, pair) {
      const verifications = db.selectFrom('verifications').select('basis_id');
      const rows = await verifications.where('pair_key', '=', pairHash(database, pair)).execute();
      return rows.map(({ basis_id }) => basis_id);
    },

    shownIn(database, channelIds, limit) {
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

    async revision(database) {
      const row = await db
        .selectFrom('example_sets')
        .select('revision')
        .where('database_name', '=', database)
        .executeTakeFirst();
      return row?.revision ?? EMPTY_REVISION;
    },

    import: (database, pairs) =>
      db.transaction().execute(async (trx) => {
        await lockExampleSet(trx, database);
        const before = await countExamples(trx, database);
        await saveExamples(trx, database, pairs, { level: 'verified', imported: 1, verified_by: null });
        await saveVerifications(trx, database, pairs);
        const keys = new Set(pairs.map((pair) => pairHash(database, pair)));
        const contested = await trx
          .selectFrom('examples')
          .select(['question', 'sql', 'pair_key'])
          .where('database_name', '=', database)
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

async function countExamples(db: StoreDb, database: string) {
  const counts = await db
    .selectFrom('examples')
    .select(({ fn }) => [fn.countAll().as('total'), fn.countAll().filterWhere('imported', '=', 1).as('imported')])
    .where('database_name', '=', database)
    .executeTakeFirstOrThrow();
  return { all: Number(counts.total), imported: Number(counts.imported) };
}
