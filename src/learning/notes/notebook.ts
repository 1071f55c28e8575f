import type { Database } from '../../database/database.ts';
import { findTarget } from '../../database/hiding/find-target.ts';
import { QueryError } from '../../sql/query-error.ts';
import { idPart, tableId } from '../../sql/schema.ts';
import type { Note, NoteContent, Notes } from '../../store/notes.ts';
import { UserError } from '../../user-error.ts';
import { DbtManifest } from './dbt-manifest.ts';
import { dbtNotes } from './dbt-notes.ts';

const MAX_DEFINITION_CHARS = 1000;
/** A prompt shows no more of a comment. */
const MAX_DESCRIPTION_CHARS = 300;

/** What admins do with one database's notes. `only` is the channel's table patterns, if there is a channel. */
export class Notebook {
  readonly #notes: Notes;
  readonly #database: Database;
  readonly #only: string[] | null;

  constructor(notes: Notes, database: Database, only: string[] | null = null) {
    this.#notes = notes;
    this.#database = database;
    this.#only = only;
  }

  /** A definition, or else the description of the table or column `on`. Resolves to a sentence for the admin. */
  async add(typed: string, on?: string): Promise<string> {
    const text = typed.replace(/[\s\p{Cc}]+/gu, ' ').trim();
    const limit = on === undefined ? MAX_DEFINITION_CHARS : MAX_DESCRIPTION_CHARS;
    if (!text) throw new UserError('The note is empty. Write one such as: revenue means the total of paid orders.');
    if (text.length > limit) throw new UserError(`The note is longer than ${limit} characters. Shorten or split it.`);
    let content: NoteContent = { kind: 'definition', text };
    if (on !== undefined) {
      const schema = await this.#database.schemaForAdmin();
      const { table, column } = findTarget(on, schema);
      content = { kind: 'description', table: tableId(table, schema), column: column?.name ?? null, text };
    }
    const unused = (await this.#whyUnused())(content);
    const id = await this.#notes.add(this.#database.name, content);
    return `Saved note ${id}.${unused ? ` It is not used: ${unused}.` : ''}`;
  }

  async remove(typed: string): Promise<string> {
    const id = typed.trim().toLowerCase();
    if (await this.#notes.remove(this.#database.name, id)) return `Removed note ${id}.`;
    throw new UserError('No note has that id. List the notes to see their ids.');
  }

  async list(): Promise<{ source: Note['source']; line: string }[]> {
    const whyUnused = await this.#whyUnused();
    return (await this.#notes.list(this.#database.name)).map((note) => {
      const unused = whyUnused(note);
      const marks = [note.source === 'dbt' && 'dbt', unused && `not used: ${unused}`].filter(Boolean).join('; ');
      return { source: note.source, line: `${note.id}  ${wording(note)}${marks && ` (${marks})`}` };
    });
  }

  /** Replaces the notes of the last import with those of this dbt manifest. */
  async import(content: string): Promise<{ summary: string; unmatched: string[] }> {
    const { notes, unmatched } = dbtNotes(new DbtManifest(content), await this.#database.schemaForAdmin());
    if (notes.length === 0) {
      const reason = 'Nothing was changed: the manifest has no description or test for a table of this database.';
      throw new UserError([reason, ...unmatched.slice(0, 10)].join('\n'));
    }
    await this.#notes.replaceImported(this.#database.name, notes);
    const count = (kind: Note['kind']) => notes.filter((note) => note.kind === kind).length;
    const counts = `descriptions: ${count('description')}, join paths: ${count('join')}, lists of values: ${count('values')}`;
    return { summary: `Imported ${counts}. Not matched: ${unmatched.length}.`, unmatched };
  }

  async #whyUnused(): Promise<(note: NoteContent) => string | undefined> {
    const view = await this.#database.view(this.#only).catch((error) => {
      throw error instanceof QueryError ? new UserError(error.message) : error;
    });
    const visible = new Set(
      view.schema.tables.flatMap((table) => {
        const id = tableId(table, view.schema);
        return [id, ...table.columns.map(({ name }) => target(id, name))];
      }),
    );
    const hidden = this.#only ? "hidden or outside this channel's tables" : 'hidden';
    return (note) => {
      const subjects = note.kind === 'definition' ? [] : [target(note.table, note.column)];
      if (note.kind === 'join') subjects.push(target(note.targetTable, note.targetColumn));
      const missing = subjects.find((subject) => !visible.has(subject));
      if (missing) return `${missing} is gone or ${hidden}`;
      const named = 'text' in note && view.hiddenNameIn(note.text);
      return named ? `it names ${named}, which is ${hidden}` : undefined;
    };
  }
}

function target(table: string, column: string | null): string {
  return column === null ? table : `${table}.${idPart(column)}`;
}

function wording(note: NoteContent): string {
  if (note.kind === 'definition') return note.text;
  const subject = target(note.table, note.column);
  if (note.kind === 'join') return `${subject} joins ${target(note.targetTable, note.targetColumn)}`;
  return note.kind === 'values' ? `${subject} accepts ${note.values.join(', ')}` : `${subject}: ${note.text}`;
}
