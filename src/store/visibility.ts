import type { StoreDb } from './tables.ts';

export interface VisibilityRule {
  table: string;
  /** Null for the whole table. */
  column: string | null;
  visible: boolean;
  /** The table's columns when the rule was made, by which a later rename is noticed. */
  knownColumns: string[] | null;
}

type Target = Pick<VisibilityRule, 'table' | 'column'>;

export interface Visibility {
  list(database: string): Promise<VisibilityRule[]>;
  /** Adds the rules, all or none, each replacing any rule for the same table and column. */
  set(database: string, rules: VisibilityRule[]): Promise<void>;
  remove(database: string, target: Target): Promise<void>;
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
        knownColumns: row.known_columns === null ? null : JSON.parse(row.known_columns),
      }));
    },

    set: (database, rules) =>
      db.transaction().execute(async (trx) => {
        for (const rule of rules) {
          const value = {
            visible: rule.visible ? 1 : 0,
            known_columns: rule.knownColumns ? JSON.stringify(rule.knownColumns) : null,
          } as const;
          await trx
            .insertInto('visibility_rules')
            .values({ ...keyOf(database, rule), ...value })
            .onConflict((conflict) =>
              conflict.columns(['database_name', 'table_name', 'scope', 'column_name']).doUpdateSet(value),
            )
            .execute();
        }
      }),

    async remove(database, target) {
      await db
        .deleteFrom('visibility_rules')
        .where((eb) => eb.and(keyOf(database, target)))
        .execute();
    },
  };
}

function keyOf(database: string, { table, column }: Target) {
  return {
    database_name: database,
    table_name: table,
    scope: column === null ? 'table' : 'column',
    column_name: column ?? '',
  } as const;
}
