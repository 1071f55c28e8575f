import type { Member } from '../../app/access.ts';
import { findBinding } from '../../app/admin/bindings.ts';
import { changeDatabase, type DatabaseChange, openNotebook, setReviewChannel } from '../../app/admin/databases.ts';
import { commandNames } from '../../core/command-names.ts';
import { UserError } from '../../core/errors.ts';
import type { Notebook } from '../../knowledge/notes/notebook.ts';
import type { Binding } from '../../store/settings/bindings.ts';
import { isDirectMessage } from '../directory.ts';
import { asCode, escapeText } from '../messages/blocks.ts';
import type { SlackParts } from '../slack-parts.ts';
import { type AdminAction, whereBound } from './bindings.ts';

/** Slack cuts a message at 40,000 characters. */
const MAX_LIST_CHARS = 30_000;
/** Matches `--on TARGET TEXT`, also where a phone has turned the two hyphens into a dash. */
const ON = /^(?:--|[–—]-?)on\b\s*((?:"[^"]*"|`[^`]*`|\S)*)(.*)$/is;

export const noteUsage = () =>
  [
    `\`${commandNames.admin} note add TEXT\` defines a term, as in \`revenue means the total of paid orders\`.`,
    `\`${commandNames.admin} note add --on TABLE.COLUMN TEXT\` describes a column or a table.`,
    `\`${commandNames.admin} note list\` shows the notes, and \`${commandNames.admin} note remove ID\` removes one.`,
  ].join('\n');

export const reviewUsage = () =>
  `\`${commandNames.admin} review NAME\` makes this channel hear of that database's disputes, and \`review NAME off\` stops it.`;

export function change(what: DatabaseChange): AdminAction {
  return whereBound(async (parts, { admin, argument }, binding) => {
    if (!argument && (what === 'hide' || what === 'show'))
      return `Type \`${commandNames.admin} ${what} TABLE\` or \`${commandNames.admin} ${what} TABLE.COLUMN\`.`;
    return escapeText(await changeDatabase(parts, admin, parts.databases.get(binding.database), what, argument));
  });
}

export const note = whereBound(async (parts, { admin, argument }, binding) => {
  const notebook = await notebookOf(parts, admin, binding);
  const [, verb = '', rest = ''] = /^(\S*)\s*(.*)$/s.exec(argument) ?? [];
  const action = verb.toLowerCase();
  if (action === 'list') return list(notebook);
  if (action === 'remove') return escapeText(await notebook.remove(rest.replaceAll('`', '')));
  if (action !== 'add') return noteUsage();
  const [, on, text = rest] = ON.exec(rest) ?? [];
  return escapeText(await notebook.add(text, on));
});

export const review: AdminAction = async (parts, { admin, channelId, argument }) => {
  const [name = '', off, ...rest] = argument.replaceAll('`', '').toLowerCase().split(/\s+/);
  if (!parts.databases.names().includes(name) || (off && off !== 'off') || rest.length > 0) {
    return `${reviewUsage()} \`${commandNames.admin} status\` lists the names.`;
  }
  if (!off && isDirectMessage(channelId)) return 'Type this in the channel that should hear of disputes.';
  return (await setReviewChannel(parts, admin, name, off ? null : channelId))
    ? `${off ? 'No channel' : 'This channel now'} hears of disputed and broken examples of ${asCode(name)}.`
    : `Nothing was changed. Type \`/invite\` and pick <@${parts.workspace.botUserId}> first.`;
};

/** Adds lines to a subcommand's reply about the notes that answers now go without. */
export function withNotesLeftOut(action: AdminAction, where: 'here' | 'everywhere'): AdminAction {
  return async (parts, request) => {
    const reply = await action(parts, request);
    const binding = await findBinding(parts, request.admin, request.channelId);
    if (!reply || !binding) return reply;
    try {
      const notebook = await notebookOf(parts, request.admin, binding);
      return [reply, ...(await notebook.leftOut(where)).map(escapeText)].join('\n');
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      // The database cannot be read. The subcommand has done its work, and its reply says so where that matters.
      return reply;
    }
  };
}

function notebookOf(parts: SlackParts, admin: Member, { database, only }: Binding): Promise<Notebook> {
  return openNotebook(parts, admin, parts.databases.get(database), only);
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
