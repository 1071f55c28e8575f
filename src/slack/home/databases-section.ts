import type { KnownBlock, RichTextBlock } from '@slack/types';
import { commandNames } from '../../core/command-names.ts';
import { bindingLabel, distinct } from '../admission.ts';
import { type Holdings, readHoldings } from '../holdings.ts';
import { bullets, header, paragraph, run, smallPrint } from '../messages/blocks.ts';
import { NOTHING_OPEN } from '../messages/notices.ts';
import type { SlackParts } from '../slack-parts.ts';
import { noticeBlock, type Viewer } from './section.ts';

const MAX_DATABASES = 8;
const MAX_CHANNELS = 5;
const howToAsk = () =>
  `Ask in the Messages tab, or with ${commandNames.ask} in one of these channels. To follow up, mention me in the answer's thread.`;

export async function databasesSection(parts: SlackParts, { open }: Viewer): Promise<KnownBlock[]> {
  const title = header('What you can ask about');
  if (open.length === 0) return [title, noticeBlock(NOTHING_OPEN)];
  const all = distinct(open);
  const described = await Promise.all(
    all.slice(0, MAX_DATABASES).map(async (binding) => {
      const channelIds = open.filter(({ database }) => database === binding.database).map((one) => one.channelId);
      const channels = channelIds
        .slice(0, MAX_CHANNELS)
        .flatMap((id) => [run('  '), { type: 'channel', channel_id: id } as const]);
      const holdings = await readHoldings(parts, binding, channelIds);
      return [paragraph(run(bindingLabel(binding), 'bold'), ...channels), holdingsBlock(holdings)];
    }),
  );
  const rest = all.slice(MAX_DATABASES).map(bindingLabel);
  const others = rest.length > 0 ? [paragraph(run(`Also: ${rest.join('; ')}.`))] : [];
  return [title, smallPrint(howToAsk()), ...described.flat(), ...others];
}

function holdingsBlock(holdings: Holdings | undefined): RichTextBlock {
  if (!holdings?.tables.length)
    return paragraph(run(holdings ? 'It has no visible tables.' : 'It cannot be read just now.'));
  const { tables, moreTables, examples } = holdings;
  const pieces = [
    bullets([
      ...tables.map(({ name, columns }) => [run(name, 'code'), run(` ${columns}`)]),
      ...(moreTables > 0 ? [[run(`and ${moreTables} more`)]] : []),
    ]),
    ...(examples.length > 0
      ? [paragraph(run('Questions that have worked:')), bullets(examples.map((question) => [run(question, 'italic')]))]
      : []),
  ];
  return { type: 'rich_text', elements: pieces.flatMap(({ elements }) => elements) };
}
