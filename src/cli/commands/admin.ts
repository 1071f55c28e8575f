import { bindChannel } from '../../app/admin/bindings.ts';
import { UserError } from '../../core/errors.ts';
import { readText } from '../../core/read-text.ts';
import type { Database } from '../../database/database.ts';
import { grantOf } from '../../database/grant.ts';
import { Notebook } from '../../knowledge/notes/notebook.ts';
import { promptTokens } from '../model-settings.ts';
import { type Services, withServices } from '../services.ts';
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
    const { store, databases } = services;
    const database = databases.get(name.toLowerCase());
    const request = { channelId, only: all ? null : only, directOnly: answers && answers === 'direct' };
    const { binding, keptLimit, leftLimitOn } = await bindChannel(store, database, request);
    const limit = binding.only ? `, limited to ${binding.only.join(' ')}` : '';
    console.log(`${channelId} is now bound to ${database.name}${limit}.`);
    if (keptLimit) console.log('The channel keeps the limit that it had. To lift it, bind it with --all.');
    if (leftLimitOn) console.log(`It can ask about every visible table: its limit was for ${leftLimitOn}.`);
    if (binding.directOnly) console.log('Answers go to the asker by direct message.');
    if (binding.only) await printNotesLeftOut(services, database, { only: binding.only });
  });
}

/** The commands that change one thing about a database, and say what that did. */
export function administer(
  verb: 'hide' | 'show' | 'share' | 'setTimeZone',
  argument: string,
  { db }: { db: string },
): Promise<void> {
  return withServices(async (services) => {
    const database = services.databases.find(db);
    console.log(await database.admin[verb](argument));
    if (verb === 'hide') await printNotesLeftOut(services, database);
  });
}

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
  return new Notebook({
    store,
    database,
    budgetTokens: promptTokens(settings),
    grant: grantOf({ database: database.name, only: only ?? null }),
  });
}
