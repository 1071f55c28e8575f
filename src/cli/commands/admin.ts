import { AS_OPERATOR } from '../../app/access.ts';
import { bindChannel } from '../../app/admin/bindings.ts';
import { changeDatabase, type DatabaseChange, openNotebook } from '../../app/admin/databases.ts';
import { UserError } from '../../core/errors.ts';
import { readText } from '../../core/read-text.ts';
import type { Notebook } from '../../knowledge/notes/notebook.ts';
import { withDatabase, withServices } from '../services.ts';
import { printable } from '../terminal.ts';

interface BindOptions {
  only?: string[];
  all?: true;
  answers?: 'direct' | 'channel';
}

export function bind(channelId: string, name: string, { only, all, answers }: BindOptions): Promise<void> {
  if (!/^[CG][A-Z0-9_]+$/.test(channelId)) {
    throw new UserError(`${channelId} is not a channel id. Slack shows it under the channel's details, as C012AB3CD.`);
  }
  return withServices(async (services) => {
    const database = services.databases.get(name.toLowerCase());
    const request = { channelId, only: all ? null : only, directOnly: answers && answers === 'direct' };
    const { binding, keptLimit, leftLimitOn } = await bindChannel(services, AS_OPERATOR, database, request);
    const limit = binding.only ? `, limited to ${binding.only.join(' ')}` : '';
    console.log(`${channelId} is now bound to ${database.name}${limit}.`);
    if (keptLimit) console.log('The channel keeps the limit that it had. To lift it, bind it with --all.');
    if (leftLimitOn) console.log(`It can ask about every visible table: its limit was for ${leftLimitOn}.`);
    if (binding.directOnly) console.log('Answers go to the asker by direct message.');
    if (binding.only) await printLeftOut(await openNotebook(services, AS_OPERATOR, database, binding.only), 'here');
  });
}

/** Runs `hide`, `show`, `sharing` or `time-zone`. */
export function change(what: DatabaseChange, argument: string, { db }: { db: string }): Promise<void> {
  return withDatabase(db, async (services, database) => {
    console.log(await changeDatabase(services, AS_OPERATOR, database, what, argument));
    if (what === 'hide') await printLeftOut(await openNotebook(services, AS_OPERATOR, database), 'everywhere');
  });
}

export function listNotes({ db }: { db: string }): Promise<void> {
  return withNotebook(db, async (notebook) => {
    const notes = await notebook.list();
    if (notes.length === 0) console.error('There are no notes yet. Add one with askrows notes add.');
    for (const { line } of notes) console.log(printable(line));
  });
}

export function addNote(text: string, { db, on }: { db: string; on?: string }): Promise<void> {
  return withNotebook(db, async (notebook) => console.log(printable(await notebook.add(text, on))));
}

export function removeNote(id: string, { db }: { db: string }): Promise<void> {
  return withNotebook(db, async (notebook) => console.log(await notebook.remove(id)));
}

export function importNotes(file: string, { db }: { db: string }): Promise<void> {
  return withNotebook(db, async (notebook) => {
    const { summary, unmatched } = await notebook.import(readText(file));
    console.log(printable([summary, ...unmatched].join('\n')));
  });
}

function withNotebook(db: string, use: (notebook: Notebook) => Promise<void>): Promise<void> {
  return withDatabase(db, async (services, database) => use(await openNotebook(services, AS_OPERATOR, database)));
}

/** Names the notes that answers go without, now that less of the database is visible. */
async function printLeftOut(notebook: Notebook, where: 'here' | 'everywhere'): Promise<void> {
  for (const line of await notebook.leftOut(where)) console.log(printable(line));
}
