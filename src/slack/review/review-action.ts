import { commandNames } from '../../core/command-names.ts';
import { asCode } from '../messages/blocks.ts';
import { isDirectMessage } from '../screen-question.ts';
import type { SlackParts } from '../slack-parts.ts';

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
