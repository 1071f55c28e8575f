import { Notebook } from '../learning/notes/notebook.ts';
import { readText } from '../read-text.ts';
import { printable } from './printable.ts';
import { withServices } from './services.ts';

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

function withNotebook(db: string, use: (notebook: Notebook) => Promise<void>): Promise<void> {
  return withServices(({ store, databases }) => use(new Notebook(store.notes, databases.find(db))));
}
