import type { KnownBlock } from '@slack/types';
import { confirmButtons } from './confirm-buttons.ts';
import { type Exchange, outline } from './outline.ts';
import { ordinaryButtons } from './vote-buttons.ts';

// Slack's limits for a section's text, and for the text of chat.update.
const MAX_SECTION_CHARS = 3000;
const MAX_TEXT_CHARS = 4000;
const SMALLEST_BUDGET_CHARS = 100;
const NO_BUTTONS =
  '\nSlack did not let me show the buttons, so this cannot go ahead. Ask again, or ask a narrower question.';

/** For when Slack turns down the rich blocks: only the oldest block types. */
export function simpleBlocks(exchange: Exchange): KnownBlock[] {
  const text = largestThatFits(MAX_SECTION_CHARS, (maxChars) => lines(exchange, maxChars));
  return [
    { type: 'section', text: { type: 'mrkdwn', text: `<@${exchange.userId}> asked:`, verbatim: true } },
    { type: 'section', text: { type: 'plain_text', text, emoji: false } },
    ...(exchange.outcome?.status === 'answered' ? [ordinaryButtons(exchange.questionId)] : []),
    ...(exchange.outcome?.status === 'confirm' ? [confirmButtons(exchange.questionId, exchange.outcome.calls)] : []),
  ];
}

/** For when Slack turns down every block. */
export function bareText(exchange: Exchange): string {
  return largestThatFits(MAX_TEXT_CHARS, (maxChars) => {
    // The fence keeps * and _ literal; a zero-width space after each backtick keeps data from closing it.
    const body = escapeText(lines(exchange, maxChars)).replaceAll('`', '`\u200b');
    return `<@${exchange.userId}> asked:\n\`\`\`\n${body}\n\`\`\`${exchange.outcome?.status === 'confirm' ? NO_BUTTONS : ''}`;
  });
}

export function escapeText(text: string): string {
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
}

// Separators and escapes add an amount that depends on the data, so the budget shrinks until the whole fits.
function largestThatFits(limitChars: number, render: (maxChars: number) => string): string {
  for (let maxChars = limitChars; ; maxChars = Math.floor(maxChars * 0.8)) {
    const text = render(maxChars);
    if (text.length <= limitChars || maxChars < SMALLEST_BUDGET_CHARS) return text;
  }
}

function lines(exchange: Exchange, maxChars: number): string {
  const { question, figure, table, sentences, sql, footnotes } = outline(exchange, maxChars);
  return [
    question,
    figure && `${figure.label}: ${figure.value}`,
    sentences.join('\n'),
    table && [table.header, ...table.rows].map((row) => row.map(delimited).join(' | ')).join('\n'),
    sql,
    footnotes.join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

// A bar or a line break inside a value would shift the numbers after it under the wrong heading.
function delimited(cell: string): string {
  return /[|\r\n]/.test(cell) ? JSON.stringify(cell) : cell;
}
