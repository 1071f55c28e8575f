import { commandNames } from '../core/command-names.ts';
import { budgetUsage } from './budget-action.ts';
import { noteUsage } from './note-action.ts';
import { reviewUsage } from './review/review-action.ts';

export const adminUsage = () =>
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
    noteUsage(),
    `\`${commandNames.admin} allow guests\` or \`allow external\` gives data here to guests, or to other organisations.`,
    `\`${commandNames.admin} deny guests\` or \`deny external\` undoes that.`,
    `\`${commandNames.admin} answers direct\` sends answers to the asker by direct message, and \`answers channel\` posts them here.`,
    budgetUsage(),
    reviewUsage(),
  ].join('\n');
