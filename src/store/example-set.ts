import { createHash, randomUUID } from 'node:crypto';
import type { ExpressionBuilder, Transaction } from 'kysely';
import { pairHash, questionHash, sqlHash } from './pair-keys.ts';
import type { Tables } from './tables.ts';

export interface Pair {
  question: string;
  sql: string;
  /** YYYY-MM-DD */
  askedOn?: string | null;
  timeZone?: string | null;
  /** The Slack id of the person who asked the question. */
  askerId?: string | null;
  /** The basis on which the SQL was seen to answer the question. */
  basisId?: string | null;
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

/** The condition for an example that may teach. */
export function teaches({ and, or, eb }: ExpressionBuilder<Tables, 'examples'>) {
  return and([
    eb('status', '=', 'active'),
    eb('problem', 'is', null),
    or([eb('conflict', 'is', null), eb('conflict', '=', 0)]),
  ]);
}

/** Every change to a database's examples starts here. The write makes other changes wait for this transaction. */
export async function lockExampleSet(trx: Transaction<Tables>, database: string): Promise<void> {
  await trx
    .insertInto('example_sets')
    .values({ database_name: database, revision: EMPTY_REVISION })
    .onConflict((conflict) => conflict.column('database_name').doUpdateSet({ database_name: database }))
    .execute();
}

/** Appends the pairs. One that is already an example takes the new standing, and keeps its place, date, time zone and asker. */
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
    sql_key: sqlHash(pair.sql),
    asker_id: pair.askerId ?? null,
    pair_key: pairHash(database, pair),
    status: 'active' as const,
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

/** Records that an admin has vouched for each pair on its basis. Only on such a basis may it run with no model. */
export async function saveVerifications(trx: Transaction<Tables>, database: string, pairs: Pair[]): Promise<void> {
  const rows = pairs.flatMap((pair) =>
    pair.basisId ? { pair_key: pairHash(database, pair), basis_id: pair.basisId } : [],
  );
  for (let start = 0; start < rows.length; start += ROWS_PER_INSERT) {
    await trx
      .insertInto('verifications')
      .values(rows.slice(start, start + ROWS_PER_INSERT))
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }
}

export async function markChanged(trx: Transaction<Tables>, database: string): Promise<void> {
  // Random, as a counter would repeat itself after a backup is restored.
  await trx.updateTable('example_sets').set({ revision: randomUUID() }).where('database_name', '=', database).execute();
}
