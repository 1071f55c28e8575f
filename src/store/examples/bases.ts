import { hash } from 'node:crypto';
import { z } from 'zod';
import { insertNew, patternsSchema, readJson, readPatterns, type StoreDb } from '../tables.ts';

const basisSchema = z.object({
  /** The patterns that limited the tables, or null for the whole database. */
  only: patternsSchema,
  /** Each table in reach by its `tableId`, with a hash of its visible columns, descriptions and SQL. */
  tables: z.array(z.tuple([z.string(), z.string()])),
  /** The texts of the admins' definitions. */
  definitions: z.array(z.string()),
  /** The reporting zone, and the zone that timestamps without one are stored in. */
  zones: z.array(z.string()),
  /** Each metric in reach by its name, with a hash of its definition. */
  metrics: z.array(z.tuple([z.string(), z.string()])).optional(),
  /** Each dimension that is worked out, as its table and its name with a space between, and a hash of its SQL. */
  dimensions: z.array(z.tuple([z.string(), z.string()])).optional(),
  /** It is missing where weeks start on Monday and the fiscal year in January. */
  calendar: z.object({ firstWeekday: z.number(), fiscalMonth: z.number() }).optional(),
});

/**
 * What a query rests on besides the rows: all that its writer, and whoever vouched for it, could know of the database.
 * Answers, verified examples and schedules each name theirs by its id.
 */
export type Basis = z.infer<typeof basisSchema>;

export type Bases = ReturnType<typeof createBases>;

export function createBases(db: StoreDb) {
  return {
    /** Saves a basis and gives its id, which is the same for equal bases of one database. */
    async save(database: string, basis: Basis): Promise<string> {
      const content = JSON.stringify(basis);
      const id = hash('sha256', JSON.stringify(database) + content).slice(0, 32);
      const only_tables = basis.only && JSON.stringify(basis.only);
      await insertNew(db, 'bases', [{ id, database_name: database, only_tables, content }]);
      return id;
    },

    async find(id: string): Promise<Basis | undefined> {
      const row = await db.selectFrom('bases').select('content').where('id', '=', id).executeTakeFirst();
      return row?.content ? readJson(basisSchema, row.content) : undefined;
    },

    /** Queries from before bases were kept have an empty one, to be filled from the database's present state. */
    async listEmpty(database: string) {
      const empty = db.selectFrom('bases').where('database_name', '=', database).where('content', 'is', null);
      const rows = await empty.select(['id', 'only_tables']).execute();
      return rows.map(({ id, only_tables }) => ({ id, only: readPatterns(only_tables) }));
    },

    /** Gives the empty bases of one database to another name of the same database, to be filled under that name. */
    async handOverEmpty(from: string, to: string) {
      const empty = db.updateTable('bases').where('database_name', '=', from).where('content', 'is', null);
      await empty.set({ database_name: to }).execute();
    },

    /** Fills an empty basis, unless another process has filled it already. */
    async fill(id: string, basis: Basis) {
      const empty = db.updateTable('bases').where('id', '=', id).where('content', 'is', null);
      await empty.set({ content: JSON.stringify(basisSchema.parse(basis)) }).execute();
    },
  };
}
