import { listMetrics, openMetrics, openRules } from '../../app/admin/definitions.ts';
import { commandNames } from '../../core/command-names.ts';
import { escapeText } from '../messages/blocks.ts';
import { whereBound } from './bindings.ts';

/** Slack cuts a message at 40,000 characters. */
const MAX_REPLY_CHARS = 30_000;
/** Matches the option, also where a phone has turned its two hyphens into a dash. */
const THIS_TABLE_ONLY = /(?:^|\s)(?:--|[–—]-?)this-table-only(?=\s|$)/i;
const FIRST_WORD = /^((?:"[^"]*"|`[^`]*`|\S)*)\s*(.*)$/s;

export const metricsUsage = () =>
  `\`${commandNames.admin} metrics list\` shows the metrics, \`metrics remove NAME\` removes one, and \`metrics import YAML\` takes definitions that you paste.`;

export const rulesUsage = () =>
  [
    `\`${commandNames.admin} rules add TABLE CONDITION\` makes every query keep only some rows, as in \`accounts NOT is_test\`. With \`--this-table-only\`, other tables keep theirs.`,
    `\`${commandNames.admin} rules list\` shows the rules, \`rules remove ID\` removes one, and \`rules link TABLE.COLUMN TABLE.COLUMN\` states that one column refers to another.`,
  ].join('\n');

export const metrics = whereBound(async (parts, { admin, argument }, { database: name, only }) => {
  const database = parts.databases.get(name);
  const book = await openMetrics(parts, admin, database);
  const [verb, rest] = firstWordOf(argument);
  switch (verb.toLowerCase()) {
    case 'list': {
      const listed = await listMetrics(parts, admin, database, only);
      const lines = listed.map((one) =>
        one.fault
          ? `${one.name}: not used. ${one.fault}`
          : `${one.name}: ${one.meaning} By ${one.dimensions.join(', ') || 'nothing'}.`,
      );
      return reply(lines) || `There are no metrics yet.\n${metricsUsage()}`;
    }
    case 'import':
      // Slack's composer keeps a text's indents only in a code block.
      return rest ? reply(await book.import(rest.replace(/^```(?:ya?ml\n)?|```$/g, ''))) : metricsUsage();
    case 'remove':
      return reply([await book.remove(rest.replaceAll('`', ''))]);
    default:
      return metricsUsage();
  }
});

export const rules = whereBound(async (parts, { admin, argument }, { database }) => {
  const book = await openRules(parts, admin, parts.databases.get(database));
  const [verb, rest] = firstWordOf(argument.replace(THIS_TABLE_ONLY, '').trim());
  const [first, second] = firstWordOf(rest);
  switch (verb.toLowerCase()) {
    case 'list':
      return reply(await book.list()) || `There are no rules yet.\n${rulesUsage()}`;
    case 'add': {
      const condition = withoutBackticks(second);
      return second
        ? reply(await book.add({ table: first, condition, passesOn: !THIS_TABLE_ONLY.test(argument) }))
        : rulesUsage();
    }
    case 'link':
      return second ? reply(await book.link(first, second)) : rulesUsage();
    case 'remove':
      return reply([await book.remove(rest.replaceAll('`', ''))]);
    default:
      return rulesUsage();
  }
});

/** Takes off the backticks that make several words code in Slack. Around one word, they may quote a name. */
export function withoutBackticks(text: string): string {
  return text.replace(/^`([^`]*\s[^`]*)`$/, '$1');
}

export function firstWordOf(text: string): [word: string, rest: string] {
  const [, word = '', rest = ''] = FIRST_WORD.exec(text) ?? [];
  return [word, rest];
}

export function reply(lines: string[]): string {
  let room = MAX_REPLY_CHARS;
  const shown = lines.map(escapeText).filter((line) => {
    room -= line.length + 1;
    return room >= 0;
  });
  const more = lines.length - shown.length;
  return [
    ...shown,
    ...(more > 0 ? [`Lines not shown: ${more}. The same command at the terminal prints them all.`] : []),
  ].join('\n');
}
