import type { Member } from '../../app/access.ts';
import {
  bindChannel,
  changeBinding,
  findBinding,
  findObstacles,
  type Health,
  readBudget,
  readHealth,
  unbindChannel,
} from '../../app/admin/bindings.ts';
import { commandNames } from '../../core/command-names.ts';
import { clip } from '../../core/text.ts';
import type { Binding } from '../../store/settings/bindings.ts';
import { isDirectMessage } from '../directory.ts';
import { dataSummaryLines } from '../help.ts';
import { asCode, escapeText } from '../messages/blocks.ts';
import type { SlackParts } from '../slack-parts.ts';

/** Who typed a subcommand of `/ask-admin`, in which channel, and the text that followed it. */
interface AdminRequest {
  admin: Member;
  channelId: string;
  argument: string;
}

/** Runs a subcommand. It returns the reply as Slack markup, or undefined to have the usage text shown. */
export type AdminAction = (parts: SlackParts, request: AdminRequest) => Promise<string | undefined>;

const MAX_NAMES = 40;
const MAX_NAME_CHARS = 130;
const ONLY_IN_CHANNELS = 'Type this in a channel. A direct message asks the databases of the channels that you are in.';
const NOT_BOUND = 'This channel is not bound to a database.';

export const budgetUsage = () =>
  `\`${commandNames.admin} budget 2000000\` sets the model tokens that this channel may use in a day, and \`budget default\` undoes that.`;

export const bind: AdminAction = async (parts, { admin, channelId, argument }) => {
  if (isDirectMessage(channelId)) return ONLY_IN_CHANNELS;
  // Phones turn two hyphens into a dash, and straight quotes into curly ones.
  const [typedName = '', patterns] = argument.split(/\s+(?:--|[–—]-?)only\b/i);
  const [bareName = '', afterAll] = typedName.split(/\s+(?:--|[–—]-?)all\s*$/i);
  const name = bareName.replaceAll('`', '').toLowerCase();
  const only = patterns?.split(/[\s,'‘’“”`]+/).filter(Boolean) ?? (afterAll === undefined ? undefined : null);
  const known = parts.databases.names();
  // The reply does not repeat the argument, which may be a URL with a password in it.
  if (!known.includes(name))
    return `Type \`${commandNames.admin} bind NAME\` with one of these databases: ${list(known)}.`;
  if (only?.length === 0) return 'After `--only`, give at least one table or pattern, such as `marts.fin_*`.';

  const bound = await bindChannel(parts, admin, parts.databases.get(name), { channelId, only });
  const { binding, keptLimit, leftLimitOn, adminsZone } = bound;
  const lines = [`This channel is now bound to ${scopeOf(binding)}.`];
  if (keptLimit)
    lines.push(`It keeps the limit that it had. To lift it, type \`${commandNames.admin} bind ${name} --all\`.`);
  if (leftLimitOn) lines.push(`It can ask about every visible table: its limit was for ${list([leftLimitOn])}.`);
  lines.push(...audience(binding), ...(adminsZone ? [zoneLine(adminsZone.effect)] : []));
  lines.push(...(await obstacleLines(parts, admin, binding)), ...(await dataSummaryLines(parts, admin, binding)));
  return lines.join('\n');
};

export const unbind: AdminAction = async (parts, { admin, channelId }) => {
  const binding = await unbindChannel(parts, admin, channelId);
  if (!binding) return NOT_BOUND;
  const { only } = binding;
  const forgotten = only ? ` Its limit to ${list(only)} is forgotten, so give it again if you bind it again.` : '';
  return `This channel is no longer bound to a database.${forgotten}`;
};

export const status: AdminAction = async (parts, { admin, channelId }) => {
  const binding = await findBinding(parts, admin, channelId);
  const choices = `Databases that can be bound: ${list(parts.databases.names())}.`;
  if (!binding) return `${NOT_BOUND}\n${choices}`;
  return [
    `This channel is bound to ${scopeOf(binding)}.`,
    ...audience(binding),
    await budgetLine(parts, admin, binding),
    ...healthLines(await readHealth(parts, admin, binding)),
    ...(await obstacleLines(parts, admin, binding)),
    choices,
  ].join('\n');
};

export function setAudience(allowed: boolean): AdminAction {
  return async (parts, { admin, channelId, argument }) => {
    const who = argument.toLowerCase();
    if (who !== 'guests' && who !== 'external') return undefined;
    const switches = who === 'guests' ? { allowGuests: allowed } : { allowExternal: allowed };
    return audienceReply(await changeBinding(parts, admin, channelId, switches));
  };
}

export const answers: AdminAction = async (parts, { admin, channelId, argument }) => {
  const where = argument.toLowerCase();
  if (where !== 'direct' && where !== 'channel') return undefined;
  if (where === 'direct' && !parts.workspace.hasScope('im:write')) {
    return 'Nothing was changed: I may not send direct messages. Whoever runs the bot should run `askrows doctor`.';
  }
  return audienceReply(await changeBinding(parts, admin, channelId, { directOnly: where === 'direct' }));
};

export const budget = whereBound(async (parts, { admin, channelId, argument }, binding) => {
  if (!argument) return `${await budgetLine(parts, admin, binding)}\n${budgetUsage()}`;
  const isDefault = argument.toLowerCase() === 'default';
  // A separator is taken only before a whole group of three digits, because "1,5" or "2.5" may mean a fraction.
  if (!isDefault && !/^(\d{1,12}|\d{1,3}([,._ ]\d{3}){1,3})$/.test(argument))
    return `Nothing was changed, as a budget is a whole number written out in digits.\n${budgetUsage()}`;
  const dailyTokens = isDefault ? null : Number(argument.replace(/\D/g, ''));
  await changeBinding(parts, admin, channelId, { dailyTokens });
  return budgetLine(parts, admin, { ...binding, dailyTokens });
});

/** Makes a subcommand that works on the binding of the channel in which it is typed. */
export function whereBound(
  action: (parts: SlackParts, request: AdminRequest, binding: Binding) => Promise<string>,
): AdminAction {
  return async (parts, request) => {
    const binding = await findBinding(parts, request.admin, request.channelId);
    return binding ? action(parts, request, binding) : `${NOT_BOUND} Type this in a channel that is.`;
  };
}

function zoneLine(effect: string | undefined): string {
  const howToChange = `To change that, type \`${commandNames.admin} time-zone ZONE\`.`;
  return effect
    ? `I took the time zone from your Slack profile. ${howToChange} ${escapeText(effect)}`
    : `Days begin at midnight UTC, since Slack did not give me your time zone. ${howToChange}`;
}

function healthLines(health: Health): string[] {
  if ('problem' in health) return [escapeText(health.problem)];
  const { tables, hidden, withheld, unreadable, sharing, timeZone, storedIn } = health;
  const lines = [`Tables: ${list(tables)}.`, `Hidden: ${list(hidden)}.`, `Sharing level: \`${sharing}\`.`];
  if (withheld.length > 0) {
    const remedy = 'To let this channel see them, bind it again with `--only`.';
    lines.push(`Withheld, since they were outside the limit until they were renamed: ${list(withheld)}. ${remedy}`);
  }
  lines.push(`Reporting time zone: \`${timeZone}\`. Timestamps without a zone are stored in \`${storedIn}\`.`);
  return [...lines, ...unreadable.slice(0, MAX_NAMES).map(escapeText)];
}

async function budgetLine(parts: SlackParts, admin: Member, binding: Binding): Promise<string> {
  const { used, limit } = await readBudget(parts, admin, binding);
  const ofLimit = Number.isFinite(limit) ? `of a budget of ${limit.toLocaleString('en-US')}` : 'with no budget';
  return `Model tokens today (UTC): ${used.toLocaleString('en-US')}, ${ofLimit}.`;
}

async function obstacleLines(parts: SlackParts, admin: Member, binding: Binding): Promise<string[]> {
  const words = {
    'bot-not-in-channel': `I am not in this channel yet. Type \`/invite\` and pick <@${parts.workspace.botUserId}>.`,
    'shared-channel': `This channel is shared with another organisation, so it needs \`${commandNames.admin} allow external\`.`,
    unknown: 'Slack could not tell me whether I can post here.',
  };
  return (await findObstacles(parts, admin, binding)).map((obstacle) => words[obstacle]);
}

function audienceReply(binding: Binding | undefined): string {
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

function list(names: string[]): string {
  const shown = names.slice(0, MAX_NAMES).map((name) => asCode(clip(name, MAX_NAME_CHARS)));
  const rest = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : '';
  return shown.join(', ') + rest || 'none';
}
