import type { DataVisualizationBlock, KnownBlock, TableBlock } from '@slack/types';
import { clip } from '../../core/text.ts';
import { changeChart } from '../../present/change.ts';
import { type Chart, hasGaps } from '../../present/chart/chart.ts';
import { chooseChart } from '../../present/chart/choose-chart.ts';
import { STEPS_TITLE } from '../../present/steps.ts';
import { AWAITED } from '../../store/tables.ts';
import {
  bullets,
  escapeText,
  header,
  joined,
  noticeBlock,
  paragraph,
  preformatted,
  run,
  smallPrint,
} from './blocks.ts';
import { feedbackButtons, ordinaryButtons, questionButtons } from './buttons.ts';
import { type Exchange, type Outline, outline, verbOf } from './outline.ts';

// Slack has an undocumented limit on all blocks together, which has been met near 13,200 characters.
const MAX_BLOCKS_CHARS = 11_500;
const SHORT_NUMBER = /^≈?-?[\d,.]{1,40}$/;
// Slack's limits for its chart block. It also takes at most 12 series, which is more than any chart here has.
const MAX_POINTS = 20;
const MAX_LABEL_CHARS = 20;
const MAX_TITLE_CHARS = 50;
// Slack does not document whether it reads markup in a chart.
const MARKUP = /<.+>|@(here|channel|everyone)/;
// Slack's limits for a section's text, and for the text of chat.update. It documents the second as characters too.
const MAX_SECTION_CHARS = 3000;
const MAX_TEXT_BYTES = 4000;
const SMALLEST_BUDGET_CHARS = 100;
const NO_BUTTONS = '\nSlack did not let me show the buttons, so this cannot go ahead. Ask again, more exactly.';

export interface Message {
  text: string;
  blocks: KnownBlock[];
}

/** What a message does not show of its answer, and a file could. */
export interface LeftOut {
  /** Whether rows, columns or parts of cells are left out. */
  values: boolean;
  chart?: Chart;
}

/** One message in ever plainer forms, to be tried in order until Slack accepts one. */
export function* messageForms(exchange: Exchange): Generator<{ message: Message; leftOut: LeftOut }> {
  const { outcome } = exchange;
  const text = notification(exchange);
  const answer = outcome?.status === 'answered' ? outcome : undefined;
  const chart = answer?.change ? changeChart(answer.change) : answer && chooseChart(answer.result);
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

/** The message's `text`. Slack reads it as markup and puts it in notifications, so it holds nothing from outside. */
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

/** The fullest form. Rich text, raw cells and plain text have no markup, so nothing in them can ping or link. */
function richBlocks(exchange: Exchange, chart?: DataVisualizationBlock) {
  const outlined = outline(exchange, MAX_BLOCKS_CHARS);
  const {
    question,
    understood,
    reading,
    mark,
    figure,
    table,
    sentences,
    steps = [],
    sql,
    footnotes,
    isCut = false,
  } = outlined;
  const blocks: KnownBlock[] = [
    paragraph(
      { type: 'user', user_id: exchange.userId },
      run(` ${verbOf(exchange)}: ${question}`),
      ...(understood ? [run(`\nUnderstood as: ${understood}`, 'italic')] : []),
      ...(reading ? [run(`\n${reading}`, 'bold')] : []),
    ),
  ];
  if (mark) blocks.push(paragraph(run(mark, 'bold')));
  if (figure) blocks.push(...figureBlocks(figure));
  // The sentences go above the table, so that warnings are read before the numbers are.
  if (sentences.length > 0) blocks.push(paragraph(run(sentences.join('\n'))));
  blocks.push(...stepBlocks(steps));
  if (chart) blocks.push(chart);
  if (table) blocks.push(tableBlock(table));
  if (sql) blocks.push(preformatted(sql));
  if (footnotes.length > 0) blocks.push(smallPrint(...footnotes));
  if (exchange.outcome?.status === 'answered') blocks.push(feedbackButtons(exchange.questionId));
  return { blocks: [...blocks, ...questionButtons(exchange)], isCut };
}

export function stepBlocks(steps: string[]): KnownBlock[] {
  return steps.length > 0
    ? [joined(paragraph(run(STEPS_TITLE, 'italic')), bullets(steps.map((step) => [run(step)])))]
    : [];
}

function figureBlocks({ value, label }: NonNullable<Outline['figure']>): KnownBlock[] {
  if (SHORT_NUMBER.test(value)) return [header(value), paragraph(run(label, 'italic'))];
  return [paragraph(run(value, 'bold'), run(`\n${label}`, 'italic'))];
}

function tableBlock({ header, rows, align }: NonNullable<Outline['table']>): TableBlock {
  return {
    type: 'table',
    column_settings: align.map((side) => (side === 'right' ? { align: side } : { is_wrapped: true })),
    // Numbers are sent as raw_text too, because a raw_number is a double and would lose digits.
    rows: [header, ...rows].map((row) => row.map((text) => ({ type: 'raw_text', text }))),
  };
}

/** Slack's own chart, or undefined where it would lose something: it cannot show a gap, a long label or a waterfall. */
export function nativeChart(chart: Chart): DataVisualizationBlock | undefined {
  const { kind, title, series } = chart;
  const { labels, labelsName } = withYearOnAxis(chart);
  const texts = [...labels, ...series.map(({ name }) => name)];
  if (labels.length > MAX_POINTS || hasGaps(chart) || texts.some((text) => text.length > MAX_LABEL_CHARS)) {
    return undefined;
  }
  if (kind === 'waterfall' || [title, ...texts].some((text) => MARKUP.test(text))) return undefined;
  return {
    type: 'data_visualization',
    title: clip(title, MAX_TITLE_CHARS),
    chart: {
      type: kind === 'line' ? 'line' : 'bar',
      series: series.map(({ name, points }) => ({
        name,
        // Values are cut to fifteen digits, so that a tooltip shows no float noise.
        data: labels.map((label, slot) => ({ label, value: tidy(points[slot]?.value ?? Number.NaN) })),
      })),
      axis_config: { categories: labels, x_label: labelsName },
    },
  };
}

/** Moves a year that all labels share to the axis's name, as twelve labels such as "Jan 2025" run into each other. */
function withYearOnAxis({ labels, labelsName }: Chart): Pick<Chart, 'labels' | 'labelsName'> {
  const year = /^[A-Z][a-z]{2} (\d{4})$/.exec(labels[0] ?? '')?.[1];
  if (!year || !labels.every((label) => label.slice(3) === ` ${year}`)) return { labels, labelsName };
  return {
    labels: labels.map((label) => label.slice(0, 3)),
    labelsName: `${clip(labelsName, MAX_TITLE_CHARS - ' (0000)'.length)} (${year})`,
  };
}

function tidy(value: number): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(15));
}

/** The form for when Slack turns down the rich blocks. It has only the oldest block types. */
function simpleBlocks(exchange: Exchange): { blocks: KnownBlock[]; isCut: boolean } {
  const { text, isCut } = largestThatFits(exchange, MAX_SECTION_CHARS, (text) => text.length, lines);
  const blocks: KnownBlock[] = [
    noticeBlock(heading(exchange)),
    { type: 'section', text: { type: 'plain_text', text, emoji: false } },
    ...(exchange.outcome?.status === 'answered' ? [ordinaryButtons(exchange.questionId)] : []),
    ...questionButtons(exchange),
  ];
  return { blocks, isCut };
}

/** The form for when Slack turns down every block. */
function bareText(exchange: Exchange): { text: string; isCut: boolean } {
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
    if (sizeOf(text) <= limit || maxChars < SMALLEST_BUDGET_CHARS) return { text, isCut: parts.isCut ?? false };
  }
}

function lines(outlined: Outline): string {
  const { question, understood, reading, mark, figure, table, sentences, steps = [], sql, footnotes } = outlined;
  return [
    question,
    understood && `Understood as: ${understood}`,
    reading,
    mark,
    figure && `${figure.label}: ${figure.value}`,
    sentences.join('\n'),
    steps.length > 0 && [STEPS_TITLE, ...steps].join('\n• '),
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
