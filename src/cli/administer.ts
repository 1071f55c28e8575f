import { printNotesLeftOut } from './notes.ts';
import { withServices } from './services.ts';

/** The commands that change one thing about a database, and say what that did. */
export function administer(
  verb: 'hide' | 'show' | 'share' | 'setTimeZone',
  argument: string,
  { db }: { db: string },
): Promise<void> {
  return withServices(async (services) => {
    const database = services.databases.find(db);
    console.log(await database[verb](argument));
    if (verb === 'hide') await printNotesLeftOut(services, database);
  });
}
