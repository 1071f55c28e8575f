import { UserError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import type { Database } from '../../database/database.ts';
import { type Grant, grantOf } from '../../database/grant.ts';
import { findTarget } from '../../database/hiding/rules.ts';
import { QueryError } from '../../sql/query-error.ts';
import { idPart, type Schema, tableId } from '../../sql/schema.ts';
import type { Note, NoteContent } from '../../store/settings/notes.ts';
import type { Store } from '../../store/store.ts';
import { dbtNotes, readManifest } from './dbt.ts';
import { planNotes } from './note-finder.ts';

const MAX_DEFINITION_CHARS = 1000;
/** A prompt cuts a comment off at this length. */
const MAX_DESCRIPTION_CHARS = 300;
/** How many notes a reply names. The list of notes marks them all. */
const MAX_NAMED = 5;
const NO_ROOM = 'the notes do not all fit in a prompt, so shorten or remove some, or raise ASKROWS_PROMPT_TOKENS';

/** Why a note is missing from prompts. */
interface Omission {
  /** The reason, in words that complete the sentence "It is …". */
  words: string;
  /** The note only describes something that no question can reach there, so no answer suffers. */
  isHarmless: boolean;
}

/** What admins do with one database's notes. */
export class Notebook {
  readonly #store: Store;
  readonly #database: Database;
  readonly #grant: Grant;
  readonly #promptTokens: number;

  /** `grant` is that of the channel that the admin is in, or the whole database at the terminal. */
  constructor(store: Store, database: Database, grant: Grant, promptTokens: number) {
    this.#store = store;
    this.#database = database;
    this.#grant = grant;
    this.#promptTokens = promptTokens;
  }

  /** Saves a definition, or a description of the table or column that `on` names. Resolves to the admin's reply. */
  async add(typed: string, on?: string): Promise<string> {
    const subject = on === undefined ? undefined : { target: on, schema: await this.#database.admin.fullSchema() };
    const content = readNote(typed, subject);
    // This also refuses the note, before it is saved, if the database cannot be read.
    const before = await this.#omissions('everywhere');
    const id = await this.#store.notes.add(this.#database.name, content);
    const after = await this.#omissions('everywhere');
    const own = after.get(id);
    const pushedOut = [...after].filter(([other]) => other !== id && !before.has(other));
    return [`Saved note ${id}.${own ? ` It is ${own.words}.` : ''}`, ...report(pushedOut)].join('\n');
  }

  async remove(typed: string): Promise<string> {
    const id = typed.trim().toLowerCase();
    if (await this.#store.notes.remove(this.#database.name, id)) return `Removed note ${id}.`;
    throw new UserError('No note has that id. List the notes to see their ids.');
  }

  async list(): Promise<{ source: Note['source']; line: string }[]> {
    const omissions = await this.#omissions('everywhere');
    return (await this.#store.notes.list(this.#database.name)).map((note) => {
      const marks = [note.source === 'dbt' && 'dbt', omissions.get(note.id)?.words].filter(Boolean).join('; ');
      return { source: note.source, line: `${note.id}  ${noteWording(note)}${marks && ` (${marks})`}` };
    });
  }

  /** Lines for an admin about the notes that answers go without: here, or in any channel of the database. */
  async leftOut(where: 'here' | 'everywhere'): Promise<string[]> {
    if ((await this.#store.notes.revision(this.#database.name)) === undefined) return [];
    return report([...(await this.#omissions(where))]);
  }

  /** Replaces the notes of the last import with those of this dbt manifest. */
  async import(content: string): Promise<{ summary: string; unmatched: string[] }> {
    const { notes, unmatched } = dbtNotes(readManifest(content), await this.#database.admin.fullSchema());
    if (notes.length === 0) {
      const reason = 'Nothing was changed: the manifest has no description or test for a table of this database.';
      throw new UserError([reason, ...unmatched.slice(0, 10)].join('\n'));
    }
    await this.#store.notes.replaceImported(this.#database.name, notes);
    const count = (kind: Note['kind']) => notes.filter((note) => note.kind === kind).length;
    const counts = `descriptions: ${count('description')}, join paths: ${count('join')}, lists of values: ${count('values')}`;
    return { summary: `Imported ${counts}. Not matched: ${unmatched.length}.`, unmatched };
  }

  /** Finds why each note that is missing from prompts is missing. The keys are note ids. */
  async #omissions(where: 'here' | 'everywhere'): Promise<Map<string, Omission>> {
    const notes = await this.#store.notes.list(this.#database.name);
    const omissions = await this.#omissionsUnder(notes, this.#grant, '');
    if (where === 'here' || notes.length === 0) return omissions;
    const bindings = await this.#store.bindings.list();
    const limited = bindings.filter((one) => one.database === this.#database.name && one.only);
    for (const alike of Map.groupBy(limited, (binding) => grantOf(binding).key).values()) {
      if (!alike[0]) continue;
      const place = ` in ${alike.map(({ channelId }) => channelId).join(', ')}`;
      for (const [id, omission] of await this.#omissionsUnder(notes, grantOf(alike[0]).for('operator'), place)) {
        if (!omissions.has(id) && !omission.isHarmless) omissions.set(id, omission);
      }
    }
    return omissions;
  }

  async #omissionsUnder(notes: Note[], grant: Grant, place: string): Promise<Map<string, Omission>> {
    const view = await this.#database.view(grant).catch((error) => {
      throw error instanceof QueryError ? new UserError(error.message) : error;
    });
    const [existing, visible] = [targetsIn(await this.#database.admin.fullSchema()), targetsIn(view.schema)];
    const overflow = new Set(planNotes(view, notes, this.#promptTokens).overflow.map(({ id }) => id));
    const hidden = grant.isLimited ? "hidden or outside the channel's tables" : 'hidden';
    const omissions = new Map<string, Omission>();
    for (const note of notes) {
      const subjects = note.kind === 'definition' ? [] : [target(note.table, note.column)];
      if (note.kind === 'join') subjects.push(target(note.targetTable, note.targetColumn));
      const gone = subjects.find((subject) => !existing.has(subject));
      const missing = subjects.find((subject) => !visible.has(subject));
      const named = 'text' in note && view.hiddenNameIn(note.text);
      const omit = (words: string, isHarmless = false) => omissions.set(note.id, { words, isHarmless });
      if (gone) omit(`not used: ${gone} is gone`);
      else if (missing) omit(`not used${place}: ${missing} is ${hidden}`, true);
      else if (named) omit(`not used${place}: it names ${named}, which is ${hidden}`);
      else if (overflow.has(note.id)) omit(`left out of some prompts${place}: ${NO_ROOM}`);
    }
    return omissions;
  }
}

/** A definition, or a description of the table or column that `on` names. Throws a `UserError` if it cannot be one. */
export function readNote(typed: string, on?: { target: string; schema: Schema }): NoteContent {
  const text = oneLine(typed);
  const limit = on ? MAX_DESCRIPTION_CHARS : MAX_DEFINITION_CHARS;
  if (!text) throw new UserError('The note is empty. Write one such as: revenue means the total of paid orders.');
  if (text.length > limit) throw new UserError(`The note is longer than ${limit} characters. Shorten or split it.`);
  if (!on) return { kind: 'definition', text };
  const { table, column } = findTarget(on.target, on.schema);
  return { kind: 'description', table: tableId(table, on.schema), column: column?.name ?? null, text };
}

/** Writes a line for each reason, which names the first few notes that it keeps out of prompts. */
function report(omissions: [id: string, Omission][]): string[] {
  const harmful = omissions.filter(([, { isHarmless }]) => !isHarmless);
  const lines = [...Map.groupBy(harmful, ([, { words }]) => words)].map(([words, alike]) => {
    const ids = alike.slice(0, MAX_NAMED).map(([id]) => id);
    const rest = alike.length > MAX_NAMED ? ` and ${alike.length - MAX_NAMED} more` : '';
    return alike.length === 1 ? `Note ${ids[0]} is ${words}.` : `Each of notes ${ids.join(', ')}${rest} is ${words}.`;
  });
  const more = lines.length > MAX_NAMED ? ['More notes are left out. The list of notes marks them all.'] : [];
  return [...lines.slice(0, MAX_NAMED), ...more];
}

function targetsIn(schema: Schema): Set<string> {
  return new Set(
    schema.tables.flatMap((table) => {
      const id = tableId(table, schema);
      return [id, ...table.columns.map(({ name }) => target(id, name))];
    }),
  );
}

function target(table: string, column: string | null): string {
  return column === null ? table : `${table}.${idPart(column)}`;
}

export function noteWording(note: NoteContent): string {
  if (note.kind === 'definition') return note.text;
  const subject = target(note.table, note.column);
  if (note.kind === 'join') return `${subject} joins ${target(note.targetTable, note.targetColumn)}`;
  return note.kind === 'values' ? `${subject} accepts ${note.values.join(', ')}` : `${subject}: ${note.text}`;
}
