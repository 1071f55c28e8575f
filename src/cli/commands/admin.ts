import { AS_OPERATOR } from '../../app/access.ts';
import { bindChannel } from '../../app/admin/bindings.ts';
import { changeDatabase, openNotebook } from '../../app/admin/databases.ts';
import { UserError } from '../../core/errors.ts';
import { readText } from '../../core/read-text.ts';
import type { Notebook } from '../../knowledge/notes/notebook.ts';
import { type DatabaseServices, withServices } from '../services.ts';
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

export async function hide(services: DatabaseServices, target: string): Promise<void> {
  console.log(await changeDatabase(services, AS_OPERATOR, services.database, 'hide', target));
  await printLeftOut(await notebookOf(services), 'everywhere');
}

export async function show(services: DatabaseServices, target: string): Promise<void> {
  console.log(await changeDatabase(services, AS_OPERATOR, services.database, 'show', target));
}

export async function share(services: DatabaseServices, level: string): Promise<void> {
  console.log(await changeDatabase(services, AS_OPERATOR, services.database, 'share', level));
}

export async function setZone(services: DatabaseServices, zone = '', { storedIn }: { storedIn?: string } = {}) {
  const zones = storedIn === undefined ? zone : `${zone} --stored-in ${storedIn}`;
  console.log(await changeDatabase(services, AS_OPERATOR, services.database, 'setTimeZone', zones));
}

export async function listNotes(services: DatabaseServices): Promise<void> {
  const notes = await (await notebookOf(services)).list();
  if (notes.length === 0) console.error('There are no notes yet. Add one with askrows notes add.');
  for (const { line } of notes) console.log(printable(line));
}

export async function addNote(services: DatabaseServices, words: string[], { on }: { on?: string }): Promise<void> {
  console.log(printable(await (await notebookOf(services)).add(words.join(' '), on)));
}

export async function removeNote(services: DatabaseServices, id: string): Promise<void> {
  console.log(await (await notebookOf(services)).remove(id));
}

export async function importNotes(services: DatabaseServices, file: string): Promise<void> {
  const { summary, unmatched } = await (await notebookOf(services)).import(readText(file));
  console.log(printable([summary, ...unmatched].join('\n')));
}

function notebookOf(services: DatabaseServices): Promise<Notebook> {
  return openNotebook(services, AS_OPERATOR, services.database, null);
}

/** Names the notes that answers go without, now that less of the database is visible. */
async function printLeftOut(notebook: Notebook, where: 'here' | 'everywhere'): Promise<void> {
  for (const line of await notebook.leftOut(where)) console.log(printable(line));
}
