import { later, type Period, startOf, type WallTime } from '../core/calendar.ts';
import { plural, singular, wordPairs } from '../core/inflect.ts';
import { remembered } from '../core/remembered.ts';
import { oneLine, splitCamelCase } from '../core/text.ts';
import { LINK, METRIC_TIME } from '../metrics/language/references.ts';
import { wordSet } from '../sql/dialect.ts';
import type { TableColumn } from '../sql/keys.ts';
import { type Column, isKeyColumn, type Table } from '../sql/schema.ts';

// What warnings and explanations call tables, columns and periods, for someone who has never seen the schema.

const ACRONYMS = wordSet(
  'id mrr arr arpa arpu cac dau mau wau sku url ip vat usd eur gbp csat nps gdp gpa ltv aov roi ytd mtd uuid isbn',
);
const ABBREVIATIONS = new Map(
  wordPairs(`amt:amount qty:quantity dt:date num:number nbr:number avg:average pct:percentage cnt:count cust:customer
    acct:account addr:address dept:department txn:transaction yr:year ts:time prev:previous ccy:currency`),
);
/** A table whose name ends in one of these does not name a thing that can be counted. */
const UNCOUNTABLE = /\b(inventory|stock|data|info|information|history|equipment|feedback|news|revenue|usage|\w+ly)$/;
/** Modelling tools start a table's name with these, as in `dim_customers`. */
const LAYER = /^(dim|fct|fact|stg|raw|tbl|vw|mart) (?=.)/;

/** `InvoiceLine` and `invoice_line` are both "invoice line". */
export function plainName(name: string): string {
  return oneLine(splitCamelCase(name, { afterAcronyms: true }).replaceAll('_', ' ')).toLowerCase();
}

/** The same with acronyms in capitals, and common abbreviations written out. */
export function spokenName(name: string): string {
  const spoken = (word: string) => (ACRONYMS.has(word) ? word.toUpperCase() : (ABBREVIATIONS.get(word) ?? word));
  return plainName(name)
    .split(' ')
    .filter((word, at, words) => word !== words[at - 1] || /\d/.test(word))
    .map(spoken)
    .join(' ')
    .replace(/^number (?=\w+s$)/, 'number of ');
}

/** A clause with one of these words says something about a column, and does not name it. */
const REMARK =
  /^(not?|only|always|never|use[ds]?|see|do|if|when|whether|how|what|who|which|true|set|stored|in|[a-z]+ed|(in|ex)clud\w+|contains|holds|stores|optional|required|nullable|unique|legacy|internal|todo|expected values)\b|\b(is|are|was|be|must|may|can|has|means|null|key|identifier|column|table)\b/i;

/** The first clause of a description, if it is short enough to be a name. */
function nameIn(description: string | undefined): string | undefined {
  const [first = ''] = oneLine(description ?? '').split(/[.,;:]( |$)| [-–—|(]/);
  const clause = first.replace(/^(the|an?|all|each|one (row|record) (per|for each)) /i, '');
  const isName = /^\p{L}[\p{L}\p{M}' -]{2,39}$/u.test(clause) && clause.split(' ').length <= 5 && !REMARK.test(clause);
  return isName && !/^[A-Z]{3}$/.test(clause)
    ? clause.replace(/^\p{Lu}(?!\p{Lu})/u, (letter) => letter.toLowerCase())
    : undefined;
}

/** One row of a table, as in "invoice line". */
export const rowLabel = remembered((table: Table): string => {
  const described = nameIn(table.comment)?.replace(/ (\w+ed|made|sold|sent|that|by|from|with)\b.*/, '');
  const name = described ?? spokenName(table.name).replace(LAYER, '');
  if (/^(date spine|time spine|calendar)$/.test(name)) return 'calendar day';
  return UNCOUNTABLE.test(name) ? `${name} record` : singular(name);
}, new WeakMap());

/** Several rows of a table, as in "invoice lines". */
export function rowsLabel(table: Table): string {
  return plural(rowLabel(table));
}

/** What all of a table's columns start with, as in `o_date`, `o_total` and `o_status`. */
function sharedPrefix({ columns }: Table): string {
  let prefix = columns.length >= 4 ? (columns[0]?.name ?? '') : '';
  while (prefix && !columns.every(({ name }) => name.startsWith(prefix) && name.length > prefix.length + 1))
    prefix = prefix.slice(0, -1);
  return /^.*_/.exec(prefix)?.[0] ?? (prefix.length >= 3 ? prefix : '');
}

const labelsIn = remembered((table: Table) => {
  const prefix = sharedPrefix(table);
  const described = table.columns.map(({ comment }) => nameIn(comment));
  const label = (column: Column, at: number) => {
    const own = described[at];
    // A description that two columns share cannot tell them apart.
    if (own && described.indexOf(own) === described.lastIndexOf(own)) return own;
    const name = column.name.slice(prefix.length);
    const isId = isKeyColumn(table, column) || name === `${table.name}id`;
    const unit = /^in [a-z]+(?=$|[.,;]| \|)/i.exec(column.comment ?? '')?.[0].replace(/^I/, 'i');
    const spoken = spokenName(isId ? name.replace(/(?<=[a-z]{3})id$/, '_id') : name)
      .replace(/^reports to$/, 'manager ID')
      .replace(/(?<!in) (cents|cm|kg|km|ms)$/, ' in $1')
      .replace(/(?<=\w(ed|id|nt|ft)( up| in| out)?) (at|on)$/, ' date');
    return unit && !spoken.endsWith(unit) ? `${spoken} ${unit}` : spoken;
  };
  return new Map(table.columns.map((column, at) => [column.name, label(column, at)]));
}, new WeakMap());

/** The short description that a note or the database gives a column, or else its name in plain words. */
export function columnLabel({ table, column }: TableColumn): string {
  return labelsIn(table).get(column.name) ?? spokenName(column.name);
}

/** A metric's dimension in words: `subscription__plan__plan_name` is "subscription plan name". */
export function fieldLabel(name: string): string {
  if (name === METRIC_TIME) return 'date';
  return spokenName(name.replaceAll(LINK, '_'));
}

const DAY = new Intl.DateTimeFormat('en-GB', { dateStyle: 'long', timeZone: 'UTC' });

/** As in "30 April 2026". */
export function dayLabel(time: WallTime): string {
  return DAY.format(time);
}

/** The days that a period touches, as in "from 1 April 2026 to 30 April 2026". */
export function periodLabel({ from, until }: Period): string {
  const last = Number.isFinite(until) ? startOf('day', later(until, -1, 'second')) : until;
  if (!Number.isFinite(from)) return `up to ${dayLabel(last)}`;
  if (!Number.isFinite(last)) return `from ${dayLabel(from)} on`;
  return last === startOf('day', from) ? `on ${dayLabel(from)}` : `from ${dayLabel(from)} to ${dayLabel(last)}`;
}
