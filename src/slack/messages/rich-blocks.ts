import type { DataVisualizationBlock, KnownBlock, TableBlock } from '@slack/types';
import { type Exchange, verbOf } from './exchange.ts';
import { type Outline, outline } from './outline.ts';
import { questionButtons } from './question-buttons.ts';
import { header, paragraph, preformatted, run, smallPrint } from './rich-text.ts';
import { feedbackButtons } from './vote-buttons.ts';

// Slack has an undocumented limit on all blocks together, which has been met near 13,200 characters.
const MAX_CHARS = 11_500;
const SHORT_NUMBER = /^≈?-?[\d,.]{1,40}$/;

/** Rich text, raw cells and plain text have no markup, so nothing in them can ping, link or break out. */
export function richBlocks(
  exchange: Exchange,
  chart?: DataVisualizationBlock,
): { blocks: KnownBlock[]; isCut: boolean } {
  const { question, understood, mark, figure, table, sentences, sql, footnotes, isCut } = outline(exchange, MAX_CHARS);
  const blocks: KnownBlock[] = [
    paragraph(
      { type: 'user', user_id: exchange.userId },
      run(` ${verbOf(exchange)}: ${question}`),
      ...(understood ? [run(`\nUnderstood as: ${understood}`, 'italic')] : []),
    ),
  ];
  if (mark) blocks.push(paragraph(run(mark, 'bold')));
  if (figure) blocks.push(...figureBlocks(figure));
  // Above the table, where they are read before the numbers are.
  if (sentences.length > 0) blocks.push(paragraph(run(sentences.join('\n'))));
  if (chart) blocks.push(chart);
  if (table) blocks.push(tableBlock(table));
  if (sql) blocks.push(preformatted(sql));
  if (footnotes.length > 0) blocks.push(smallPrint(...footnotes));
  if (exchange.outcome?.status === 'answered') blocks.push(feedbackButtons(exchange.questionId));
  return { blocks: [...blocks, ...questionButtons(exchange)], isCut: isCut ?? false };
}

function figureBlocks({ value, label }: NonNullable<Outline['figure']>): KnownBlock[] {
  if (SHORT_NUMBER.test(value)) return [header(value), paragraph(run(label, 'italic'))];
  return [paragraph(run(value, 'bold'), run(`\n${label}`, 'italic'))];
}

function tableBlock({ header, rows, align }: NonNullable<Outline['table']>): TableBlock {
  return {
    type: 'table',
    column_settings: align.map((side) => (side === 'right' ? { align: side } : { is_wrapped: true })),
    // Not raw_number, whose value is a double and would lose digits.
    rows: [header, ...rows].map((row) => row.map((text) => ({ type: 'raw_text', text }))),
  };
}
