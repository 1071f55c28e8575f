import { z } from 'zod';
import type { StoreDb } from '../tables.ts';
import { readJson } from '../tables.ts';

const chosenSchema = z.object({
  sharing: z.enum(['schema', 'samples', 'rows']).optional(),
  /** The IANA name of the reporting zone. */
  timeZone: z.string().optional(),
  /** The IANA name of the zone of timestamps that are stored without one. */
  storedIn: z.string().optional(),
  /** The channel that hears of disputes. It is empty once that has been turned off. */
  reviewChannel: z.string().optional(),
});
/** What admins have chosen for a database. Whatever is missing has its default. */
export type Chosen = z.infer<typeof chosenSchema>;

export interface DatabaseOptions {
  get(database: string): Promise<Chosen>;
  /** Sets those given and leaves the others. */
  set(database: string, chosen: Chosen): Promise<void>;
}

export function createDatabaseOptions(db: StoreDb): DatabaseOptions {
  return {
    async get(database) {
      const rows = await db.selectFrom('database_options').selectAll().where('database_name', '=', database).execute();
      return chosenSchema.parse(Object.fromEntries(rows.map(({ name, value }) => [name, value])));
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

export interface VisibilityRule {
  table: string;
  /** The column, or null for the whole table. */
  column: string | null;
  visible: boolean;
}

/** For each column of a table, in order, a hash of its values in the table's first `rows` rows. */
const fingerprintSchema = z.object({ rows: z.number(), columns: z.array(z.string()) });
export type Fingerprint = z.infer<typeof fingerprintSchema>;

const knownTableSchema = z.object({
  table: z.string(),
  columns: z.array(z.string()),
  /** The table was already gone when the schema was last read. */
  isMissing: z.boolean().optional(),
  /** A fingerprint is taken only where something is protected. */
  fingerprint: fingerprintSchema.optional(),
  /** The table's earlier names, each with the patterns that an admin has given a channel since the rename. */
  renames: z.array(z.object({ from: z.string(), acceptedBy: z.array(z.string()) })).optional(),
});
/** A table as it was last seen, by which a rename or a copy of something protected is noticed. */
export type KnownTable = z.infer<typeof knownTableSchema>;

export interface Visibility {
  list(database: string): Promise<VisibilityRule[]>;
  /** Adds the rules, each replacing any rule for the same table and column, and saves `known`: all or none. */
  set(database: string, rules: VisibilityRule[], known?: KnownTable[]): Promise<void>;
  knownTables(database: string): Promise<KnownTable[] | undefined>;
  /** The databases that have a rule which hides something, or that share no values with the model. */
  protectedDatabases(): Promise<string[]>;
  /** For each database, the hashes of the locations at which it has been. The present one is the first. */
  places(): Promise<Map<string, string[]>>;
  setPlaces(database: string, places: string[]): Promise<void>;
}

/** What `tables` holds for a database whose location is known, but whose schema has never been read. */
const NOT_SEEN_YET = 'null';

export function createVisibility(db: StoreDb): Visibility {
  return {
    async list(database) {
      const rows = await db
        .selectFrom('visibility_rules')
        .selectAll()
        .where('database_name', '=', database)
        .orderBy('table_name')
        .orderBy('scope', 'desc')
        .orderBy('column_name')
        .execute();
      return rows.map((row) => ({
        table: row.table_name,
        column: row.scope === 'table' ? null : row.column_name,
        visible: row.visible === 1,
      }));
    },

    set: (database, rules, known) =>
      db.transaction().execute(async (trx) => {
        for (const { table, column, visible } of rules) {
          const value = { visible: visible ? 1 : 0 } as const;
          const scope = column === null ? 'table' : 'column';
          await trx
            .insertInto('visibility_rules')
            .values({ database_name: database, table_name: table, scope, column_name: column ?? '', ...value })
            .onConflict((conflict) =>
              conflict.columns(['database_name', 'table_name', 'scope', 'column_name']).doUpdateSet(value),
            )
            .execute();
        }
        if (!known) return;
        const tables = JSON.stringify(known);
        await trx
          .insertInto('known_schemas')
          .values({ database_name: database, tables })
          .onConflict((conflict) => conflict.column('database_name').doUpdateSet({ tables }))
          .execute();
      }),

    async knownTables(database) {
      const row = await db
        .selectFrom('known_schemas')
        .select('tables')
        .where('database_name', '=', database)
        .executeTakeFirst();
      return readJson(knownTableSchema.array().nullable(), row?.tables ?? NOT_SEEN_YET) ?? undefined;
    },

    async protectedDatabases() {
      const withoutValues = db
        .selectFrom('database_options')
        .select('database_name')
        .where('name', '=', 'sharing')
        .where('value', '=', 'schema');
      const rows = await db
        .selectFrom('visibility_rules')
        .select('database_name')
        .where('visible', '=', 0)
        .union(withoutValues)
        .execute();
      return rows.map((row) => row.database_name);
    },

    async places() {
      const rows = await db.selectFrom('known_schemas').select(['database_name', 'places']).execute();
      return new Map(rows.map((row) => [row.database_name, readJson(z.array(z.string()), row.places ?? '[]')]));
    },

    async setPlaces(database, list) {
      const places = JSON.stringify(list);
      await db
        .insertInto('known_schemas')
        .values({ database_name: database, tables: NOT_SEEN_YET, places })
        .onConflict((conflict) => conflict.column('database_name').doUpdateSet({ places }))
        .execute();
    },
  };
}
