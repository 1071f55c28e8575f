import { asMember } from '../app/access.ts';
import { readDataSummary } from '../app/data-summary.ts';
import { bindingLabel, findGrant } from '../app/grants.ts';
import { commandNames } from '../core/command-names.ts';
import { MAX_QUESTION_CHARS } from '../core/text.ts';
import type { Binding } from '../store/settings/bindings.ts';
import { isDirectMessage } from './directory.ts';
import { asCode } from './messages/blocks.ts';
import { refusalNotice } from './messages/notices.ts';
import type { SlackParts } from './slack-parts.ts';

const howToAsk = () =>
  [
    `Ask in plain words, such as \`${commandNames.ask} how many orders did we get last month?\`, or mention me, or send me a direct message.`,
    'To follow up, mention me in the thread under an answer: "only 2025", "now by month".',
    'Everyone who can see an answer sees the SQL behind it. I only read the database: I never change it, and I do not read attached files.',
    'A model writes that SQL and can get it wrong, so have a number checked before much depends on it.',
    'A thumbs-up on a right answer saves it as an example for later questions.',
    'A thumbs-down marks the query as disputed, which stops its use as an example until an admin has reviewed it. It also opens a form, where you can say what was wrong and give the right SQL.',
    `A question can be up to ${MAX_QUESTION_CHARS} characters long.`,
  ].join('\n');

/** The help text, as Slack markup. Only someone who may ask about the data is told what it holds. */
export async function help(parts: SlackParts, asker: { userId: string; channelId: string }): Promise<string> {
  return `${howToAsk()}\n\n${await whatToAsk(parts, asker.userId, asker.channelId)}`;
}

async function whatToAsk(parts: SlackParts, userId: string, channelId: string): Promise<string> {
  const verdict = await findGrant(parts, asMember(userId), { channelId });
  if ('refusal' in verdict) return refusalNotice(parts, verdict.refusal);
  if ('choices' in verdict) {
    const names = verdict.choices.map((choice) => asCode(bindingLabel(choice))).join(', ');
    return `You can ask about ${names}. My Home tab says what each holds.`;
  }
  const asks = isDirectMessage(channelId) ? 'You can ask' : 'This channel asks';
  const where = verdict.binding.directOnly ? ' Answers come by direct message.' : '';
  const summary = await dataSummaryLines(parts, verdict.binding);
  return [`${asks} the database ${asCode(verdict.grant.database)}.${where}`, ...summary].join('\n');
}

/** Says what a binding's database holds, in lines of Slack markup, for someone in the binding's channel. */
export async function dataSummaryLines(parts: SlackParts, binding: Binding): Promise<string[]> {
  const summary = await readDataSummary(parts, binding, [binding.channelId]);
  if (!summary) return ['It cannot be read just now.'];
  const { tables, moreTables, examples } = summary;
  return [
    tables.length > 0 ? 'It holds:' : 'It has no visible tables.',
    ...tables.map(({ name, columns }) => `• ${asCode(name)}: ${asCode(columns)}`),
    ...(moreTables > 0 ? [`• and ${moreTables} more`] : []),
    ...(examples.length > 0 ? ['Questions that have worked:'] : []),
    ...examples.map((question) => `• ${asCode(question)}`),
  ];
}
