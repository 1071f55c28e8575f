import { createHash, randomUUID } from 'node:crypto';
import type { Transaction } from 'kysely';
import type { Tables } from './tables.ts';

export interface Pair {
  question: string;
  sql: string;
  /** YYYY-MM-DD */
  askedOn?: string | null;
  timeZone?: string | null;
}

export const EMPTY_REVISION = 'empty';

/** Derived from the content, so that there is one example however the pair arrives. */
export function exampleId(database: string, { question, sql }: Pair): string {
  return createHash('sha256')
    .update(JSON.stringify([database, question.trim(), sql.trim()]))
    .digest('hex')
    .slice(0, 32);
}

/** Every change to a database's examples starts here. The write makes other changes wait for this transaction. */
export async function lockExampleSet(trx: Transaction<Tables>, database: string): Promise<void> {
  await trx
    .insertInto('example_sets')
    .values({ database_name: database, revision: EMPTY_REVISION })
    .onConflict((conflict) => conflict.column('database_name').doUpdateSet({ database_name: database }))
    .execute();
}

/**
 * Makes a pair's example agree with what backs it: an import, now or earlier, and the thumbs-ups.
 * It keeps the date and time zone that it was first saved with.
 */
export async function settleExample(
  trx: Transaction<Tables>,
  database: string,
  pair: Pair,
  { importing = false } = {},
): Promise<{ added: boolean }> {
  const id = exampleId(database, pair);
  const before = await trx.selectFrom('examples').select(['level', 'imported']).where('id', '=', id).executeTakeFirst();
  const imported = importing || before?.imported === 1 ? 1 : 0;
  const level = imported ? 'verified' : await levelByVotes(trx, id);

  if (!level) {
    await trx.deleteFrom('examples').where('id', '=', id).execute();
  } else if (before) {
    await trx.updateTable('examples').set({ level, imported }).where('id', '=', id).execute();
  } else {
    const last = await trx
      .selectFrom('examples')
      .select((eb) => eb.fn.max('position').as('position'))
      .where('database_name', '=', database)
      .executeTakeFirst();
    await trx
      .insertInto('examples')
      .values({
        id,
        database_name: database,
        position: (last?.position ?? 0) + 1,
        question: pair.question.trim(),
        sql: pair.sql.trim(),
        level,
        imported,
        asked_on: pair.askedOn ?? null,
        time_zone: pair.timeZone ?? null,
      })
      .execute();
  }

  if (level !== before?.level) {
    // Random, as a counter would repeat itself after a backup is restored.
    await trx
      .updateTable('example_sets')
      .set({ revision: randomUUID() })
      .where('database_name', '=', database)
      .execute();
  }
  return { added: level !== undefined && !before };
}

async function levelByVotes(trx: Transaction<Tables>, id: string) {
  const strongest = await trx
    .selectFrom('votes')
    .select('by_admin')
    .where('example_id', '=', id)
    .orderBy('by_admin', 'desc')
    .limit(1)
    .executeTakeFirst();
  if (!strongest) return undefined;
  return strongest.by_admin ? 'verified' : 'confirmed';
}
