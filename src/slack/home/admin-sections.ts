import type { KnownBlock, RichTextElement } from '@slack/types';
import type { Channel } from '../../app/access.ts';
import { type Use, usageReport, useWords } from '../../app/admin/usage.ts';
import { commandNames } from '../../core/command-names.ts';
import { UserError } from '../../core/errors.ts';
import { clip } from '../../core/text.ts';
import { grantOf } from '../../database/grant.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Binding } from '../../store/store.ts';
import { bullets, header, paragraph, run, smallPrint } from '../messages/blocks.ts';
import type { SlackParts } from '../slack-parts.ts';
import type { Viewer } from './home.ts';

const MAX_BINDINGS = 50;
const MAX_TEXT_CHARS = 200;

interface Health {
  tables?: number;
  problems: string[];
}

/** For admins. Bindings with a problem come first. */
export async function bindingsSection(parts: SlackParts, { isAdmin }: Viewer): Promise<KnownBlock[]> {
  if (!isAdmin) return [];
  // One call for all of the bot's channels: Slack allows few look-ups of single ones.
  const [bindings, joined] = await Promise.all([parts.store.bindings.list(), parts.directory.channelsOf()]);
  // Bindings of one database that are checked at the same moment share one look at it.
  const checked = await Promise.all(
    bindings.map(async (binding) => {
      const { tables, problems } = await readHealth(parts, binding);
      return { binding, tables, problems: [...problems, ...channelProblems(binding, joined.get(binding.channelId))] };
    }),
  );
  const items = checked.sort((a, b) => b.problems.length - a.problems.length).slice(0, MAX_BINDINGS);
  const rest = bindings.length > MAX_BINDINGS ? `Not shown: ${bindings.length - MAX_BINDINGS} more. ` : '';
  return [
    header('Bindings'),
    ...(items.length > 0 ? [bullets(items.map(({ binding, ...health }) => line(binding, health)))] : []),
    smallPrint(`${rest}Type ${commandNames.admin} in a channel to bind or change it. Databases: ${names(parts)}`),
  ];
}

async function readHealth({ databases }: SlackParts, { database, only }: Binding): Promise<Health> {
  try {
    const { tables, withheld, unreadable } = await databases.get(database).admin.overview(grantOf({ database, only }));
    const problems = [
      ...(tables.length > 0 ? [] : ['No table is visible.']),
      ...(withheld.length > 0 ? [`Withheld since a rename: ${withheld.join(', ')}.`] : []),
      ...unreadable.slice(0, 1),
    ];
    return { tables: tables.length, problems };
  } catch (error) {
    if (!(error instanceof UserError || error instanceof QueryError)) throw error;
    return { problems: [error.message] };
  }
}

function channelProblems({ allowExternal }: Binding, place: Channel | undefined): string[] {
  if (!place) return ['I am not in this channel, or it is archived.'];
  return place.isExternal && !allowExternal ? ['It is shared with another organisation, so it gets no answers.'] : [];
}

function line(binding: Binding, { tables, problems }: Health): RichTextElement[] {
  const facts = [
    tables !== undefined && `${tables} table${tables === 1 ? '' : 's'}`,
    binding.only && `only ${clip(binding.only.join(' '), MAX_TEXT_CHARS)}`,
    binding.allowGuests && 'guests allowed',
    binding.allowExternal && 'other organisations allowed',
    binding.directOnly && 'answers by direct message',
    problems.length === 0 ? 'working' : problems.map((problem) => `⚠️ ${clip(problem, MAX_TEXT_CHARS)}`).join(' '),
  ];
  return [
    { type: 'channel', channel_id: binding.channelId },
    run(' asks '),
    run(binding.database, 'bold'),
    run(` · ${facts.filter(Boolean).join(' · ')}`),
  ];
}

function names({ databases }: SlackParts): string {
  return clip(databases.names().join(', '), MAX_TEXT_CHARS);
}

const DAYS = 30;
const MAX_CHANNELS_IN_USAGE = 10;
const MAX_FAILURES = 5;

/** For admins. It holds counts, and nothing that anyone asked. */
export async function usageSection({ store, limits }: SlackParts, { isAdmin }: Viewer): Promise<KnownBlock[]> {
  if (!isAdmin) return [];
  const { total, channels, failures } = await usageReport(store, limits.prices, DAYS);
  if (channels.length === 0) return [];
  const rest = channels.length - MAX_CHANNELS_IN_USAGE;
  const items = channels
    .slice(0, MAX_CHANNELS_IN_USAGE)
    .map(({ channelId, ...use }): RichTextElement[] => [
      channelId ? { type: 'channel', channel_id: channelId } : run('Other direct messages'),
      run(`: ${summary(use)}`),
    ]);
  const common = failures.slice(0, MAX_FAILURES).map(({ words, count }) => [run(`${words}: ${count}`)]);
  const parts = [
    paragraph(run('In all', 'bold'), run(`: ${summary(total)}`)),
    bullets(rest > 0 ? [...items, [run(`${rest} more, which "askrows stats" lists`)]] : items),
    ...(common.length > 0 ? [paragraph(run('Most common failures', 'bold')), bullets(common)] : []),
  ];
  return [
    header(`Use in the last ${DAYS} days`),
    { type: 'rich_text', elements: parts.flatMap((one) => one.elements) },
  ];
}

function summary(use: Use): string {
  const { questions, answered, thumbsUp, tokens, spend } = useWords(use);
  return `${questions} asked · ${answered} answered · 👍 ${thumbsUp} · ${tokens} tokens · ${spend}`;
}
