import { createHash, hash, randomUUID } from 'node:crypto';
import type { Transaction } from 'kysely';
import { questionKey, sqlKey } from './pair-keys.ts';
import type { Tables } from './tables.ts';

export interface Pair {
  question: string;
  sql: string;
  /** YYYY-MM-DD */
  askedOn?: string | null;
  timeZone?: string | null;
}

export const EMPTY_REVISION = 'empty';
// Row by row, a large import would hold the write lock past Slack's ack deadline. SQLite binds at most 32,766 values.
const ROWS_PER_INSERT = 500;

/** Derived from the content, so that there is one example however the pair arrives. */
export function exampleId(database: string, { question, sql }: Pair): string {
  return createHash('sha256')
    .update(JSON.stringify([database, question.trim(), sql.trim()]))
    .digest('hex')
    .slice(0, 32);
}

/** Hashed, since PostgreSQL cannot index a long text. */
export function questionHash(question: string): string {
  return hash('sha256', questionKey(question)).slice(0, 32);
}

/** Every change to a database's examples starts here. The write makes other changes wait for this transaction. */
export async function lockExampleSet(trx: Transaction<Tables>, database: string): Promise<void> {
  await trx
    .insertInto('example_sets')
    .values({ database_name: database, revision: EMPTY_REVISION })
    .onConflict((conflict) => conflict.column('database_name').doUpdateSet({ database_name: database }))
    .execute();
}

/** Makes a pair's example agree with the thumbs-ups that back it. An imported one needs none. */
export async function settleExample(trx: Transaction<Tables>, database: string, pair: Pair): Promise<void> {
  const id = exampleId(database, pair);
  const before = await trx
    .selectFrom('examples')
    .select(['level', 'imported', 'verified_by'])
    .where('id', '=', id)
    .executeTakeFirst();
  const standing = await standingByVotes(trx, id);
  if (before?.imported || (standing?.level === before?.level && standing?.verified_by === before?.verified_by)) return;
  if (standing) await saveExamples(trx, database, [pair], standing);
  else await trx.deleteFrom('examples').where('id', '=', id).execute();
  await markChanged(trx, database);
}

/**
 * An admin has called the pair wrong. However it is spelt, no import or earlier thumbs-up verifies it any longer, and
 * the admin's own thumbs-ups on it are gone.
 */
export async function overrule(trx: Transaction<Tables>, database: string, pair: Pair, adminId: string): Promise<void> {
  const namesakes = await trx
    .selectFrom('examples')
    .select(['id', 'question', 'sql'])
    .where('database_name', '=', database)
    .where('question_key', '=', questionHash(pair.question))
    .execute();
  for (const example of namesakes.filter(({ sql }) => sqlKey(sql) === sqlKey(pair.sql))) {
    await trx.deleteFrom('votes').where('example_id', '=', example.id).where('user_id', '=', adminId).execute();
    await trx.updateTable('votes').set({ by_admin: 0 }).where('example_id', '=', example.id).execute();
    await trx.updateTable('examples').set({ imported: 0 }).where('id', '=', example.id).execute();
    await settleExample(trx, database, example);
  }
}

/** Appends the pairs. One that is already an example takes the new standing, and keeps its place, date and time zone. */
export async function saveExamples(
  trx: Transaction<Tables>,
  database: string,
  pairs: Pair[],
  standing: Pick<Tables['examples'], 'level' | 'imported' | 'verified_by'>,
): Promise<void> {
  const last = await trx
    .selectFrom('examples')
    .select((eb) => eb.fn.max('position').as('position'))
    .where('database_name', '=', database)
    .executeTakeFirst();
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
    asked_on: pair.askedOn ?? null,
    time_zone: pair.timeZone ?? null,
    ...standing,
  }));
  for (let start = 0; start < rows.length; start += ROWS_PER_INSERT) {
    await trx
      .insertInto('examples')
      .values(rows.slice(start, start + ROWS_PER_INSERT))
      .onConflict((conflict) => conflict.column('id').doUpdateSet(standing))
      .execute();
  }
}

export async function markChanged(trx: Transaction<Tables>, database: string): Promise<void> {
  // Random, as a counter would repeat itself after a backup is restored.
  await trx.updateTable('example_sets').set({ revision: randomUUID() }).where('database_name', '=', database).execute();
}

async function standingByVotes(trx: Transaction<Tables>, id: string) {
  const strongest = await trx
    .selectFrom('votes')
    .select(['by_admin', 'user_id'])
    .where('example_id', '=', id)
    .orderBy('by_admin', 'desc')
    .orderBy('voted_at')
    .limit(1)
    .executeTakeFirst();
  if (!strongest) return undefined;
  return strongest.by_admin
    ? ({ level: 'verified', imported: 0, verified_by: strongest.user_id } as const)
    : ({ level: 'confirmed', imported: 0, verified_by: null } as const);
}
