import { setImmediate } from 'node:timers/promises';
import type { ZodType } from 'zod';
import { expired, readOutcome } from './outcome.ts';
import { batches, type StoreDb, upsert } from './tables.ts';

export type Cache = ReturnType<typeof createCache>;

/** JSON values that can always be worked out again. They may hold a database's values, so they expire as results do. */
export function createCache(db: StoreDb) {
  return {
    /** Gives the entries for `keys` that are there and fit `schema`. Another version may have saved another shape. */
    async get<Value>(database: string, kind: string, keys: string[], schema: ZodType<Value>) {
      const ofKind = db.selectFrom('cache').where('database_name', '=', database).where('kind', '=', kind);
      const found = new Map<string, Value>();
      for (const batch of batches(keys)) {
        const rows = await ofKind.select(['cache_key', 'value']).where('cache_key', 'in', batch).execute();
        for (const row of rows) {
          const entry = schema.safeParse(JSON.parse(row.value));
          if (entry.success) found.set(row.cache_key, entry.data);
        }
      }
      return found;
    },

    async set(database: string, kind: string, entries: Map<string, unknown>) {
      const rows = Array.from(entries, ([key, value]) => ({
        database_name: database,
        kind,
        cache_key: key,
        value: JSON.stringify(value),
        saved_at: Date.now(),
      }));
      await upsert(db, 'cache', rows, ['value', 'saved_at']);
    },

    async clear(database: string) {
      await db.deleteFrom('cache').where('database_name', '=', database).execute();
    },
  };
}

// The embedded store works on the event loop, and a result or an entry can hold megabytes.
const RESULTS_AT_ONCE = 100;
const ENTRIES_AT_ONCE = 500;

export function createExpiry(db: StoreDb) {
  async function eraseResult(before: number): Promise<boolean> {
    const row = await db
      .selectFrom('questions')
      .select(['id', 'outcome', 'result_at'])
      .where('result_at', '<', before)
      .where('state', 'in', ['delivered', 'cancelled', 'undeliverable', 'skipped'])
      .limit(1)
      .executeTakeFirst();
    if (!row?.outcome) return false;
    const outcome = readOutcome(row.outcome);
    const erased = outcome?.status === 'answered' ? expired(outcome) : outcome;
    await db
      .updateTable('questions')
      .set({ outcome: JSON.stringify(erased), result_at: null })
      .where('id', '=', row.id)
      // An admin may have corrected the answer meanwhile, and the new rows must stay.
      .where('result_at', '=', row.result_at)
      .execute();
    return true;
  }

  return {
    /** Erases a batch of the results' rows and cache entries that are older than `before`. False once none are left. */
    async eraseSome(before: Date) {
      let results = 0;
      while (results < RESULTS_AT_ONCE && (await eraseResult(before.getTime()))) {
        results += 1;
        await setImmediate();
      }
      const key = ['database_name', 'kind', 'cache_key'] as const;
      const old = db.selectFrom('cache').select(key).where('saved_at', '<', before.getTime()).limit(ENTRIES_AT_ONCE);
      const { numDeletedRows } = await db
        .deleteFrom('cache')
        .where(({ eb, refTuple }) => eb(refTuple(...key), 'in', old.$asTuple(...key)))
        .executeTakeFirstOrThrow();
      return results === RESULTS_AT_ONCE || numDeletedRows === BigInt(ENTRIES_AT_ONCE);
    },
  };
}
