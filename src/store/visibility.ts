import type { StoreDb } from './tables.ts';

export interface VisibilityRule {
  table: string;
  /** Null for the whole table. */
  column: string | null;
  visible: boolean;
}

/** A table as it was last seen, by which a rename of something hidden is noticed. */
export interface KnownTable {
  table: string;
  columns: string[];
  /** It was already gone at the last look. */
  isMissing?: boolean;
}

export interface Visibility {
  list(database: string): Promise<VisibilityRule[]>;
  /** Adds the rules, each replacing any rule for the same table and column, and saves `known`: all or none. */
  set(database: string, rules: VisibilityRule[], known?: KnownTable[]): Promise<void>;
  knownTables(database: string): Promise<KnownTable[] | undefined>;
}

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
      return row && JSON.parse(row.tables);
    },
  };
}
