import type { SharingLevel, StoreDb } from './tables.ts';

/** What admins have chosen for a database. Whatever is missing has its default. */
export interface Chosen {
  sharing?: SharingLevel;
  /** The IANA name of the reporting zone. */
  timeZone?: string;
  /** The IANA name of the zone of timestamps that are stored without one. */
  storedIn?: string;
  /** The channel that hears of disputes. Empty once that has been turned off. */
  reviewChannel?: string;
}

export interface DatabaseOptions {
  get(database: string): Promise<Chosen>;
  /** Sets those given and leaves the others. */
  set(database: string, chosen: Chosen): Promise<void>;
}

export function createDatabaseOptions(db: StoreDb): DatabaseOptions {
  return {
    async get(database) {
      const rows = await db.selectFrom('database_options').selectAll().where('database_name', '=', database).execute();
      return Object.fromEntries(rows.map(({ name, value }) => [name, value]));
    },

    async set(database, chosen) {
      await db
        .insertInto('database_options')
        .values(Object.entries(chosen).map(([name, value]) => ({ database_name: database, name, value })))
        .onConflict((conflict) =>
          conflict.columns(['database_name', 'name']).doUpdateSet(({ ref }) => ({ value: ref('excluded.value') })),
        )
        .execute();
    },
  };
}
