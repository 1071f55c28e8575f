import { asMember, type Member } from '../app/access.ts';
import { readDataSummary } from '../app/data-summary.ts';
import { bindingLabel, findGrant } from '../app/grants.ts';
import { commandNames } from '../core/command-names.ts';
import type { Binding } from '../store/settings/bindings.ts';
import { isDirectMessage } from './directory.ts';
import { asCode } from './messages/blocks.ts';
import { refusalNotice } from './messages/notices.ts';
import type { SlackParts } from './slack-parts.ts';

/** How to ask a follow-up, as the app's scopes allow. */
export function howToFollowUp({ workspace }: SlackParts): string {
  const hearsThreads = workspace.hasScope('channels:history') && workspace.hasScope('groups:history');
  return hearsThreads
    ? 'To follow up, reply in the thread. Once others join in, mention me.'
    : 'To follow up, mention me in the thread.';
}

const howToAsk = (parts: SlackParts) =>
  [
    `Ask in plain words, such as \`${commandNames.ask} how many orders did we get last month?\`, or mention or message me.`,
    howToFollowUp(parts),
    '• Dig in: "only 2025", "why did it drop in March?", "what does churn mean?"',
    `• Choose the form: "as a pie chart" (or bar, or line)${parts.workspace.hasScope('files:write') ? ', "as CSV", "in Excel"' : ''}`,
    ...(parts.workspace.hasScope('im:write')
      ? ['• Keep watch: "every Monday at 9", "tell me if daily signups fall under 50"']
      : []),
    'I only read your data. I can be wrong, so each answer shows how I got it.',
    'A thumbs-up teaches me. A thumbs-down marks the answer as disputed, and opens a form for what was wrong or the right SQL.',
  ].join('\n');

/** The help text, as Slack markup. Only someone who may ask about the data is told what it holds. */
export async function help(parts: SlackParts, asker: { userId: string; channelId: string }): Promise<string> {
  return `${howToAsk(parts)}\n\n${await whatToAsk(parts, asker.userId, asker.channelId)}`;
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
  const summary = await dataSummaryLines(parts, asMember(userId), verdict.binding);
  return [`${asks} the database ${asCode(verdict.grant.database)}.${where}`, ...summary].join('\n');
}

/** Says what a binding's database holds, in lines of Slack markup, for someone in the binding's channel. */
export async function dataSummaryLines(parts: SlackParts, member: Member, binding: Binding): Promise<string[]> {
  const summary = await readDataSummary(parts, member, binding, [binding.channelId]);
  if (!summary) return ['It cannot be read just now.'];
  const { tables, moreTables, examples, suggestions } = summary;
  return [
    tables.length > 0 ? 'It holds:' : 'It has no visible tables.',
    ...tables.map(({ name, columns }) => `• ${asCode(name)}: ${asCode(columns)}`),
    ...(moreTables > 0 ? [`• and ${moreTables} more`] : []),
    ...(examples.length > 0 ? ['Questions that have worked:'] : []),
    ...examples.map((question) => `• ${asCode(question)}`),
    ...(suggestions.length > 0 ? ['Questions to try:'] : []),
    ...suggestions.map((question) => `• ${asCode(question)}`),
  ];
}
