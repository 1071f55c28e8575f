import type { StoreDb } from './tables.ts';

// Keeps each statement short, and under SQLite's limit on bound values.
const BATCH = 500;

/** JSON values that can always be worked out again. They may hold a database's values. */
export interface Cache {
  /** Those of `keys` that are there. */
  get<Value>(database: string, kind: string, keys: string[]): Promise<Map<string, Value>>;
  set(database: string, kind: string, entries: Map<string, unknown>): Promise<void>;
  clear(database: string): Promise<void>;
}

export function createCache(db: StoreDb): Cache {
  return {
    async get(database, kind, keys) {
      const found = new Map();
      for (let start = 0; start < keys.length; start += BATCH) {
        const rows = await db
          .selectFrom('cache')
          .select(['cache_key', 'value'])
          .where('database_name', '=', database)
          .where('kind', '=', kind)
          .where('cache_key', 'in', keys.slice(start, start + BATCH))
          .execute();
        for (const row of rows) found.set(row.cache_key, JSON.parse(row.value));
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
      for (let start = 0; start < rows.length; start += BATCH) {
        await db
          .insertInto('cache')
          .values(rows.slice(start, start + BATCH))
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
