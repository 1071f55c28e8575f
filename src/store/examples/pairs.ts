import { hash, randomUUID } from 'node:crypto';
import type { ExpressionBuilder } from 'kysely';
import { pairHash, questionHash, sqlHash } from '../pair-keys.ts';
import { askedOn } from '../questions/questions.ts';
import { insertNew, type StoreDb, type Tables, type Trx, upsert } from '../tables.ts';

/** A question with its SQL. The same pair can have several spellings, which `pairHash` takes as one. */
export interface Pair {
  question: string;
  sql: string;
  /** The day on which the question was asked, as YYYY-MM-DD in `timeZone`. */
  askedOn?: string | null;
  timeZone?: string | null;
  /** The Slack id of the person who asked the question. */
  askerId?: string | null;
  /** The basis on which the SQL was seen to answer the question. */
  basisId?: string | null;
}

export const EMPTY_REVISION = 'empty';

/** An example's id is derived from its content, so that there is one example however the pair arrives. */
export function exampleId(database: string, { question, sql }: Pair): string {
  return hash('sha256', JSON.stringify([database, question.trim(), sql.trim()])).slice(0, 32);
}

/** The condition for an example that may teach. */
export function teaches({ and, or, eb }: ExpressionBuilder<Tables, 'examples'>) {
  return and([
    eb('status', '=', 'active'),
    eb('problem', 'is', null),
    or([eb('conflict', 'is', null), eb('conflict', '=', 0)]),
  ]);
}

/** Locks a database's examples until the transaction ends, by writing to their row. Every change starts with this. */
export async function lockExampleSet(trx: Trx, database: string): Promise<void> {
  await upsert(trx, 'example_sets', [{ database_name: database, revision: EMPTY_REVISION }], ['database_name']);
}

/** Makes a change to a database's examples in a transaction that holds their lock. */
export function changeExamples<T>(db: StoreDb, database: string, change: (trx: Trx) => Promise<T>): Promise<T> {
  return db.transaction().execute(async (trx) => {
    await lockExampleSet(trx, database);
    return change(trx);
  });
}

export function examplesOf(db: StoreDb, database: string) {
  return db.selectFrom('examples').where('database_name', '=', database);
}

/** The ids of the examples that have this `pairHash`. */
export function spellingsOf(db: StoreDb, key: string) {
  return db.selectFrom('examples').select('id').where('pair_key', '=', key);
}

/** Appends the pairs. One that is already an example takes the new `backing`, and keeps everything else. */
export async function saveExamples(
  trx: Trx,
  database: string,
  pairs: Pair[],
  backing: Pick<Tables['examples'], 'level' | 'imported' | 'verified_by'>,
): Promise<void> {
  const last = await examplesOf(trx, database).select(trx.fn.max('position').as('position')).executeTakeFirst();
  // PostgreSQL refuses an upsert that meets the same key twice.
  const byId = new Map<string, Pair>();
  for (const pair of pairs) {
    const id = exampleId(database, pair);
    if (!byId.has(id)) byId.set(id, pair);
  }
  const rows = Array.from(byId, ([id, pair], index) => ({
    id,
    database_name: database,
    position: (last?.position ?? 0) + 1 + index,
    question: pair.question.trim(),
    question_key: questionHash(pair.question),
    sql: pair.sql.trim(),
    sql_key: sqlHash(pair.sql),
    asker_id: pair.askerId ?? null,
    pair_key: pairHash(database, pair),
    status: 'active' as const,
    asked_on: pair.askedOn ?? null,
    time_zone: pair.timeZone ?? null,
    ...backing,
  }));
  await upsert(trx, 'examples', rows, ['level', 'imported', 'verified_by']);
}

/** Records that an admin has vouched for each pair on its basis. Only on such a basis may it run with no model. */
export async function saveVerifications(trx: Trx, database: string, pairs: Pair[]): Promise<void> {
  const rows = pairs.flatMap((pair) =>
    pair.basisId ? { pair_key: pairHash(database, pair), basis_id: pair.basisId } : [],
  );
  await insertNew(trx, 'verifications', rows);
}

/** Gives the database's examples a new revision, so that every process reads them again. */
export async function markChanged(trx: Trx, database: string): Promise<void> {
  // The revision is random, as a counter would repeat itself after a backup is restored.
  await trx.updateTable('example_sets').set({ revision: randomUUID() }).where('database_name', '=', database).execute();
}

/** The columns of a question that `pairOf` needs. */
export const PAIR_COLUMNS = ['text', 'standalone', 'asked_at', 'time_zone', 'user_id', 'basis_id'] as const;

/** The pair that an answer would teach. */
export function pairOf(row: Pick<Tables['questions'], (typeof PAIR_COLUMNS)[number]>, sql: string): Pair {
  const { text, standalone, time_zone: timeZone, user_id: askerId, basis_id: basisId } = row;
  return { question: standalone ?? text, sql, askedOn: askedOn(row), timeZone, askerId, basisId };
}

export interface Lesson {
  database: string;
  pair: Pair;
}

export function postedAnswers(db: StoreDb) {
  return db
    .selectFrom('questions')
    .select([...PAIR_COLUMNS, 'id', 'database_name', 'answer_sql', 'sql_key', 'recall'])
    .select(['channel_id', 'thread_ts', 'placeholder_ts'])
    .where('answer_sql', 'is not', null)
    .where('placeholder_ts', 'is not', null)
    .$narrowType<{ database_name: string; answer_sql: string; placeholder_ts: string }>();
}

/** Locks the examples of an answer's database, and then reads the answer as it stands under that lock. */
export async function lockAnswer(trx: Trx, questionId: string) {
  const answer = postedAnswers(trx).where('id', '=', questionId);
  const row = await answer.executeTakeFirst();
  if (row) await lockExampleSet(trx, row.database_name);
  return answer.executeTakeFirst();
}

/** A conversation in which something was written. In a direct message, `userId` is the one person who is in it. */
export interface Origin {
  channelId: string;
  userId: string;
  isPublic?: boolean;
}

/** The conversations that examples come from. Each counts as private until Slack has said that it is public. */
export function createOrigins(db: StoreDb) {
  return {
    async channels() {
      const rows = await db.selectFrom('origins').select(['channel_id', 'is_public']).distinct().execute();
      return rows.map((row) => ({ channelId: row.channel_id, isPublic: row.is_public === 1 }));
    },

    setPublic: (channelId: string, isPublic: boolean) =>
      db.transaction().execute(async (trx) => {
        const sets = await trx.selectFrom('example_sets').select('database_name').orderBy('database_name').execute();
        for (const { database_name: database } of sets) {
          await lockExampleSet(trx, database);
          await markChanged(trx, database);
        }
        const is_public = isPublic ? 1 : 0;
        await trx.updateTable('origins').set({ is_public }).where('channel_id', '=', channelId).execute();
      }),
  };
}

export async function addOrigin(trx: Trx, database: string, pair: Pair, origin: Origin): Promise<void> {
  const { channelId, userId, isPublic } = origin;
  const added = await trx
    .insertInto('origins')
    .values({ pair_key: pairHash(database, pair), channel_id: channelId, user_id: userId, is_public: isPublic ? 1 : 0 })
    .onConflict((conflict) => conflict.doNothing())
    .returning('pair_key')
    .executeTakeFirst();
  if (added) await markChanged(trx, database);
}
