import type { Grant, Reader } from '../database/grant.ts';
import { knowsPeople } from '../store/settings/access.ts';
import type { AppParts } from './access.ts';

// A grant gets its reader only where that person alone will see the result. In a channel it has none, and so gives no
// row that an access filter limits.

export const MEMBER_ID = /^[UW][A-Z0-9]{2,}$/;
const GROUP_ID = /^S[A-Z0-9]{2,}$/;

/**
 * Finds out as much about a person as a database's row access asks for. `user` is a Slack member id or an email
 * address. Throws a `DirectoryError` when the directory cannot say.
 */
export async function readerNamed({ store, directory }: AppParts, database: string, user: string): Promise<Reader> {
  if (user.includes('@')) return { email: user };
  const access = await store.definitions.access(database);
  if (!directory || !knowsPeople(access) || !MEMBER_ID.test(user)) return { userId: user };
  const hasGroups = [...access.exempt, ...access.attributes.map(({ who }) => who)].some((who) => GROUP_ID.test(who));
  const [{ email }, groups] = await Promise.all([directory.person(user), hasGroups ? directory.groupsOf(user) : []]);
  return { userId: user, email, groups };
}

/** The same grant, for one member's eyes alone. */
export async function withReader(parts: AppParts, grant: Grant, userId: string): Promise<Grant> {
  return grant.for(await readerNamed(parts, grant.database, userId));
}
