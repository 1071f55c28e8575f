import { isoDate, later, type Period, startOf, type WallTime } from '../core/calendar.ts';
import { splitCamelCase } from '../core/text.ts';
import type { TableColumn } from '../sql/keys.ts';
import type { Table } from '../sql/schema.ts';

// What warnings and explanations call tables, columns and periods, for someone who has never seen the schema.

/** `InvoiceLine` and `invoice_line` are both "invoice line". */
export function plainName(name: string): string {
  return splitCamelCase(name)
    .replace(/[_\s]+/g, ' ')
    .trim()
    .toLowerCase();
}

/** One row of a table, as in "invoice line". */
export function rowLabel(table: Table): string {
  return plainName(table.name)
    .replace(/ies$/, 'y')
    .replace(/(?<=ss|x|ch|sh)es$|(?<![su])s$/, '');
}

/** Several rows of a table, as in "invoice lines". */
export function rowsLabel(table: Table): string {
  return rowLabel(table)
    .replace(/(?<![aeiou])y$/, 'ie')
    .replace(/(s|x|ch|sh)$/, '$1e')
    .concat('s');
}

export function columnLabel({ column }: TableColumn): string {
  return plainName(column.name);
}

const DAY = new Intl.DateTimeFormat('en-GB', { dateStyle: 'long', timeZone: 'UTC' });

/** As in "30 April 2026". */
export function dayLabel(time: WallTime): string {
  return DAY.format(Date.parse(isoDate(time)));
}

/** The days that a period touches, as in "from 1 April 2026 to 30 April 2026". */
export function periodLabel({ from, until }: Period): string {
  const last = Number.isFinite(until) ? startOf('day', later(until, -1, 'second')) : until;
  if (!Number.isFinite(from)) return `up to ${dayLabel(last)}`;
  if (!Number.isFinite(last)) return `from ${dayLabel(from)} on`;
  return last === startOf('day', from) ? `on ${dayLabel(from)}` : `from ${dayLabel(from)} to ${dayLabel(last)}`;
}
