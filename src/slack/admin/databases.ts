import { commandNames } from '../../core/command-names.ts';
import { UserError } from '../../core/errors.ts';
import { grantOf } from '../../database/grant.ts';
import { Notebook } from '../../knowledge/notes/notebook.ts';
import type { Binding } from '../../store/store.ts';
import { isDirectMessage } from '../directory.ts';
import { asCode, escapeText } from '../messages/blocks.ts';
import type { SlackParts } from '../slack-parts.ts';
import type { AdminAction } from './bindings.ts';

export const noteUsage = () =>
  [
    `\`${commandNames.admin} note add TEXT\` defines a term, as in \`revenue means the total of paid orders\`.`,
    `\`${commandNames.admin} note add --on TABLE.COLUMN TEXT\` describes a column or a table.`,
    `\`${commandNames.admin} note list\` shows the notes, and \`${commandNames.admin} note remove ID\` removes one.`,
  ].join('\n');

// Slack cuts a message at 40,000 characters, and escaping lengthens it.
const MAX_LIST_CHARS = 30_000;
// Phones turn two hyphens into a dash.
const ON = /^(?:--|[–—]-?)on\b\s*((?:"[^"]*"|`[^`]*`|\S)*)(.*)$/is;

/** Runs what follows `/ask-admin note`, and returns the reply as Slack markup. */
export async function noteAction(parts: SlackParts, binding: Binding, argument: string): Promise<string> {
  const notebook = notebookOf(parts, binding);
  const [, verb = '', rest = ''] = /^(\S*)\s*(.*)$/s.exec(argument) ?? [];
  switch (verb.toLowerCase()) {
    case 'add': {
      const [, on, text = rest] = ON.exec(rest) ?? [];
      return escapeText(await notebook.add(text, on));
    }
    case 'remove':
      return escapeText(await notebook.remove(rest.replaceAll('`', '')));
    case 'list':
      return list(notebook);
    default:
      return noteUsage();
  }
}

/** The same action, with lines after its reply about any notes that answers now go without. */
export function withNotesLeftOut(action: AdminAction, where: 'here' | 'everywhere'): AdminAction {
  return async (parts, channelId, argument) => {
    const reply = await action(parts, channelId, argument);
    const binding = await parts.store.bindings.find(channelId);
    if (!binding) return reply;
    try {
      return [reply, ...(await notebookOf(parts, binding).leftOut(where)).map(escapeText)].join('\n');
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      // The database cannot be read. The action has done its work all the same, and says so itself where that matters.
      return reply;
    }
  };
}

function notebookOf({ store, databases, limits }: SlackParts, { database, only }: Binding): Notebook {
  return new Notebook({
    store,
    database: databases.get(database),
    budgetTokens: limits.promptTokens,
    grant: grantOf({ database, only }),
  });
}

async function list(notebook: Notebook): Promise<string> {
  const { admin = [], dbt = [] } = Object.groupBy(await notebook.list(), ({ source }) => source);
  let room = MAX_LIST_CHARS;
  const lines = admin
    .map(({ line }) => escapeText(line))
    .filter((line) => {
      room -= line.length + 1;
      return room >= 0;
    });
  const more = admin.length + dbt.length - lines.length;
  if (more > 0)
    lines.push(`Not shown: ${more}, of which ${dbt.length} from dbt. \`askrows notes list\` prints them all.`);
  return lines.join('\n') || `There are no notes yet.\n${noteUsage()}`;
}

export const reviewUsage = () =>
  `\`${commandNames.admin} review NAME\` makes this channel hear of that database's disputes, and \`review NAME off\` stops it.`;

export async function reviewAction(
  { store, databases, directory, workspace }: SlackParts,
  channelId: string,
  argument: string,
): Promise<string> {
  const [name = '', off, ...rest] = argument.replaceAll('`', '').toLowerCase().split(/\s+/);
  if (!databases.names().includes(name) || (off && off !== 'off') || rest.length > 0) {
    return `${reviewUsage()} \`${commandNames.admin} status\` lists the names.`;
  }
  if (!off) {
    if (isDirectMessage(channelId)) return 'Type this in the channel that should hear of disputes.';
    const channel = await directory.channel(channelId).catch(() => undefined);
    if (!channel?.hasBot) return `Nothing was changed. Type \`/invite\` and pick <@${workspace.botUserId}> first.`;
  }
  await store.options.set(name, { reviewChannel: off ? '' : channelId });
  return `${off ? 'No channel' : 'This channel now'} hears of disputed and broken examples of ${asCode(name)}.`;
}
