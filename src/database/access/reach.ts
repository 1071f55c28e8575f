import { type Schema, type Table, tableId } from '../../sql/schema.ts';
import type { Access, AccessFilter } from '../../store/settings/access.ts';
import { spread } from '../hiding/derived-data.ts';
import { chainsTo, type Link } from '../rules/links.ts';
import { tableIfIntact } from '../rules/standing-rules.ts';

/** A filter, with the chains of links by which it reaches a table. Its own table has one chain, which is empty. */
export interface Limit {
  filter: AccessFilter;
  chains: Link[][];
}

/** What a database's access filters do to each of its tables. It is the same for everyone whom they limit. */
export interface Reach {
  /** The tables of which a person sees only some rows, by `tableId`. A row must pass all of its table's limits. */
  limited: Map<string, Limit[]>;
  /** The tables that limited people cannot see, by `tableId`, each with the reason. */
  hidden: Map<string, 'unreached' | 'made-from-limited' | 'link-lost'>;
  /** The filters that cannot be applied in full. While there is one, no limited table gives any row. */
  broken: AccessFilter[];
}

/** `full` has everything that is hidden, and has the links from notes among its foreign keys. */
export function reachOf({ filters, shared }: Access, full: Schema): Reach {
  const idOf = (table: Table) => tableId(table, full);
  const reach: Reach = { limited: new Map(), hidden: new Map(), broken: [] };
  const lost = new Set<string>();
  for (const filter of filters) {
    const root = tableIfIntact(filter, full);
    const found = root && chainsTo(root, full);
    if (!found?.isComplete) reach.broken.push(filter);
    const chains = new Map(Array.from(found?.chains ?? [], ([table, all]) => [idOf(table), all]));
    for (const [id, all] of chains) {
      reach.limited.set(id, [...(reach.limited.get(id) ?? []), { filter, chains: all }]);
    }
    for (const id of [filter.table, ...filter.reaches]) if (!chains.has(id)) lost.add(id);
  }

  // A view is worked out from all the rows of its sources, whatever is done to its own rows afterwards.
  const isSource = (table: Table) =>
    table.definition === undefined || filters.some((filter) => filter.table === idOf(table));
  const isProtected = (table: Table) => reach.limited.has(idOf(table)) || lost.has(idOf(table));
  const fromSources = spread(full, (table, column) => !column && isProtected(table) && isSource(table));
  const fromAny = spread(full, (table, column) => !column && isProtected(table));
  for (const table of full.tables) {
    const id = idOf(table);
    const isDerived = reach.limited.has(id) ? !isSource(table) && fromSources.has(table) : fromAny.has(table);
    if (lost.has(id)) reach.hidden.set(id, 'link-lost');
    else if (isDerived) reach.hidden.set(id, 'made-from-limited');
    else if (!reach.limited.has(id) && !shared.includes(id)) reach.hidden.set(id, 'unreached');
  }
  for (const id of reach.hidden.keys()) reach.limited.delete(id);
  return reach;
}
