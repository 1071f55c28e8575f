import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { addToOutbox } from '../outbox.ts';
import { pairHash, questionHash } from '../pair-keys.ts';
import type { ExampleNews, ExampleStatus, StoreDb } from '../tables.ts';
import { batches, readPatterns, type Trx } from '../tables.ts';
import { createExamples, EXAMPLE_COLUMNS, type Example } from './examples.ts';
import {
  addOrigin,
  exampleId,
  lockExampleSet,
  markChanged,
  type Origin,
  type Pair,
  saveVerifications,
} from './pairs.ts';
import { refreshVoted, retire, vouch } from './review-status.ts';

export interface Objection extends Origin {
  questionId: string;
  comment: string | null;
}

export interface Reviewed extends Example {
  database: string;
  status: ExampleStatus;
  problem: string | null;
  /** Set while the examples of its question give different results. Those with equal results share a number. */
  conflict: number | null;
  isImported: boolean;
  origins: Origin[];
  objections: Objection[];
}

/** Examples as admins see them, whether or not they teach. `adminId` is null for the terminal. */
export interface Review {
  /**
   * The examples that need review: the disputed, then those in conflict, those set aside and those only confirmed. The
   * newest come first in each.
   */
  waiting(databases: string[], limit: number): Promise<{ items: Reviewed[]; total: number }>;
  /** All of a database's examples, even the retired, oldest first. */
  all(database: string): Promise<Reviewed[]>;
  /** Up to two examples whose id starts with `idPrefix`, which is enough to tell whether it is ambiguous. */
  find(idPrefix: string): Promise<Reviewed[]>;
  /**
   * The table patterns of each channel that the example came from, as the channel is bound today. Null stands for the
   * whole database, which is what an import is meant for.
   */
  scopesOf(example: Reviewed): Promise<(string[] | null)[]>;
  /** Verifies the example on each of the bases, and retires the examples that conflict with it. */
  verify(example: Reviewed, adminId: string | null, basisIds: string[]): Promise<void>;
  retire(example: Reviewed): Promise<void>;
  /** Retires the example, and puts in its place a verified one that the same people may see. */
  edit(example: Reviewed, changed: Pick<Pair, 'question' | 'sql' | 'basisId'>, adminId: string | null): Promise<void>;
}

const URGENCY = sql<number>`case when status = 'disputed' then 0 when conflict is not null then 1
  when problem is not null then 2 when level = 'confirmed' then 3 else 4 end`;
const RIVALS = sql<string>`case when conflict is null then '' else question_key end`;

export function createReview(db: StoreDb): Review {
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

  const locked = ({ database }: Reviewed, change: (trx: Trx) => Promise<void>) =>
    db.transaction().execute(async (trx) => {
      await lockExampleSet(trx, database);
      await change(trx);
    });

  return {
    async waiting(databases, limit) {
      if (databases.length === 0) return { items: [], total: 0 };
      const waiting = examples
        .where('database_name', 'in', databases)
        .where('status', '!=', 'retired')
        .where(URGENCY, '<', 4);
      const { total } = await waiting
        .clearSelect()
        .select((eb) => eb.fn.countAll().as('total'))
        .executeTakeFirstOrThrow();
      return {
        items: await complete(waiting.orderBy(URGENCY).orderBy(RIVALS).orderBy('position', 'desc').limit(limit)),
        total: Number(total),
      };
    },

    all: (database) => complete(examples.where('database_name', '=', database).orderBy('position')),

    find: async (prefix) =>
      /^[\da-f]+$/.test(prefix) ? complete(examples.where('id', 'like', `${prefix}%`).limit(2)) : [],

    async scopesOf({ database, question, origins, isImported }) {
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

    verify: (example, adminId, basisIds) =>
      locked(example, async (trx) => {
        const { database } = example;
        const rivals = await trx
          .selectFrom('examples')
          .select(['question', 'sql'])
          .where('database_name', '=', database)
          .where('question_key', '=', questionHash(example.question))
          .where('conflict', '!=', trx.selectFrom('examples').select('conflict').where('id', '=', example.id))
          .execute();
        for (const rival of rivals) await retire(trx, database, rival);
        await saveVerifications(
          trx,
          database,
          basisIds.map((basisId) => ({ ...example, basisId })),
        );
        await vouch(trx, database, example, { userId: adminId, isAdmin: true });
      }),

    retire: (example) => locked(example, (trx) => retire(trx, example.database, example)),

    edit: (example, changed, adminId) =>
      locked(example, async (trx) => {
        const { database, askedOn, timeZone, askerId } = example;
        const pair = { ...changed, askedOn, timeZone, askerId };
        if (pairHash(database, pair) !== pairHash(database, example)) await retire(trx, database, example);
        const origins = await trx
          .selectFrom('origins')
          .selectAll()
          .where('pair_key', '=', pairHash(database, example))
          .execute();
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
export interface ExampleChecks {
  /** The databases that have examples to check. */
  databases(): Promise<string[]>;
  /**
   * Finds up to `limit` questions with an example that was not checked against this `state`, and gives all the examples
   * of each.
   */
  unchecked(database: string, state: string, limit: number): Promise<Checkable[][]>;
  /** Saves nothing if the examples have changed since `revision`. */
  save(database: string, basis: { state: string; revision: string }, found: [Checkable, Finding][]): Promise<void>;
  /** Queues one message that tells the admins of all that was found since the last call. */
  report(database: string): Promise<void>;
}

export function createExampleChecks(db: StoreDb): ExampleChecks {
  const kept = db.selectFrom('examples').where('status', '!=', 'retired');

  return {
    databases: async () => (await kept.select('database_name').distinct().execute()).map((row) => row.database_name),

    async unchecked(database, state, limit) {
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

    save: (database, { state, revision }, found) =>
      db.transaction().execute(async (trx) => {
        await lockExampleSet(trx, database);
        if (found.length === 0 || revision !== (await createExamples(trx).revision(database))) return;
        const update = trx.updateTable('examples');
        await update
          .set({ checked: state })
          .where(
            'id',
            'in',
            found.map(([{ id }]) => id),
          )
          .execute();
        const changed = found.filter(([was, is]) => was.problem !== is.problem || was.conflict !== is.conflict);
        for (const [was, is] of changed) {
          await update
            .set({ ...is, news: newsOf(was, is) })
            .where('id', '=', was.id)
            .execute();
          if (isHeld(was) !== isHeld(is)) await refreshVoted(trx, database, was);
        }
        if (changed.length > 0) await markChanged(trx, database);
      }),

    async report(database) {
      const hasNews = db
        .selectFrom('examples')
        .select('id')
        .where('database_name', '=', database)
        .where('news', 'is not', null);
      if (!(await hasNews.limit(1).executeTakeFirst())) return;
      await db.transaction().execute(async (trx) => {
        await lockExampleSet(trx, database);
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
