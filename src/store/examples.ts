import { EMPTY_REVISION, lockExampleSet, markChanged, type Pair, questionHash, saveExamples } from './example-set.ts';
import type { ExampleLevel, StoreDb } from './tables.ts';

export interface Example {
  id: string;
  question: string;
  sql: string;
  level: ExampleLevel;
  /** The Slack id of the admin whose thumbs-up verified it. Null if it was imported, or is only confirmed. */
  verifiedBy: string | null;
  /** YYYY-MM-DD, in `timeZone`. */
  askedOn: string | null;
  timeZone: string | null;
}

export interface Examples {
  /** Oldest first. */
  list(database: string): Promise<Example[]>;
  /** The verified examples with this question's `questionKey`, oldest first, by an index. */
  verifiedFor(database: string, question: string): Promise<Example[]>;
  /**
   * Those that someone in these channels may be shown: the imported ones, and those confirmed there. Verified ones
   * come first, then the newest.
   */
  shownIn(database: string, channelIds: string[], limit: number): Promise<Example[]>;
  /** Changes whenever `list` would, and costs one row to read. */
  revision(database: string): Promise<string>;
  /** Saves the pairs as verified, all or none. One that was already an example becomes verified but is not counted. */
  import(database: string, pairs: Pair[]): Promise<{ added: number }>;
}

export function createExamples(db: StoreDb): Examples {
  const all = (database: string) =>
    db
      .selectFrom('examples')
      .select([
        'id',
        'question',
        'sql',
        'level',
        'verified_by as verifiedBy',
        'asked_on as askedOn',
        'time_zone as timeZone',
      ])
      .where('database_name', '=', database)
      .orderBy('position');

  return {
    list: (database) => all(database).execute(),

    verifiedFor: (database, question) =>
      all(database).where('question_key', '=', questionHash(question)).where('level', '=', 'verified').execute(),

    shownIn(database, channelIds, limit) {
      const backed = db.selectFrom('votes').select('example_id').where('channel_id', 'in', channelIds);
      return all(database)
        .where(({ or, eb }) => or([eb('imported', '=', 1), ...(channelIds.length > 0 ? [eb('id', 'in', backed)] : [])]))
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
