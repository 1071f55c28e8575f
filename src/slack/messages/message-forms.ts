import type { KnownBlock } from '@slack/types';
import type { Chart } from '../../present/chart.ts';
import { chooseChart } from '../../present/choose-chart.ts';
import type { Exchange } from './exchange.ts';
import { nativeChart } from './native-chart.ts';
import { bareText, simpleBlocks } from './plain-forms.ts';
import { richBlocks } from './rich-blocks.ts';

export interface Message {
  text: string;
  blocks: KnownBlock[];
}

/** What a message does not show of its answer, and a file could. */
export interface LeftOut {
  /** Rows, columns or parts of cells. */
  values: boolean;
  chart?: Chart;
}

/** One message in ever plainer forms, to be tried in order until Slack accepts one. */
export function* messageForms(exchange: Exchange): Generator<{ message: Message; leftOut: LeftOut }> {
  const { outcome } = exchange;
  const text = notification(exchange);
  const chart = outcome?.status === 'answered' ? chooseChart(outcome.result) : undefined;
  const native = chart && nativeChart(chart);
  const form = ({ isCut, ...message }: Partial<Message> & { isCut: boolean }, missing?: Chart) => ({
    message: { text, blocks: [], ...message },
    leftOut: { values: isCut, chart: missing },
  });
  if (native) yield form(richBlocks(exchange, native));
  yield form(richBlocks(exchange), chart);
  yield form(simpleBlocks(exchange), chart);
  yield form(bareText(exchange), chart);
}

/** Slack reads this text as markup and puts it in notifications, so it holds nothing from outside. */
function notification({ outcome, isScheduled }: Exchange): string {
  if (isScheduled) return 'A scheduled answer is ready.';
  switch (outcome?.status) {
    case undefined:
      return 'Working on your question…';
    case 'confirm':
      return 'Your question needs your go-ahead.';
    case 'clarify':
    case 'choose':
      return 'Your question needs a choice from you.';
    default:
      return 'The reply to your question is ready.';
  }
}
