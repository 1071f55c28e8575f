import { setImmediate } from 'node:timers/promises';
import type { ZodType } from 'zod';
import { readOutcome } from './outcome.ts';
import type { StoreDb } from './tables.ts';
import { batches } from './tables.ts';

/** JSON values that can always be worked out again. They may hold a database's values, so they expire as results do. */
export interface Cache {
  /** Gives the entries for `keys` that are there and fit `schema`. Another version may have saved another shape. */
  get<Value>(database: string, kind: string, keys: string[], schema: ZodType<Value>): Promise<Map<string, Value>>;
  set(database: string, kind: string, entries: Map<string, unknown>): Promise<void>;
  clear(database: string): Promise<void>;
}

export function createCache(db: StoreDb): Cache {
  return {
    async get(database, kind, keys, schema) {
      const found = new Map();
      for (const batch of batches(keys)) {
        const rows = await db
          .selectFrom('cache')
          .select(['cache_key', 'value'])
          .where('database_name', '=', database)
          .where('kind', '=', kind)
          .where('cache_key', 'in', batch)
          .execute();
        for (const row of rows) {
          const entry = schema.safeParse(JSON.parse(row.value));
          if (entry.success) found.set(row.cache_key, entry.data);
        }
      }
      return found;
    },

    async set(database, kind, entries) {
      const rows = Array.from(entries, ([key, value]) => ({
        database_name: database,
        kind,
        cache_key: key,
        value: JSON.stringify(value),
        saved_at: Date.now(),
      }));
      for (const batch of batches(rows)) {
        await db
          .insertInto('cache')
          .values(batch)
          .onConflict((conflict) =>
            conflict
              .columns(['database_name', 'kind', 'cache_key'])
              .doUpdateSet(({ ref }) => ({ value: ref('excluded.value'), saved_at: ref('excluded.saved_at') })),
          )
          .execute();
      }
    },

    async clear(database) {
      await db.deleteFrom('cache').where('database_name', '=', database).execute();
    },
  };
}

export interface Expiry {
  /** Erases a batch of the results' rows and cache entries that are older than `before`. False once none are left. */
  eraseSome(before: Date): Promise<boolean>;
}

// The embedded store works on the event loop, and a result or an entry can hold megabytes.
const RESULTS_AT_ONCE = 100;
const ENTRIES_AT_ONCE = 500;

export function createExpiry(db: StoreDb): Expiry {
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
    const erased =
      outcome?.status === 'answered'
        ? { ...outcome, result: { ...outcome.result, rows: [] }, isExpired: true }
        : outcome;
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
    async eraseSome(before) {
      let results = 0;
      while (results < RESULTS_AT_ONCE && (await eraseResult(before.getTime()))) {
        results += 1;
        await setImmediate();
      }
      const old = db
        .selectFrom('cache')
        .select(['database_name', 'kind', 'cache_key'])
        .where('saved_at', '<', before.getTime())
        .limit(ENTRIES_AT_ONCE);
      const { numDeletedRows } = await db
        .deleteFrom('cache')
        .where(({ eb, refTuple }) =>
          eb(refTuple('database_name', 'kind', 'cache_key'), 'in', old.$asTuple('database_name', 'kind', 'cache_key')),
        )
        .executeTakeFirstOrThrow();
      return results === RESULTS_AT_ONCE || numDeletedRows === BigInt(ENTRIES_AT_ONCE);
    },
  };
}
