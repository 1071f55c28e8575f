import type { KnownBlock, RichTextElement } from '@slack/types';
import { type Use, usageReport } from '../../app/usage-report.ts';
import { useWords } from '../../app/use-words.ts';
import { bullets, header, paragraph, run } from '../messages/blocks.ts';
import type { SlackParts } from '../slack-parts.ts';
import type { Viewer } from './section.ts';

const DAYS = 30;
const MAX_CHANNELS = 10;
const MAX_FAILURES = 5;

/** For admins. It holds counts, and nothing that anyone asked. */
export async function usageSection({ store, limits }: SlackParts, { isAdmin }: Viewer): Promise<KnownBlock[]> {
  if (!isAdmin) return [];
  const { total, channels, failures } = await usageReport(store, limits.prices, DAYS);
  if (channels.length === 0) return [];
  const rest = channels.length - MAX_CHANNELS;
  const items = channels
    .slice(0, MAX_CHANNELS)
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
