import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { addToOutbox } from '../outbox.ts';
import { pairHash, questionHash } from '../pair-keys.ts';
import { batches, type ExampleNews, type ExampleStatus, readPatterns, type StoreDb } from '../tables.ts';
import { createExamples, EXAMPLE_COLUMNS, type Example } from './examples.ts';
import {
  addOrigin,
  changeExamples,
  exampleId,
  examplesOf,
  markChanged,
  type Origin,
  type Pair,
  saveVerifications,
} from './pairs.ts';
import { refreshVoted, retire, vouch } from './review-status.ts';

export interface Reviewed extends Example {
  database: string;
  status: ExampleStatus;
  problem: string | null;
  /** Set while the examples of its question give different results. Those with equal results share a number. */
  conflict: number | null;
  isImported: boolean;
  origins: Origin[];
  objections: (Origin & { questionId: string; comment: string | null })[];
}

const URGENCY = sql<number>`case when status = 'disputed' then 0 when conflict is not null then 1
  when problem is not null then 2 when level = 'confirmed' then 3 else 4 end`;
const RIVALS = sql<string>`case when conflict is null then '' else question_key end`;

/** Examples as admins see them, whether or not they teach. `adminId` is null for the terminal. */
export function createReview(db: StoreDb) {
  const examples = db
    .selectFrom('examples')
    .select([...EXAMPLE_COLUMNS, 'database_name as database', 'status', 'problem', 'conflict', 'imported', 'pair_key']);

  async function complete(query: typeof examples): Promise<Reviewed[]> {
    const rows = await query.execute();
    const items: Reviewed[] = [];
    for (const page of batches(rows)) {
      const keys = page.map(({ pair_key }) => pair_key);
      const place = ['pair_key', 'channel_id as channelId', 'user_id as userId'] as const;
      const origins = await db.selectFrom('origins').select(place).where('pair_key', 'in', keys).execute();
      const objections = await db
        .selectFrom('objections')
        .select([...place, 'question_id as questionId', 'comment'])
        .where('pair_key', 'in', keys)
        .execute();
      for (const { imported, pair_key, ...row } of page) {
        const isOwn = (one: { pair_key: string }) => one.pair_key === pair_key;
        items.push({
          ...row,
          isImported: imported === 1,
          origins: origins.filter(isOwn),
          objections: objections.filter(isOwn),
        });
      }
    }
    return items;
  }

  return {
    /**
     * The examples that need review: the disputed, then those in conflict, those set aside and those only confirmed.
     * The newest come first in each.
     */
    async waiting(databases: string[], limit: number) {
      if (databases.length === 0) return { items: [], total: 0 };
      const waiting = examples
        .where('database_name', 'in', databases)
        .where('status', '!=', 'retired')
        .where(URGENCY, '<', 4);
      const { total } = await waiting
        .clearSelect()
        .select(db.fn.countAll<number>().as('total'))
        .executeTakeFirstOrThrow();
      const items = await complete(waiting.orderBy(URGENCY).orderBy(RIVALS).orderBy('position', 'desc').limit(limit));
      return { items, total };
    },

    /** All of a database's examples, even the retired, oldest first. */
    all: (database: string) => complete(examples.where('database_name', '=', database).orderBy('position')),

    /** Up to two examples whose id starts with `prefix`, which is enough to tell whether it is ambiguous. */
    find: async (prefix: string): Promise<Reviewed[]> =>
      /^[\da-f]+$/.test(prefix) ? complete(examples.where('id', 'like', `${prefix}%`).limit(2)) : [],

    /**
     * The table patterns of each channel that the example came from, as the channel is bound today. Null stands for the
     * whole database, which is what an import is meant for.
     */
    async scopesOf({ database, question, origins, isImported }: Reviewed): Promise<(string[] | null)[]> {
      if (origins.length === 0) return [null];
      const channelIds = origins.map(({ channelId }) => channelId);
      const rows = await db
        .selectFrom('questions as asked')
        .leftJoin('bindings as bound', (join) =>
          join
            .on('bound.channel_id', '=', sql`coalesce(asked.binding_id, asked.channel_id)`)
            .on('bound.database_name', '=', database),
        )
        .select(['bound.channel_id as boundId', 'bound.only_tables as now', 'asked.only_tables as before'])
        .distinct()
        .where('asked.channel_id', 'in', channelIds)
        .where('asked.database_name', '=', database)
        .where(sql`trim(coalesce(asked.standalone, asked.text))`, '=', question)
        .execute();
      const scopes = new Set(rows.map(({ boundId, now, before }) => (boundId ? now : before)));
      if (isImported || scopes.size === 0) scopes.add(null);
      return [...scopes].map(readPatterns);
    },

    /** Verifies the example on each of the bases, and retires the examples that conflict with it. */
    verify: (example: Reviewed, adminId: string | null, basisIds: string[]) =>
      changeExamples(db, example.database, async (trx) => {
        const { database } = example;
        const rivals = await examplesOf(trx, database)
          .select(['question', 'sql'])
          .where('question_key', '=', questionHash(example.question))
          .where('conflict', '!=', trx.selectFrom('examples').select('conflict').where('id', '=', example.id))
          .execute();
        for (const rival of rivals) await retire(trx, database, rival);
        const onEachBasis = basisIds.map((basisId) => ({ ...example, basisId }));
        await saveVerifications(trx, database, onEachBasis);
        await vouch(trx, database, example, { userId: adminId, isAdmin: true });
      }),

    retire: (example: Reviewed) =>
      changeExamples(db, example.database, (trx) => retire(trx, example.database, example)),

    /** Retires the example, and puts in its place a verified one that the same people may see. */
    edit: (example: Reviewed, changed: Pick<Pair, 'question' | 'sql' | 'basisId'>, adminId: string | null) =>
      changeExamples(db, example.database, async (trx) => {
        const { database, askedOn, timeZone, askerId } = example;
        const pair = { ...changed, askedOn, timeZone, askerId };
        const oldKey = pairHash(database, example);
        if (pairHash(database, pair) !== oldKey) await retire(trx, database, example);
        const origins = await trx.selectFrom('origins').selectAll().where('pair_key', '=', oldKey).execute();
        for (const { channel_id: channelId, user_id: userId, is_public } of origins) {
          await addOrigin(trx, database, pair, { channelId, userId, isPublic: is_public === 1 });
        }
        await vouch(trx, database, pair, { userId: adminId, isAdmin: true });
        const inherited = { problem: null, ...(example.isImported && { imported: 1 as const }) };
        await trx.updateTable('examples').set(inherited).where('id', '=', exampleId(database, pair)).execute();
        await markChanged(trx, database);
      }),
  };
}

export interface Finding {
  problem: string | null;
  conflict: number | null;
}

export type Checkable = Example & Finding & { status: ExampleStatus };

/**
 * The progress of upkeep, which checks that examples still run and agree. It is saved with each example, so that any
 * worker can go on from where another stopped.
 */
export function createExampleChecks(db: StoreDb) {
  const kept = db.selectFrom('examples').where('status', '!=', 'retired');

  return {
    /** The databases that have examples to check. */
    databases: async () => (await kept.select('database_name').distinct().execute()).map((row) => row.database_name),

    /** All the examples of up to `limit` questions, each with one that was not checked against this `state`. */
    async unchecked(database: string, state: string, limit: number): Promise<Checkable[][]> {
      const own = kept.where('database_name', '=', database);
      const due = own
        .select('question_key')
        .where(({ or, eb }) => or([eb('checked', 'is', null), eb('checked', '!=', state)]));
      const rows = await own
        .select([...EXAMPLE_COLUMNS, 'status', 'problem', 'conflict', 'question_key'])
        .where('question_key', 'in', due.limit(limit))
        .orderBy('position')
        .execute();
      return [...Map.groupBy(rows, ({ question_key }) => question_key).values()];
    },

    /** Saves nothing if the examples have changed since `revision`. */
    save: (database: string, { state, revision }: { state: string; revision: string }, found: [Checkable, Finding][]) =>
      changeExamples(db, database, async (trx) => {
        if (found.length === 0 || revision !== (await createExamples(trx).revision(database))) return;
        const update = trx.updateTable('examples');
        const ids = found.map(([{ id }]) => id);
        await update.set({ checked: state }).where('id', 'in', ids).execute();
        const changed = found.filter(([was, is]) => was.problem !== is.problem || was.conflict !== is.conflict);
        for (const [was, is] of changed) {
          const finding = { ...is, news: newsOf(was, is) };
          await update.set(finding).where('id', '=', was.id).execute();
          if (isHeld(was) !== isHeld(is)) await refreshVoted(trx, database, was);
        }
        if (changed.length > 0) await markChanged(trx, database);
      }),

    /** Queues one message that tells the admins of all that was found since the last call. */
    async report(database: string) {
      const hasNews = examplesOf(db, database).select('id').where('news', 'is not', null);
      if (!(await hasNews.limit(1).executeTakeFirst())) return;
      await changeExamples(db, database, async (trx) => {
        const rows = await trx.selectFrom('examples').select('news').where('id', 'in', hasNews).execute();
        if (rows.length === 0) return;
        await trx.updateTable('examples').set({ news: null }).where('id', 'in', hasNews).execute();
        const count = (kind: ExampleNews) => rows.filter(({ news }) => news === kind).length;
        const news = { aside: count('aside'), back: count('back'), conflict: count('conflict') };
        await addToOutbox(trx, [{ kind: 'upkeep', id: randomUUID(), database, news }]);
      });
    },
  };
}

function isHeld({ problem, conflict }: Finding): boolean {
  return problem !== null || Boolean(conflict);
}

function newsOf(was: Finding, is: Finding): ExampleNews | undefined {
  if (was.problem === null && is.problem !== null) return 'aside';
  if (was.conflict === null && is.conflict !== null) return 'conflict';
  return was.problem !== null && is.problem === null ? 'back' : undefined;
}
