import { hash, randomUUID } from 'node:crypto';
import { z } from 'zod';
import { type NoteSource, readJson, type StoreDb, type Trx, upsert } from '../tables.ts';

const place = { table: z.string(), column: z.string() };
export const noteSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('definition'), text: z.string() }),
  z.object({ kind: z.literal('description'), ...place, column: z.string().nullable(), text: z.string() }),
  z.object({ kind: z.literal('join'), ...place, targetTable: z.string(), targetColumn: z.string() }),
  z.object({ kind: z.literal('values'), ...place, values: z.array(z.union([z.string(), z.number(), z.boolean()])) }),
]);

/** What a note says. A table is named by its `tableId`, and a null column means the whole table. */
export type NoteContent = z.infer<typeof noteSchema>;
export type Note = NoteContent & { id: string; source: NoteSource };

export type Notes = ReturnType<typeof createNotes>;

/** Changes a database's notes, metrics or rules in one transaction, and gives them a new revision. */
export function revise<T>(db: StoreDb, database: string, write: (trx: Trx) => Promise<T>): Promise<T> {
  return db.transaction().execute(async (trx) => {
    // The revision is written first, as its row's lock makes other changes wait for this one.
    await upsert(trx, 'note_sets', [{ database_name: database, revision: randomUUID() }], ['revision']);
    return write(trx);
  });
}

export function createNotes(db: StoreDb) {
  const change = <T>(database: string, write: (trx: Trx) => Promise<T>) => revise(db, database, write);

  return {
    /** A database's notes, oldest first. */
    async list(database: string): Promise<Note[]> {
      const rows = await notesOf(db, database).selectAll().orderBy('position').execute();
      return rows.map(({ id, source, content }) => ({ ...readJson(noteSchema, content), id, source }));
    },

    /** A token that changes whenever the database's notes, metrics or rules do, and costs one row to read. */
    async revision(database: string): Promise<string | undefined> {
      const set = db.selectFrom('note_sets').select('revision').where('database_name', '=', database);
      return (await set.executeTakeFirst())?.revision;
    },

    /** Saves an admin's note and gives its id. A description replaces the admins' earlier one of the same thing. */
    async add(database: string, content: NoteContent): Promise<string> {
      await change(database, (trx) => append(trx, database, 'admin', [content]));
      return noteId('admin', content);
    },

    remove: (database: string, id: string) =>
      change(database, async (trx) => {
        const note = trx.deleteFrom('notes').where('database_name', '=', database).where('id', '=', id);
        return (await note.executeTakeFirstOrThrow()).numDeletedRows > 0;
      }),

    /** Puts these in the place of all that were imported before, all or none. */
    replaceImported: (database: string, contents: NoteContent[]) =>
      change(database, (trx) => replaceNotes(trx, database, 'dbt', contents)),
  };
}

export async function replaceNotes(trx: Trx, database: string, source: NoteSource, contents: NoteContent[]) {
  await trx.deleteFrom('notes').where('database_name', '=', database).where('source', '=', source).execute();
  await append(trx, database, source, contents);
}

export function contentOf({ id: _id, source: _source, ...content }: Note): NoteContent {
  return content;
}

function notesOf(db: StoreDb, database: string) {
  return db.selectFrom('notes').where('database_name', '=', database);
}

/** A note's id is derived from its content, so that a repeat makes no second note. It is short enough to type. */
function noteId(source: NoteSource, content: NoteContent): string {
  const identity = content.kind === 'description' ? [content.table, content.column] : content;
  return hash('sha256', JSON.stringify([source, identity])).slice(0, 10);
}

async function append(trx: Trx, database: string, source: NoteSource, contents: NoteContent[]) {
  const last = await notesOf(trx, database).select(trx.fn.max('position').as('position')).executeTakeFirst();
  // PostgreSQL refuses an upsert that meets the same key twice.
  const byId = new Map(contents.map((content) => [noteId(source, content), JSON.stringify(content)]));
  const rows = Array.from(byId, ([id, content], index) => {
    return { database_name: database, id, source, content, position: (last?.position ?? 0) + 1 + index };
  });
  await upsert(trx, 'notes', rows, ['content']);
}
