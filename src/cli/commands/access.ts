import { AS_OPERATOR } from '../../app/access.ts';
import { openAccess, previewAccess } from '../../app/admin/row-access.ts';
import type { AccessBook } from '../../knowledge/definitions/access-book.ts';
import { withDirectory } from '../open-directory.ts';
import type { DatabaseServices } from '../services.ts';
import { printable } from '../terminal.ts';

/** Makes a command of something that is done with a database's row access, and prints its reply. */
function command<Args extends unknown[]>(act: (book: AccessBook, ...args: Args) => Promise<string[]>) {
  return async (services: DatabaseServices, ...args: Args) => {
    const lines = await act(await openAccess(services, AS_OPERATOR, services.database), ...args);
    if (lines.length > 0) console.log(printable(lines.join('\n')));
    else console.error('Everyone sees every row. Limit that with askrows access add.');
  };
}

export const add = command((book, table: string, words: string[]) => book.add(table, words.join(' ')));
export const set = command((book, who: string, pairs: string[]) => book.set(who, pairs));
export const share = command((book, tables: string[]) => book.share(tables));
export const exempt = command((book, whom: string[]) => book.exempt(whom));
export const identify = command((book, target: string, words: string[]) => book.identify(target, words.join(' ')));
export const lookUp = command((book, table: string, words: string[]) => book.lookUp(table, words.join(' ')));
export const list = command((book) => book.list());
export const remove = command((book, name: string) => book.remove(name));

export async function preview(services: DatabaseServices, user: string): Promise<void> {
  const lines = await previewAccess(await withDirectory(services), AS_OPERATOR, services.database, user);
  console.log(printable(lines.join('\n')));
}
