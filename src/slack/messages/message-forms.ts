import type { KnownBlock } from '@slack/types';
import { clip } from '../../core/text.ts';
import type { Chart } from '../../present/chart/chart.ts';
import { STEPS_TITLE } from '../../present/steps.ts';
import { summaryOf } from '../../present/summary.ts';
import type { QueryResult } from '../../sql/result.ts';
import { type Answered, findingsOf } from '../../store/outcome.ts';
import { AWAITED } from '../../store/tables.ts';
import { escapeText, noticeBlock } from './blocks.ts';
import { ordinaryButtons, questionButtons } from './buttons.ts';
import { type Exchange, verbOf } from './exchange.ts';
import { type Outline, outline, type Section } from './outline.ts';
import { alertNews } from './request-notes.ts';
import { richBlocks } from './rich-blocks.ts';
import { tableText } from './table-blocks.ts';

// Slack has an undocumented limit on all blocks together, which has been met near 13,200 characters.
const MAX_BLOCKS_CHARS = 11_500;
// Slack's limits for a section's text, and for the text of chat.update. It documents the second as characters too.
const MAX_SECTION_CHARS = 3000;
const MAX_TEXT_BYTES = 4000;
// Escaping can make five bytes of a character.
const MAX_NOTIFICATION_CHARS = 700;
const SMALLEST_BUDGET_CHARS = 100;
const NO_BUTTONS = '\nSlack did not let me show the buttons, so this cannot go ahead. Ask again, more exactly.';

export interface Message {
  text: string;
  blocks: KnownBlock[];
}

/** What a message does not show of its answer, and files could. */
export interface LeftOut {
  /** The results of which rows, columns or parts of cells are left out. */
  results: QueryResult[];
  charts: Chart[];
}

/** `drawn` has the charts that Slack itself draws. */
type Form = Partial<Message> & { outlined: Outline; drawn?: Chart[] };

/** One message in ever plainer forms, to be tried in order until Slack accepts one. */
export function* messageForms(exchange: Exchange): Generator<{ message: Message; leftOut: LeftOut }> {
  const text = notification(exchange);
  const finished = ({ outlined: { sections = [] }, drawn = [], ...message }: Form) => ({
    message: { text, blocks: [], ...message },
    leftOut: {
      results: sections.flatMap(({ cutResult }) => cutResult ?? []),
      charts: sections.flatMap(({ chart }) => (chart && !drawn.includes(chart) ? chart : [])),
    },
  });
  const outlined = outline(exchange, MAX_BLOCKS_CHARS);
  const rich = (hasNewBlocks: boolean, hasCharts: boolean) => ({
    ...richBlocks(exchange, outlined, { hasNewBlocks, hasCharts }),
    outlined,
  });
  if (outlined.sections) {
    const newest = rich(true, true);
    yield finished(newest);
    // Slack does not say whether it was the chart that it turned down.
    if (newest.drawn.length > 0) yield* [rich(true, false), rich(false, true)].map(finished);
  }
  yield finished(rich(false, false));
  yield finished(simpleBlocks(exchange));
  yield finished(bareText(exchange));
}

/** The message's `text`, which Slack puts in notifications and gives to screen readers. It is markup. */
export function notification(exchange: Exchange): string {
  const { outcome, isScheduled } = exchange;
  const literal = (text: string) => escapeText(clip(text, MAX_NOTIFICATION_CHARS));
  if (!outcome) return isScheduled ? 'A scheduled answer is ready.' : 'Working on your question…';
  switch (outcome.status) {
    case 'confirm':
      return 'Your question needs your go-ahead.';
    case 'clarify':
    case 'choose':
      return 'Your question needs a choice from you.';
    case 'answered':
      return literal(gistOf(exchange, outcome));
    default:
      return literal(outcome.status === 'replied' ? outcome.message : `No answer. ${outcome.message}`);
  }
}

/** A figure must not travel without word of its warnings, so that comes first. */
function gistOf({ recall }: Exchange, answer: Answered): string {
  if (answer.isExpired) return 'The reply to your question is ready.';
  if (recall && recall.kind !== 'corrected') return 'An admin has marked this answer. Open it to see why.';
  const caution =
    answer.warnings.length > 0 ? '⚠️ Read its warning first.' : answer.judged.length > 0 && 'As judged by a model.';
  return [answer.alert && alertNews(answer.alert), caution, ...findingsOf(answer).map(summaryOf)]
    .filter(Boolean)
    .join(' ');
}

/** The form for when Slack turns down the rich blocks. It has only the oldest block types. */
function simpleBlocks(exchange: Exchange): Form {
  const { text, outlined } = largestThatFits(exchange, MAX_SECTION_CHARS, (text) => text.length, lines);
  const blocks: KnownBlock[] = [
    noticeBlock(heading(exchange)),
    { type: 'section', text: { type: 'plain_text', text, emoji: false } },
    ...(exchange.outcome?.status === 'answered' && !exchange.isCopy ? [ordinaryButtons(exchange.questionId)] : []),
    ...questionButtons(exchange),
  ];
  return { blocks, outlined };
}

/** The form for when Slack turns down every block. */
function bareText(exchange: Exchange): Form {
  const needsButtons = AWAITED.some((status) => status === exchange.outcome?.status);
  return largestThatFits({ ...exchange, mayChoose: false }, MAX_TEXT_BYTES, Buffer.byteLength, (parts) => {
    // The fence keeps * and _ literal; a zero-width space after each backtick keeps data from closing it.
    const body = escapeText(lines(parts)).replaceAll('`', '`\u200b');
    return `${heading(exchange)}\n\`\`\`\n${body}\n\`\`\`${needsButtons ? NO_BUTTONS : ''}`;
  });
}

function heading(exchange: Exchange): string {
  return `<@${exchange.userId}> ${verbOf(exchange)}:`;
}

// Separators and escapes add an amount that depends on the data, so the budget shrinks until the whole fits.
function largestThatFits(
  exchange: Exchange,
  limit: number,
  sizeOf: (text: string) => number,
  render: (parts: Outline) => string,
) {
  for (let maxChars = limit; ; maxChars = Math.floor(maxChars * 0.8)) {
    const parts = outline(exchange, maxChars);
    const text = render(parts);
    if (sizeOf(text) <= limit || maxChars < SMALLEST_BUDGET_CHARS) return { text, outlined: parts };
  }
}

function lines(outlined: Outline): string {
  const { question, understood, reading, mark, sentences, sections = [], sources = [], sql, footnotes } = outlined;
  const ofSection = ({ title, summary, notes, figure, table, steps }: Section) => [
    title,
    figure ? `${figure.label}: ${figure.value}` : summary,
    notes.join('\n'),
    table && tableText(table),
    steps.length > 0 && [STEPS_TITLE, ...steps].join('\n• '),
  ];
  return [
    question,
    understood && `Understood as: ${understood}`,
    reading,
    mark,
    sentences.join('\n'),
    ...sections.flatMap(ofSection),
    sources.join('\n'),
    sql,
    footnotes.join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}
