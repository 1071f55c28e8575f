import { grainOf } from '../../sql/query/grain.ts';
import type { Scope } from '../../sql/query/tree.ts';
import type { Replacement } from '../../sql/query/write-sql.ts';
import type { Cell, QueryResult } from '../../sql/result.ts';
import type { Table } from '../../sql/schema.ts';
import { plainName, rowLabel, rowsLabel } from '../labels.ts';
import type { OtherReading, Subject } from './check.ts';
import { homeOf, selectRows, tiesOf } from './probe-sql.ts';

// How large the effect of a doubtful part of a query is, in words.

const COUNT = new Intl.NumberFormat('en-US');
const FIGURE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 4 });
const NUMBER = /^\s*-?\d+(\.\d+)?(e[-+]?\d+)?\s*$/i;

/** As in "1,000 orders" or "1 order". Without a number, it is just "orders". */
export function counted(count: number | undefined, table: Table | undefined): string {
  const noun = !table ? (count === 1 ? 'row' : 'rows') : count === 1 ? rowLabel(table) : rowsLabel(table);
  return count === undefined ? noun : `${COUNT.format(count)} ${noun}`;
}

/**
 * The rows that a scope would have with some of its conditions replaced, as in "1,000 orders". Undefined if there are
 * none. After a slow query, `isLikely` decides from a single table, and the rows are not counted.
 */
export async function rowsWith(
  { data }: Subject,
  scope: Scope,
  replacements: Replacement[],
  isLikely: () => Promise<boolean | undefined>,
): Promise<string | undefined> {
  const home = homeOf(scope);
  const [grain, another] = grainOf(home);
  const table = another ? undefined : grain?.table;
  const result = data.isQuick ? await data.want(selectRows(home, 'count(*)', replacements)) : undefined;
  if (!result) return (await isLikely()) ? counted(undefined, table) : undefined;
  const count = Number(result.rows[0]?.[0]?.text);
  // A correlated subquery was counted for all outer rows, and not only for those that the query keeps.
  return count > 0 ? counted(tiesOf(home).length > 0 ? undefined : count, table) : undefined;
}

/** A sentence on how the result of another reading differs. Undefined if it is the same. */
export function differenceOf(
  first: QueryResult,
  other: QueryResult,
  { changesOrder, decimals }: OtherReading,
): string | undefined {
  // A sum that is taken in another order may differ in its last digits, and a cast changes how a number is written.
  const plain = (cell: Cell | undefined) => {
    if (!cell || !NUMBER.test(cell.text) || /^-?\d{13,}$/.test(cell.text)) return cell?.text ?? null;
    return Number(decimals === undefined ? Number(cell.text).toPrecision(12) : Number(cell.text).toFixed(decimals));
  };
  const [before = [], after = []] = [first, other].map(({ rows }) => rows.map((row) => JSON.stringify(row.map(plain))));
  const left = Map.groupBy(after, (row) => row);
  const changed = before.filter((row) => left.get(row)?.pop() === undefined).length;
  const isCut = first.truncated || other.truncated;
  if (changed === 0 && before.length === after.length) {
    if (changesOrder && before.join() !== after.join()) return 'The other reading puts the rows in another order.';
    // The rows that were not read may differ.
    return isCut && !changesOrder ? '' : undefined;
  }
  if (isCut) return '';
  if (before.length !== after.length)
    return `The other reading gives ${counted(after.length, undefined)} instead of ${COUNT.format(before.length)}.`;
  if (before.length > 1)
    return `The other reading changes ${changed === before.length ? 'all' : `${COUNT.format(changed)} of the`} ${counted(before.length, undefined)}.`;

  const [row = [], otherRow = []] = [first.rows[0], other.rows[0]];
  const place = row.findIndex((cell, at) => plain(cell) !== plain(otherRow[at]));
  const [was, is] = [row[place], otherRow[place]].map((cell) =>
    cell?.type === 'number' ? FIGURE.format(Number(cell.text)) : undefined,
  );
  if (!is || was === is) return 'The other reading gives another answer.';
  const name = first.columns[place] ?? '';
  const which = row.length > 1 && /^[\p{L}\p{N}_ ]+$/u.test(name) ? ` for ${plainName(name)}` : '';
  return `The other reading gives ${is}${was ? ` instead of ${was}` : ''}${which}.`;
}
