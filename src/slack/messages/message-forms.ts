import type { KnownBlock } from '@slack/types';
import type { Exchange } from './outline.ts';
import { bareText, simpleBlocks } from './plain-forms.ts';
import { richBlocks } from './rich-blocks.ts';

export interface Message {
  text: string;
  blocks: KnownBlock[];
}

/** One message in ever plainer forms, to be tried in order until Slack accepts one. */
export function* messageForms(exchange: Exchange): Generator<Message> {
  // Slack reads this text as markup and puts it in notifications, so it holds nothing from outside.
  const ready =
    exchange.outcome?.status === 'confirm'
      ? 'Your question needs your go-ahead.'
      : 'The reply to your question is ready.';
  const text = exchange.outcome ? ready : 'Working on your question…';
  yield { text, blocks: richBlocks(exchange) };
  yield { text, blocks: simpleBlocks(exchange) };
  yield { text: bareText(exchange), blocks: [] };
}
