import { openAccess, previewAccess, previewQuery } from '../../app/admin/row-access.ts';
import { commandNames } from '../../core/command-names.ts';
import { warningText } from '../../present/warnings.ts';
import { fitResult } from '../messages/fit-result.ts';
import { tableText } from '../messages/table-blocks.ts';
import { whereBound } from './bindings.ts';
import { firstWordOf, reply, withoutBackticks } from './definitions.ts';

const MAX_PREVIEW_CHARS = 3000;
/** A word, in which spaces may stand between quotes. */
const WORD = /(?:"[^"]*"|(?<==)'[^']*'|\S)+/g;

export const accessUsage = () =>
  [
    `\`${commandNames.admin} access add TABLE CONDITION\` limits each person to some rows, as in \`accounts region = :region\`, and \`access set @PERSON region=EMEA\` gives a person or a user group an attribute.`,
    `\`${commandNames.admin} access share TABLE…\` opens tables that no filter reaches, and \`access exempt @PERSON\` lets someone see every row.`,
    `\`${commandNames.admin} access identify TABLE.COLUMN\` names the column with people's email addresses, so that "my" has a meaning, and \`access lookup TABLE CONDITION\` takes attributes from a table.`,
    `\`${commandNames.admin} access preview @PERSON\` shows what they get, also of any SQL after it. \`access list\` shows all this, and \`access remove ID\` removes a part.`,
  ].join('\n');

export const access = whereBound(async (parts, { admin, argument }, binding) => {
  const database = parts.databases.get(binding.database);
  const book = await openAccess(parts, admin, database);
  const [verb, rest] = firstWordOf(argument);
  const [first, second] = firstWordOf(rest).map(withoutBackticks);
  const words = (text = '') => text.replaceAll('`', '').match(WORD) ?? [];
  if (verb.toLowerCase() === 'list') return reply(await book.list()) || `Everyone sees every row.\n${accessUsage()}`;
  if (!first) return accessUsage();
  switch (verb.toLowerCase()) {
    case 'add':
      return second ? reply(await book.add(first, second)) : accessUsage();
    case 'set':
      return reply(await book.set(first, words(second)));
    case 'share':
      return reply(await book.share(words(rest.replaceAll(',', ' '))));
    case 'exempt':
      return reply(await book.exempt(words(rest.replaceAll(',', ' '))));
    case 'identify':
      return reply(await book.identify(first, second ?? ''));
    case 'lookup':
      return reply(await book.lookUp(first, second ?? ''));
    case 'remove':
      return reply(await book.remove(first.replaceAll('`', '')));
    case 'preview': {
      if (!second) return reply(await previewAccess(parts, admin, database, first));
      const outcome = await previewQuery(parts, admin, binding, first, second);
      if (outcome.status !== 'answered') return reply([outcome.message]);
      const table = tableText(fitResult(outcome.result, MAX_PREVIEW_CHARS)).replaceAll('`', '`\u200b');
      return reply([...outcome.warnings.map(warningText), '```', table, '```']);
    }
    default:
      return accessUsage();
  }
});
