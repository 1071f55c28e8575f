import { DirectoryError } from '../../app/access.ts';
import { bindChannel } from '../../app/admin/bindings.ts';
import { commandNames } from '../../core/command-names.ts';
import { UserError } from '../../core/errors.ts';
import { clip } from '../../core/text.ts';
import type { Database } from '../../database/database.ts';
import { grantOf } from '../../database/grant.ts';
import { currentActor } from '../../store/audit.ts';
import type { Binding } from '../../store/store.ts';
import { utcDay } from '../../store/usage.ts';
import { isDirectMessage } from '../directory.ts';
import { whatItHolds } from '../help.ts';
import { asCode, escapeText } from '../messages/blocks.ts';
import { loggable } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';

/** Returns the reply, as Slack markup. */
export type AdminAction = (parts: SlackParts, channelId: string, argument: string) => Promise<string | undefined>;

const MAX_NAMES = 40;
const MAX_NAME_CHARS = 130;
const ONLY_IN_CHANNELS = 'Type this in a channel. A direct message asks the databases of the channels that you are in.';
export const NOT_BOUND = 'This channel is not bound to a database.';

export async function bind(parts: SlackParts, channelId: string, argument: string): Promise<string> {
  if (isDirectMessage(channelId)) return ONLY_IN_CHANNELS;
  // Phones turn two hyphens into a dash, and straight quotes into curly ones.
  const [typedName = '', patterns] = argument.split(/\s+(?:--|[–—]-?)only\b/i);
  const [bareName = '', afterAll] = typedName.split(/\s+(?:--|[–—]-?)all\s*$/i);
  const name = bareName.replaceAll('`', '').toLowerCase();
  const only = patterns?.split(/[\s,'‘’“”`]+/).filter(Boolean) ?? (afterAll === undefined ? undefined : null);
  const known = parts.databases.names();
  // The argument is not repeated: it may be a URL with a password in it.
  if (!known.includes(name))
    return `Type \`${commandNames.admin} bind NAME\` with one of these databases: ${list(known)}.`;
  if (only?.length === 0) return 'After `--only`, give at least one table or pattern, such as `marts.fin_*`.';
  const database = parts.databases.get(name);
  const names = [name, ...(await database.admin.otherNames())];
  const isFirstBinding = !(await parts.store.bindings.list()).some((other) => names.includes(other.database));
  const { binding, keptLimit, leftLimitOn } = await bindChannel(parts.store, database, { channelId, only });
  const lines = [`This channel is now bound to ${scopeOf(binding)}.`];
  if (keptLimit)
    lines.push(`It keeps the limit that it had. To lift it, type \`${commandNames.admin} bind ${name} --all\`.`);
  if (leftLimitOn) lines.push(`It can ask about every visible table: its limit was for ${list([leftLimitOn])}.`);
  lines.push(...audience(binding), ...(isFirstBinding ? await takeAdminsZone(parts, database) : []));
  return [...lines, ...(await obstacles(parts, binding)), ...(await whatItHolds(parts, binding))].join('\n');
}

/** Makes the admin's own zone the reporting zone of a database that has none. Returns the lines that say so. */
async function takeAdminsZone({ store, directory, logger }: SlackParts, database: Database): Promise<string[]> {
  if ((await store.options.get(database.name)).timeZone) return [];
  const howToChange = `To change that, type \`${commandNames.admin} time-zone ZONE\`.`;
  try {
    const zone = (await directory.person(currentActor().who)).timeZone;
    if (zone) {
      const effect = escapeText(await database.admin.setTimeZone(zone));
      return [`I took the time zone from your Slack profile. ${howToChange} ${effect}`];
    }
  } catch (error) {
    logger.warn({ error: loggable(error) }, "Could not take the admin's time zone for a new binding");
  }
  return [`Days begin at midnight UTC, since Slack did not give me your time zone. ${howToChange}`];
}

export async function unbind({ store }: SlackParts, channelId: string): Promise<string> {
  const limit = (await store.bindings.find(channelId))?.only;
  if (!(await store.bindings.unbind(channelId))) return NOT_BOUND;
  const forgotten = limit ? ` Its limit to ${list(limit)} is forgotten, so give it again if you bind it again.` : '';
  return `This channel is no longer bound to a database.${forgotten}`;
}

export async function status(parts: SlackParts, channelId: string): Promise<string> {
  const binding = await parts.store.bindings.find(channelId);
  const choices = `Databases that can be bound: ${list(parts.databases.names())}.`;
  if (!binding) return `${NOT_BOUND}\n${choices}`;
  const lines = [
    `This channel is bound to ${scopeOf(binding)}.`,
    ...audience(binding),
    await budgetLine(parts, binding),
  ];
  try {
    const { tables, hidden, withheld, unreadable, sharing, timeZone, storedIn } = await parts.databases
      .get(binding.database)
      .admin.overview(grantOf(binding));
    lines.push(`Tables: ${list(tables)}.`, `Hidden: ${list(hidden)}.`, `Sharing level: \`${sharing}\`.`);
    if (withheld.length > 0) {
      const remedy = 'To let this channel see them, bind it again with `--only`.';
      lines.push(`Withheld, since they were outside the limit until they were renamed: ${list(withheld)}. ${remedy}`);
    }
    lines.push(`Reporting time zone: \`${timeZone}\`. Timestamps without a zone are stored in \`${storedIn}\`.`);
    lines.push(...unreadable.slice(0, MAX_NAMES).map(escapeText));
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    lines.push(escapeText(error.message));
  }
  return [...lines, ...(await obstacles(parts, binding)), choices].join('\n');
}

export function setAudience(allowed: boolean): AdminAction {
  return async ({ store }, channelId, argument) => {
    const who = argument.toLowerCase();
    if (who !== 'guests' && who !== 'external') return undefined;
    const switches = who === 'guests' ? { allowGuests: allowed } : { allowExternal: allowed };
    const binding = await store.bindings.set(channelId, switches);
    return binding ? audience(binding).join('\n') : `${NOT_BOUND} Bind it first.`;
  };
}

export async function answers({ store, workspace }: SlackParts, channelId: string, argument: string) {
  const where = argument.toLowerCase();
  if (where !== 'direct' && where !== 'channel') return undefined;
  if (where === 'direct' && !workspace.hasScope('im:write')) {
    return 'Nothing was changed: I may not send direct messages. Whoever runs the bot should run `askrows doctor`.';
  }
  const binding = await store.bindings.set(channelId, { directOnly: where === 'direct' });
  return binding ? audience(binding).join('\n') : `${NOT_BOUND} Bind it first.`;
}

function scopeOf({ database, only }: Binding): string {
  return list([database]) + (only ? `, limited to ${list(only)}` : '');
}

function audience({ allowGuests, allowExternal, directOnly }: Binding): string[] {
  return [
    directOnly ? 'Answers go to the asker by direct message.' : 'Answers are posted in this channel.',
    allowGuests
      ? 'Guests can ask and vote here.'
      : 'Guests cannot ask or vote here, but a guest in this channel can read the answers that others get.',
    allowExternal
      ? 'People from other organisations can ask, vote and read answers here.'
      : 'People from other organisations get no data, and nobody does if this channel is shared with one.',
  ];
}

async function obstacles({ directory, workspace }: SlackParts, binding: Binding): Promise<string[]> {
  const invite = `I am not in this channel yet. Type \`/invite\` and pick <@${workspace.botUserId}>.`;
  const shared = `This channel is shared with another organisation, so it needs \`${commandNames.admin} allow external\`.`;
  try {
    const { hasBot, isExternal } = await directory.channel(binding.channelId);
    return [...(hasBot ? [] : [invite]), ...(isExternal && !binding.allowExternal ? [shared] : [])];
  } catch (error) {
    if (!(error instanceof DirectoryError)) throw error;
    return [error.reason === 'unknown-channel' ? invite : 'Slack could not tell me whether I can post here.'];
  }
}

function list(names: string[]): string {
  const shown = names.slice(0, MAX_NAMES).map((name) => asCode(clip(name, MAX_NAME_CHARS)));
  const rest = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : '';
  return shown.join(', ') + rest || 'none';
}

export const budgetUsage = () =>
  `\`${commandNames.admin} budget 2000000\` sets the model tokens that this channel may use in a day, and \`budget default\` undoes that.`;

export async function budgetAction(parts: SlackParts, binding: Binding, argument: string): Promise<string> {
  if (!argument) return `${await budgetLine(parts, binding)}\n${budgetUsage()}`;
  const isDefault = argument.toLowerCase() === 'default';
  // Only whole groups of three, as "1,5" or "2.5" may mean a fraction.
  if (!isDefault && !/^(\d{1,12}|\d{1,3}([,._ ]\d{3}){1,3})$/.test(argument))
    return `Nothing was changed, as a budget is a whole number written out in digits.\n${budgetUsage()}`;
  const dailyTokens = isDefault ? null : Number(argument.replace(/\D/g, ''));
  await parts.store.bindings.set(binding.channelId, { dailyTokens });
  return budgetLine(parts, { ...binding, dailyTokens });
}

export async function budgetLine({ store, limits }: SlackParts, { channelId, dailyTokens }: Binding): Promise<string> {
  const used = (await store.spending.total(utcDay(new Date()), channelId)).toLocaleString('en-US');
  const budget = dailyTokens ?? limits.dailyTokens;
  const limit = Number.isFinite(budget) ? `of a budget of ${budget.toLocaleString('en-US')}` : 'with no budget';
  return `Model tokens today (UTC): ${used}, ${limit}.`;
}
