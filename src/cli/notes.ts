import { readText } from '../core/read-text.ts';
import type { Database } from '../database/database.ts';
import { Notebook } from '../knowledge/notes/notebook.ts';
import { promptTokens } from './model-settings.ts';
import { printable } from './printable.ts';
import { type Services, withServices } from './services.ts';

export function list({ db }: { db: string }): Promise<void> {
  return withNotebook(db, async (notebook) => {
    const notes = await notebook.list();
    if (notes.length === 0) console.error('There are no notes yet. Add one with askrows notes add.');
    for (const { line } of notes) console.log(printable(line));
  });
}

export function add(text: string, { db, on }: { db: string; on?: string }): Promise<void> {
  return withNotebook(db, async (notebook) => console.log(printable(await notebook.add(text, on))));
}

export function remove(id: string, { db }: { db: string }): Promise<void> {
  return withNotebook(db, async (notebook) => console.log(await notebook.remove(id)));
}

export function importFile(file: string, { db }: { db: string }): Promise<void> {
  return withNotebook(db, async (notebook) => {
    const { summary, unmatched } = await notebook.import(readText(file));
    console.log(printable([summary, ...unmatched].join('\n')));
  });
}

/** After a change to what can be seen. `channel` limits this to one channel, which has those table patterns. */
export async function printNotesLeftOut(services: Services, database: Database, channel?: { only: string[] | null }) {
  const lines = await notebookOf(services, database, channel?.only).leftOut(channel ? 'here' : 'everywhere');
  for (const line of lines) console.log(printable(line));
}

function withNotebook(db: string, use: (notebook: Notebook) => Promise<void>): Promise<void> {
  return withServices((services) => use(notebookOf(services, services.databases.find(db))));
}

function notebookOf({ store, settings }: Services, database: Database, only?: string[] | null): Notebook {
  return new Notebook({ store, database, budgetTokens: promptTokens(settings), only });
}
