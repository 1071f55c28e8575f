import type { KnownBlock } from '@slack/types';
import { AWAITED } from '../../store/tables.ts';
import { type Exchange, verbOf } from './exchange.ts';
import { type Outline, outline } from './outline.ts';
import { questionButtons } from './question-buttons.ts';
import { ordinaryButtons } from './vote-buttons.ts';

// Slack's limits for a section's text, and for the text of chat.update. It documents the second as characters too.
const MAX_SECTION_CHARS = 3000;
const MAX_TEXT_BYTES = 4000;
const SMALLEST_BUDGET_CHARS = 100;
const NO_BUTTONS = '\nSlack did not let me show the buttons, so this cannot go ahead. Ask again, more exactly.';

/** For when Slack turns down the rich blocks: only the oldest block types. */
export function simpleBlocks(exchange: Exchange): { blocks: KnownBlock[]; isCut: boolean } {
  const { text, isCut } = largestThatFits(exchange, MAX_SECTION_CHARS, (text) => text.length, lines);
  const blocks: KnownBlock[] = [
    { type: 'section', text: { type: 'mrkdwn', text: heading(exchange), verbatim: true } },
    { type: 'section', text: { type: 'plain_text', text, emoji: false } },
    ...(exchange.outcome?.status === 'answered' ? [ordinaryButtons(exchange.questionId)] : []),
    ...questionButtons(exchange),
  ];
  return { blocks, isCut };
}

/** For when Slack turns down every block. */
export function bareText(exchange: Exchange): { text: string; isCut: boolean } {
  const needsButtons = AWAITED.some((status) => status === exchange.outcome?.status);
  return largestThatFits(exchange, MAX_TEXT_BYTES, Buffer.byteLength, (parts) => {
    // The fence keeps * and _ literal; a zero-width space after each backtick keeps data from closing it.
    const body = escapeText(lines(parts)).replaceAll('`', '`\u200b');
    return `${heading(exchange)}\n\`\`\`\n${body}\n\`\`\`${needsButtons ? NO_BUTTONS : ''}`;
  });
}

export function escapeText(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

/** Markup that shows a text as inline code, which a backtick or a line break would end. */
export function asCode(text: string): string {
  return `\`${escapeText(text).replaceAll('`', "'").replace(/\s+/g, ' ')}\``;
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
    if (sizeOf(text) <= limit || maxChars < SMALLEST_BUDGET_CHARS) return { text, isCut: parts.isCut ?? false };
  }
}

function lines({ question, understood, mark, figure, table, sentences, sql, footnotes }: Outline): string {
  return [
    question,
    understood && `Understood as: ${understood}`,
    mark,
    figure && `${figure.label}: ${figure.value}`,
    sentences.join('\n'),
    table && tableText(table),
    sql,
    footnotes.join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function tableText({ header, rows }: { header: string[]; rows: string[][] }): string {
  return [header, ...rows].map((row) => row.map(delimited).join(' | ')).join('\n');
}

// A bar or a line break inside a value would shift the numbers after it under the wrong heading.
function delimited(cell: string): string {
  return /[|\r\n]/.test(cell) ? JSON.stringify(cell) : cell;
}
