import type { SlackCommandMiddlewareArgs } from '@slack/bolt';
import { asMember, isAdmin, tryLookup } from '../../app/access.ts';
import { commandNames } from '../../core/command-names.ts';
import { UserError } from '../../core/errors.ts';
import { isStoreAway } from '../../store/backends/store-away.ts';
import { decodeText, withIdsForMentions } from '../decode-text.ts';
import { respondPrivately } from '../delivery/tell-asker.ts';
import { escapeText } from '../messages/blocks.ts';
import { admins, CANNOT_CHECK } from '../messages/notices.ts';
import { loggable } from '../slack-errors.ts';
import type { SlackParts } from '../slack-parts.ts';
import { type AdminAction, answers, bind, budget, budgetUsage, setAudience, status, unbind } from './bindings.ts';
import { change, note, noteUsage, review, reviewUsage, withNotesLeftOut } from './databases.ts';
import { metrics, metricsUsage, rules, rulesUsage } from './definitions.ts';
import { access, accessUsage } from './row-access.ts';

/**
 * The subcommands of `/ask-admin`. Each parses its argument, calls an action of `app/admin`, and words the result. The
 * terminal's form of the same action is declared in `cli/program.ts`.
 */
export const ADMIN_ACTIONS = new Map<string, AdminAction>([
  ['bind', withNotesLeftOut(bind, 'here')],
  ['unbind', unbind],
  ['status', withNotesLeftOut(status, 'here')],
  ['hide', withNotesLeftOut(change('hide'), 'everywhere')],
  ['show', change('show')],
  ['sharing', change('share')],
  ['time-zone', change('setTimeZone')],
  ['calendar', change('setCalendar')],
  ['note', note],
  ['metrics', metrics],
  ['rules', rules],
  ['access', access],
  ['budget', budget],
  ['allow', setAudience(true)],
  ['deny', setAudience(false)],
  ['answers', answers],
  ['review', review],
]);

/** The reply goes to the response URL, because looking up an admin or reading a schema can outlast the time for an ack. */
export async function adminCommand(parts: SlackParts, { command, ack }: SlackCommandMiddlewareArgs) {
  const text = await run(parts, command);
  await ack();
  // Bolt's `respond` is not used, because it has no time limit and the admin's next command waits for this one.
  if (!(await respondPrivately(command.response_url, text))) {
    parts.logger.warn({ userId: command.user_id }, 'Slack did not take the reply to an admin command');
  }
}

async function run(parts: SlackParts, command: SlackCommandMiddlewareArgs['command']): Promise<string> {
  const { directory, logger } = parts;
  const { user_id: userId, channel_id: channelId } = command;
  const admin = asMember(userId);
  // Each action checks this again. It is checked here so that others do not see the usage text or the databases' names.
  const mayUse = await tryLookup(parts, 'whether someone is an admin', isAdmin(parts, admin));
  if (mayUse === undefined) return CANNOT_CHECK;
  if (!mayUse) return `Only ${admins(directory.adminIds)} can use \`${commandNames.admin}\`.`;

  const typed = /^\s*access\b/i.test(command.text) ? withIdsForMentions(command.text) : command.text;
  const [, word = '', argument = ''] = /^(\S*)\s*(.*)$/s.exec(decodeText(typed)) ?? [];
  const verb = word.toLowerCase();
  const action = ADMIN_ACTIONS.get(verb);
  if (!action) return adminUsage();
  try {
    // Our replies show names as code, and a name copied from one keeps its backticks.
    const reply = await action(parts, { admin, channelId, argument: argument.replace(/^`(.*)`$/, '$1') });
    logger.info({ userId, channelId, verb }, 'Ran an admin command');
    return reply ?? adminUsage();
  } catch (error) {
    if (isStoreAway(error)) throw error;
    if (error instanceof UserError) return escapeText(error.message);
    logger.error({ verb, error: loggable(error) }, 'An admin command failed');
    return "That did not work. Try again; if it keeps failing, whoever runs the bot should check the bot's log.";
  }
}

const adminUsage = () =>
  [
    `\`${commandNames.admin} bind NAME\` makes this channel ask that database.`,
    `\`${commandNames.admin} bind NAME --only PATTERN…\` limits it to some tables, such as \`marts.fin_*\`.`,
    `\`${commandNames.admin} bind NAME --all\` lifts that limit.`,
    `\`${commandNames.admin} unbind\` stops answers here.`,
    `\`${commandNames.admin} status\` shows the binding, who gets data, and what is hidden.`,
    `\`${commandNames.admin} hide TABLE.COLUMN\` hides a column, or a whole table, in every channel that asks this database.`,
    `\`${commandNames.admin} show TABLE.COLUMN\` undoes that.`,
    `\`${commandNames.admin} sharing schema\`, \`samples\` or \`rows\` sets how much of this database the model may see.`,
    `\`${commandNames.admin} time-zone ZONE\` sets the zone in which days begin, such as \`Europe/Berlin\`. Add \`--stored-in ZONE\` if timestamps without a zone are not in UTC.`,
    `\`${commandNames.admin} calendar --week-starts DAY --fiscal-year-starts MONTH\` sets either or both.`,
    noteUsage(),
    metricsUsage(),
    rulesUsage(),
    accessUsage(),
    `\`${commandNames.admin} allow guests\` or \`allow external\` gives data here to guests, or to other organisations.`,
    `\`${commandNames.admin} deny guests\` or \`deny external\` undoes that.`,
    `\`${commandNames.admin} answers direct\` sends answers to the asker by direct message, and \`answers channel\` posts them here.`,
    budgetUsage(),
    reviewUsage(),
  ].join('\n');
