import type { DataTableBlock, TableBlock } from '@slack/types';
import { clip } from '../../core/text.ts';
import type { FittedTable } from './fit-result.ts';

/** A year of months and the running one fit on a page. */
const PAGE_ROWS = 13;
const MAX_CAPTION_CHARS = 150;

const rawText = (text: string) => ({ type: 'raw_text', text }) as const;

/** The table that a reader can page, sort and filter. A number is shown by its text, so it loses no digits. */
export function dataTableBlock({ header, rows, sortKeys }: FittedTable, caption: string): DataTableBlock {
  const body = rows.map((row, at) =>
    row.map((text, column) => {
      const value = sortKeys[column]?.[at];
      return value === undefined ? rawText(text) : ({ type: 'raw_number', value, text } as const);
    }),
  );
  return {
    type: 'data_table',
    caption: clip(caption, MAX_CAPTION_CHARS),
    page_size: PAGE_ROWS,
    rows: [header.map(rawText), ...body],
  };
}

export function tableBlock({ header, rows, align }: FittedTable): TableBlock {
  return {
    type: 'table',
    column_settings: align.map((side) => (side === 'right' ? { align: side } : { is_wrapped: true })),
    rows: [header, ...rows].map((row) => row.map(rawText)),
  };
}

export function tableText({ header, rows }: { header: string[]; rows: string[][] }): string {
  return [header, ...rows].map((row) => row.map(delimited).join(' | ')).join('\n');
}

// A bar or a line break inside a value would shift the numbers after it under the wrong heading.
function delimited(cell: string): string {
  return /[|\r\n]/.test(cell) ? JSON.stringify(cell) : cell;
}
