import type { SlackCommandMiddlewareArgs } from '@slack/bolt';
import { commandNames } from '../../core/command-names.ts';
import { UserError } from '../../core/errors.ts';
import { isStoreAway } from '../../store/backends/store-away.ts';
import { ADMIN_ACTIONS } from '../admin-actions.ts';
import { adminUsage } from '../admin-usage.ts';
import { decodeText } from '../decode-text.ts';
import { respondPrivately } from '../delivery/tell-asker.ts';
import { escapeText } from '../messages/blocks.ts';
import { admins, CANNOT_CHECK } from '../messages/notices.ts';
import { loggable } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';

/** The reply takes the response URL, as finding out who is an admin, and reading a schema, can both outlast an ack. */
export async function adminCommand(parts: SlackParts, { command, ack }: SlackCommandMiddlewareArgs) {
  const text = await run(parts, command);
  await ack();
  // Bolt's `respond` has no time limit, and the admin's next command waits for this one.
  if (!(await respondPrivately(command.response_url, text))) {
    parts.logger.warn({ userId: command.user_id }, 'Slack did not take the reply to an admin command');
  }
}

async function run(parts: SlackParts, command: SlackCommandMiddlewareArgs['command']): Promise<string> {
  const { directory, logger } = parts;
  const { user_id: userId, channel_id: channelId } = command;
  const isAdmin = await directory.isAdmin(userId).catch((error) => {
    logger.warn({ userId, error: loggable(error) }, 'Could not check whether someone is an admin');
  });
  if (isAdmin === undefined) return CANNOT_CHECK;
  if (!isAdmin) return `Only ${admins(directory.adminIds)} can use \`${commandNames.admin}\`.`;

  const [, word = '', argument = ''] = /^(\S*)\s*(.*)$/s.exec(decodeText(command.text)) ?? [];
  const verb = word.toLowerCase();
  const action = ADMIN_ACTIONS.get(verb);
  if (!action) return adminUsage();
  try {
    // Our replies show names as code, and a name copied from one keeps its backticks.
    const reply = await action(parts, channelId, argument.replace(/^`(.*)`$/, '$1'));
    logger.info({ userId, channelId, verb }, 'Ran an admin command');
    return reply;
  } catch (error) {
    if (isStoreAway(error)) throw error;
    if (error instanceof UserError) return escapeText(error.message);
    logger.error({ verb, error: loggable(error) }, 'An admin command failed');
    return "That did not work. Try again; if it keeps failing, whoever runs the bot should check the bot's log.";
  }
}
