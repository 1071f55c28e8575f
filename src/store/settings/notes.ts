import { hash, randomUUID } from 'node:crypto';
import type { Transaction } from 'kysely';
import type { NoteSource, StoreDb, Tables } from '../tables.ts';

/** A table is named by its `tableId`. A null column means the whole table. */
export type NoteContent =
  | { kind: 'definition'; text: string }
  | { kind: 'description'; table: string; column: string | null; text: string }
  | { kind: 'join'; table: string; column: string; targetTable: string; targetColumn: string }
  | { kind: 'values'; table: string; column: string; values: (string | number | boolean)[] };

export type Note = NoteContent & { id: string; source: NoteSource };

export interface Notes {
  /** Oldest first. */
  list(database: string): Promise<Note[]>;
  /** Changes whenever `list` would, and costs one row to read. */
  revision(database: string): Promise<string | undefined>;
  /** Saves an admin's note and gives its id. A description replaces the admins' earlier one of the same thing. */
  add(database: string, content: NoteContent): Promise<string>;
  remove(database: string, id: string): Promise<boolean>;
  /** Puts these in the place of all that were imported before, all or none. */
  replaceImported(database: string, contents: NoteContent[]): Promise<void>;
}

// SQLite binds at most 32,766 values.
const ROWS_PER_INSERT = 500;

export function createNotes(db: StoreDb): Notes {
  function change<T>(database: string, write: (trx: Transaction<Tables>) => Promise<T>): Promise<T> {
    return db.transaction().execute(async (trx) => {
      const revision = randomUUID();
      // First, so that other changes wait for this one.
      await trx
        .insertInto('note_sets')
        .values({ database_name: database, revision })
        .onConflict((conflict) => conflict.column('database_name').doUpdateSet({ revision }))
        .execute();
      return write(trx);
    });
  }

  return {
    async list(database) {
      const rows = await db
        .selectFrom('notes')
        .selectAll()
        .where('database_name', '=', database)
        .orderBy('position')
        .execute();
      return rows.map(({ id, source, content }) => ({ ...JSON.parse(content), id, source }));
    },

    async revision(database) {
      const set = db.selectFrom('note_sets').select('revision').where('database_name', '=', database);
      return (await set.executeTakeFirst())?.revision;
    },

    async add(database, content) {
      await change(database, (trx) => append(trx, database, 'admin', [content]));
      return noteId('admin', content);
    },

    remove: (database, id) =>
      change(database, async (trx) => {
        const note = trx.deleteFrom('notes').where('database_name', '=', database).where('id', '=', id);
        return (await note.executeTakeFirstOrThrow()).numDeletedRows > 0;
      }),

    replaceImported: (database, contents) =>
      change(database, async (trx) => {
        await trx.deleteFrom('notes').where('database_name', '=', database).where('source', '=', 'dbt').execute();
        await append(trx, database, 'dbt', contents);
      }),
  };
}

/** Derived from the content, so that a repeat makes no second note. Short enough to type. */
function noteId(source: NoteSource, content: NoteContent): string {
  const identity = content.kind === 'description' ? [content.table, content.column] : content;
  return hash('sha256', JSON.stringify([source, identity])).slice(0, 10);
}

async function append(trx: Transaction<Tables>, database: string, source: NoteSource, contents: NoteContent[]) {
  const last = await trx
    .selectFrom('notes')
    .select((eb) => eb.fn.max('position').as('position'))
    .where('database_name', '=', database)
    .executeTakeFirst();
  // PostgreSQL refuses an upsert that meets the same key twice.
  const byId = new Map(contents.map((content) => [noteId(source, content), JSON.stringify(content)]));
  const rows = Array.from(byId, ([id, content], index) => {
    return { database_name: database, id, source, content, position: (last?.position ?? 0) + 1 + index };
  });
  for (let start = 0; start < rows.length; start += ROWS_PER_INSERT) {
    await trx
      .insertInto('notes')
      .values(rows.slice(start, start + ROWS_PER_INSERT))
      .onConflict((conflict) =>
        conflict.columns(['database_name', 'id']).doUpdateSet(({ ref }) => ({ content: ref('excluded.content') })),
      )
      .execute();
  }
}
