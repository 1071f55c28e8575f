import { setImmediate } from 'node:timers/promises';
import type { StoreDb } from './tables.ts';

export interface Expiry {
  /** Erases some of the results' rows and cache entries that were saved before then. False once none are left. */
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
    const outcome = JSON.parse(row.outcome);
    const erased = { ...outcome, result: { ...outcome.result, rows: [] }, isExpired: true };
    await db
      .updateTable('questions')
      .set({ outcome: JSON.stringify(erased), result_at: null })
      .where('id', '=', row.id)
      // An admin may have corrected it meanwhile.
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
