import type { KnownBlock, RichTextBlock, RichTextElement, TableBlock } from '@slack/types';
import { confirmButtons } from './confirm-buttons.ts';
import { type Exchange, type Outline, outline } from './outline.ts';
import { feedbackButtons } from './vote-buttons.ts';

// Slack has an undocumented limit on all blocks together, which has been met near 13,200 characters.
const MAX_CHARS = 11_500;

/** Rich text, raw cells and plain text have no markup, so nothing in them can ping, link or break out. */
export function richBlocks(exchange: Exchange): KnownBlock[] {
  const { question, figure, table, sentences, sql, footnotes } = outline(exchange, MAX_CHARS);
  const blocks: KnownBlock[] = [
    paragraph({ type: 'user', user_id: exchange.userId }, { type: 'text', text: ` asked: ${question}` }),
  ];
  if (figure) {
    blocks.push(
      paragraph(
        { type: 'text', text: figure.value, style: { bold: true } },
        { type: 'text', text: `\n${figure.label}`, style: { italic: true } },
      ),
    );
  }
  // Above the table, where they are read before the numbers are.
  if (sentences.length > 0) blocks.push(paragraph({ type: 'text', text: sentences.join('\n') }));
  if (table) blocks.push(tableBlock(table));
  if (sql) {
    blocks.push({
      type: 'rich_text',
      elements: [{ type: 'rich_text_preformatted', elements: [{ type: 'text', text: sql }] }],
    });
  }
  if (footnotes.length > 0) {
    blocks.push({ type: 'context', elements: footnotes.map((text) => ({ type: 'plain_text', text, emoji: false })) });
  }
  if (exchange.outcome?.status === 'answered') blocks.push(feedbackButtons(exchange.questionId));
  if (exchange.outcome?.status === 'confirm') blocks.push(confirmButtons(exchange.questionId, exchange.outcome.calls));
  return blocks;
}

function paragraph(...elements: RichTextElement[]): RichTextBlock {
  return { type: 'rich_text', elements: [{ type: 'rich_text_section', elements }] };
}

function tableBlock({ header, rows, numeric }: NonNullable<Outline['table']>): TableBlock {
  return {
    type: 'table',
    column_settings: numeric.map((isNumber) => (isNumber ? { align: 'right' } : { is_wrapped: true })),
    // Not raw_number, whose value is a double and would lose digits.
    rows: [header, ...rows].map((row) => row.map((text) => ({ type: 'raw_text', text }))),
  };
}
