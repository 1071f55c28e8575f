import { withServices } from './services.ts';

/** The commands that change one thing about a database, and say what that did. */
export function administer(
  verb: 'hide' | 'show' | 'share' | 'setTimeZone',
  argument: string,
  { db }: { db: string },
): Promise<void> {
  return withServices(async ({ databases }) => console.log(await databases.find(db)[verb](argument)));
}
