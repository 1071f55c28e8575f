import type { KnownBlock } from '@slack/types';
import { clip } from '../../core/text.ts';
import type { Chart } from '../../present/chart/chart.ts';
import { STEPS_TITLE } from '../../present/steps.ts';
import { bullets, header, joined, paragraph, plain, preformatted, run, smallPrint } from './blocks.ts';
import { feedbackButtons, questionButtons } from './buttons.ts';
import { type Exchange, verbOf } from './exchange.ts';
import { nativeChart } from './native-chart.ts';
import type { Outline, Section } from './outline.ts';
import { dataTableBlock, tableBlock, tableText } from './table-blocks.ts';

// Slack's limits for a message.
const MAX_CHARTS = 2;
const MAX_SMALL_PRINT_CHARS = 3000;
const SHORT_NUMBER = /^≈?-?([A-Z]{0,2}\p{Sc}|[A-Z]{3} )?[\d,.]{1,40}%?$/u;

interface Style {
  /** Whether the data table and the container that folds away are used. */
  hasNewBlocks: boolean;
  hasCharts: boolean;
}

/**
 * The fullest forms of a message, with the charts that are in them. Rich text, raw cells and plain text have no markup,
 * so nothing in them can ping or link.
 */
export function richBlocks(exchange: Exchange, outlined: Outline, { hasNewBlocks, hasCharts }: Style) {
  const { mark, sentences, sections = [], sources = [], sql, footnotes } = outlined;
  const blocks = headingBlocks(exchange, outlined);
  const drawn: Chart[] = [];
  if (mark) blocks.push(paragraph(run(mark, 'bold')));
  if (sentences.length > 0) blocks.push(paragraph(run(sentences.join('\n'))));
  for (const { title, summary, notes, chart, figure, table, steps } of sections) {
    if (title) blocks.push({ type: 'divider' }, paragraph(run(title, 'italic')));
    if (figure) blocks.push(...figureBlocks(figure));
    else if (summary) blocks.push(summaryBlock(summary));
    if (notes.length > 0) blocks.push(paragraph(run(notes.join('\n'))));
    const native = hasCharts && drawn.length < MAX_CHARTS && chart && nativeChart(chart);
    if (native) {
      blocks.push(native);
      drawn.push(chart);
    }
    if (table && hasNewBlocks) blocks.push(dataTableBlock(table, chart?.title ?? table.header.join(', ')));
    // A message may have only one of the older tables.
    else if (table)
      blocks.push(blocks.some(({ type }) => type === 'table') ? preformatted(tableText(table)) : tableBlock(table));
    blocks.push(...stepBlocks(steps));
  }
  if (sources.length > 0) blocks.push(smallPrint(clip(sources.join('\n'), MAX_SMALL_PRINT_CHARS)));
  if (sql) blocks.push(hasNewBlocks ? folded('SQL', preformatted(sql)) : preformatted(sql));
  if (footnotes.length > 0) blocks.push(smallPrint(...footnotes));
  if (exchange.outcome?.status === 'answered' && !exchange.isCopy) blocks.push(feedbackButtons(exchange.questionId));
  return { blocks: [...blocks, ...questionButtons(exchange)], drawn };
}

export function stepBlocks(steps: string[]): KnownBlock[] {
  return steps.length > 0
    ? [joined(paragraph(run(STEPS_TITLE, 'italic')), bullets(steps.map((step) => [run(step)])))]
    : [];
}

function headingBlocks(exchange: Exchange, { question, understood, reading }: Outline): KnownBlock[] {
  // A reply in words to a message needs no quote of that message.
  if (exchange.outcome?.status === 'replied' && exchange.isInView) return [];
  return [
    paragraph(
      { type: 'user', user_id: exchange.userId },
      run(` ${verbOf(exchange)}: ${question}`),
      ...(understood ? [run(`\nUnderstood as: ${understood}`, 'italic')] : []),
      ...(reading ? [run(`\n${reading}`, 'bold')] : []),
    ),
  ];
}

/** The first sentence is bold, and so is the second if that is all. */
function summaryBlock(summary: string): KnownBlock {
  const [first = '', ...rest] = summary.split(/(?<=\.) (?=\p{Lu})/u);
  return rest.length > 1 ? paragraph(run(first, 'bold'), run(` ${rest.join(' ')}`)) : paragraph(run(summary, 'bold'));
}

function figureBlocks({ value, label }: NonNullable<Section['figure']>): KnownBlock[] {
  if (SHORT_NUMBER.test(value)) return [header(value), paragraph(run(label, 'italic'))];
  return [paragraph(run(value, 'bold'), run(`\n${label}`, 'italic'))];
}

function folded(title: string, block: ReturnType<typeof preformatted>): KnownBlock {
  return {
    type: 'container',
    title: plain(title),
    is_collapsible: true,
    default_collapsed: true,
    child_blocks: [block],
  };
}
