import type { Database } from '../../database/database.ts';
import { grantOf } from '../../database/grant.ts';
import { Notebook } from '../../knowledge/notes/notebook.ts';
import { type AppParts, type MemberParts, type Principal, requireAdmin, tryLookup } from '../access.ts';

export type DatabaseChange = 'hide' | 'show' | 'share' | 'setTimeZone' | 'setCalendar';

/**
 * Hides or shows a table or a column, or sets the sharing level, the time zone or the calendar, for every channel that asks the
 * database. Returns a sentence that says what changed.
 */
export async function changeDatabase(
  parts: AppParts,
  principal: Principal,
  database: Database,
  change: DatabaseChange,
  argument: string,
): Promise<string> {
  await requireAdmin(parts, principal);
  return database.admin[change](argument);
}

/** Opens a database's notes, to list or change them. `only` is the table limit of the channel that the admin is in. */
export async function openNotebook(parts: AppParts, principal: Principal, database: Database, only: string[] | null) {
  await requireAdmin(parts, principal);
  const grant = grantOf({ database: database.name, only }).for('operator');
  return new Notebook(parts.store, database, grant, parts.limits.promptTokens);
}

/**
 * Chooses the channel that hears of a database's disputed and broken examples, or with null, that none does. Returns
 * false, and changes nothing, unless the bot is known to be in that channel.
 */
export async function setReviewChannel(
  parts: MemberParts,
  principal: Principal,
  database: string,
  channelId: string | null,
): Promise<boolean> {
  await requireAdmin(parts, principal);
  if (channelId && !(await tryLookup(parts, 'a review channel', parts.directory.channel(channelId)))?.hasBot)
    return false;
  await parts.store.options.set(database, { reviewChannel: channelId ?? '' });
  return true;
}
