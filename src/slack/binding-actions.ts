import type { Binding } from '../store/store.ts';
import { UserError } from '../user-error.ts';
import { ADMIN_USAGE } from './admin-usage.ts';
import { budgetLine } from './budget-action.ts';
import { whatItHolds } from './help.ts';
import { clip } from './messages/clip.ts';
import { asCode, escapeText } from './messages/plain-forms.ts';
import { isDirectMessage } from './screen-question.ts';
import { slackCode } from './slack-errors.ts';
import type { SlackParts } from './slack-parts.ts';

/** Returns the reply, as Slack markup. */
export type AdminAction = (parts: SlackParts, channelId: string, argument: string) => Promise<string>;

const MAX_NAMES = 40;
const MAX_NAME_CHARS = 130;
const ONLY_IN_CHANNELS = 'Type this in a channel. A direct message asks the databases of the channels that you are in.';
export const NOT_BOUND = 'This channel is not bound to a database.';

export async function bind(parts: SlackParts, channelId: string, argument: string): Promise<string> {
  if (isDirectMessage(channelId)) return ONLY_IN_CHANNELS;
  // Phones turn two hyphens into a dash, and straight quotes into curly ones.
  const [typedName = '', patterns] = argument.split(/\s+(?:--|[–—]-?)only\b/i);
  const name = typedName.replaceAll('`', '').toLowerCase();
  const only = patterns?.split(/[\s,'‘’“”`]+/).filter(Boolean);
  const known = parts.databases.names();
  // The argument is not repeated: it may be a URL with a password in it.
  if (!known.includes(name)) return `Type \`/ask-admin bind NAME\` with one of these databases: ${list(known)}.`;
  if (only?.length === 0) return 'After `--only`, give at least one table or pattern, such as `marts.fin_*`.';
  if (only) await parts.databases.get(name).checkPatterns(only);
  const binding = await parts.store.bindings.bind(channelId, name, only);
  const lines = [`This channel is now bound to ${scope(binding)}.`, ...audience(binding)];
  return [...lines, ...(await obstacles(parts, binding)), ...(await whatItHolds(parts, binding))].join('\n');
}

export async function unbind({ store }: SlackParts, channelId: string): Promise<string> {
  return (await store.bindings.unbind(channelId)) ? 'This channel is no longer bound to a database.' : NOT_BOUND;
}

export async function status(parts: SlackParts, channelId: string): Promise<string> {
  const binding = await parts.store.bindings.find(channelId);
  const choices = `Databases that can be bound: ${list(parts.databases.names())}.`;
  if (!binding) return `${NOT_BOUND}\n${choices}`;
  const lines = [`This channel is bound to ${scope(binding)}.`, ...audience(binding), await budgetLine(parts, binding)];
  try {
    const { tables, hidden, unreadable, sharing, timeZone, storedIn } = await parts.databases
      .get(binding.database)
      .overview(binding.only);
    lines.push(`Tables: ${list(tables)}.`, `Hidden: ${list(hidden)}.`, `Sharing level: \`${sharing}\`.`);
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
    if (who !== 'guests' && who !== 'external') return ADMIN_USAGE;
    const switches = who === 'guests' ? { allowGuests: allowed } : { allowExternal: allowed };
    const binding = await store.bindings.set(channelId, switches);
    return binding ? audience(binding).join('\n') : `${NOT_BOUND} Bind it first.`;
  };
}

export async function answers({ store, workspace }: SlackParts, channelId: string, argument: string): Promise<string> {
  const where = argument.toLowerCase();
  if (where !== 'direct' && where !== 'channel') return ADMIN_USAGE;
  if (where === 'direct' && !workspace.hasScope('im:write')) {
    return 'Nothing was changed: I may not send direct messages. Whoever runs the bot should run `askrows doctor`.';
  }
  const binding = await store.bindings.set(channelId, { directOnly: where === 'direct' });
  return binding ? audience(binding).join('\n') : `${NOT_BOUND} Bind it first.`;
}

function scope({ database, only }: Binding): string {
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

async function obstacles({ access, workspace }: SlackParts, binding: Binding): Promise<string[]> {
  const invite = `I am not in this channel yet. Type \`/invite\` and pick <@${workspace.botUserId}>.`;
  const shared = 'This channel is shared with another organisation, so it needs `/ask-admin allow external`.';
  try {
    const { hasBot, isExternal } = await access.channel(binding.channelId);
    return [...(hasBot ? [] : [invite]), ...(isExternal && !binding.allowExternal ? [shared] : [])];
  } catch (error) {
    return [slackCode(error) === 'channel_not_found' ? invite : 'Slack could not tell me whether I can post here.'];
  }
}

function list(names: string[]): string {
  const shown = names.slice(0, MAX_NAMES).map((name) => asCode(clip(name, MAX_NAME_CHARS)));
  const rest = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : '';
  return shown.join(', ') + rest || 'none';
}
