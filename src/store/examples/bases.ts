import { hash } from 'node:crypto';
import { z } from 'zod';
import type { StoreDb } from '../tables.ts';
import { patternsSchema, readJson, readPatterns } from '../tables.ts';

const basisSchema = z.object({
  /** The patterns that limited the tables, or null for the whole database. */
  only: patternsSchema,
  /** Each table in reach by its `tableId`, with a hash of its visible columns, descriptions and SQL. */
  tables: z.array(z.tuple([z.string(), z.string()])),
  /** The texts of the admins' definitions. */
  definitions: z.array(z.string()),
  /** The reporting zone, and the zone that timestamps without one are stored in. */
  zones: z.array(z.string()),
});

/**
 * What a query rests on besides the rows: all that its writer, and whoever vouched for it, could know of the database.
 * Answers, verified examples and schedules each name theirs by its id.
 */
export type Basis = z.infer<typeof basisSchema>;

export interface Bases {
  /** Saves a basis and gives its id, which is the same for equal bases of one database. */
  save(database: string, basis: Basis): Promise<string>;
  find(id: string): Promise<Basis | undefined>;
  /**
   * Lists the empty bases. Queries that were saved before bases were kept have one, to be filled from the database's
   * present state.
   */
  listEmpty(database: string): Promise<{ id: string; only: string[] | null }[]>;
  /** Gives the empty bases of one database to another name of the same database, to be filled under that name. */
  handOverEmpty(from: string, to: string): Promise<void>;
  /** Fills an empty basis, unless another process has filled it already. */
  fill(id: string, basis: Basis): Promise<void>;
}

export function createBases(db: StoreDb): Bases {
  return {
    async save(database, basis) {
      const content = JSON.stringify(basis);
      const id = hash('sha256', JSON.stringify(database) + content).slice(0, 32);
      await db
        .insertInto('bases')
        .values({ id, database_name: database, only_tables: basis.only && JSON.stringify(basis.only), content })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      return id;
    },

    async find(id) {
      const row = await db.selectFrom('bases').select('content').where('id', '=', id).executeTakeFirst();
      return row?.content ? readJson(basisSchema, row.content) : undefined;
    },

    async listEmpty(database) {
      const rows = await db
        .selectFrom('bases')
        .select(['id', 'only_tables'])
        .where('database_name', '=', database)
        .where('content', 'is', null)
        .execute();
      return rows.map(({ id, only_tables }) => ({ id, only: readPatterns(only_tables) }));
    },

    async handOverEmpty(from, to) {
      const empty = db.updateTable('bases').where('database_name', '=', from).where('content', 'is', null);
      await empty.set({ database_name: to }).execute();
    },

    async fill(id, basis) {
      const empty = db.updateTable('bases').where('id', '=', id).where('content', 'is', null);
      await empty.set({ content: JSON.stringify(basisSchema.parse(basis)) }).execute();
    },
  };
}
