import type { Definitions } from '../../metrics/definitions.ts';
import { columnNamed } from '../../metrics/read/measures.ts';
import { type Schema, sameTable, type Table, tableId } from '../../sql/schema.ts';
import type { NoteContent } from '../../store/settings/notes.ts';

/** A key by which the rows of one table refer to those of another. */
export interface Link {
  from: Table;
  to: Table;
  /** Each column of `from`, with the column of `to` that it matches. */
  columns: [string, string][];
}

/** A densely linked schema has very many chains, and each is a condition in the query. */
const MAX_CHAINS = 64;

/** The links that dbt's entities state, as notes. An entity that is worked out from several columns gives none. */
export function entityLinks({ models }: Definitions, schema: Schema): NoteContent[] {
  const tables = new Map(schema.tables.map((table) => [tableId(table, schema), table]));
  const keys = models.flatMap(({ table: id, entities }) => {
    const table = tables.get(id);
    return entities.map(({ name, kind, sql }) => ({
      name,
      kind,
      table: id,
      column: table && columnNamed(table, sql)?.name,
    }));
  });
  const uniqueByName = Map.groupBy(
    keys.filter(({ kind }) => kind === 'unique'),
    ({ name }) => name,
  );
  return keys.flatMap(({ name, kind, table, column }) =>
    (kind === 'foreign' ? (uniqueByName.get(name) ?? []) : []).flatMap((target) =>
      column && target.column
        ? { kind: 'join', table, column, targetTable: target.table, targetColumn: target.column }
        : [],
    ),
  );
}

/**
 * For each table whose rows lead to those of `root`, the chains of links by which they do. A chain starts at that table,
 * and never meets a table twice. The shortest are found first. `root` itself has one chain, which is empty.
 */
export function chainsTo(root: Table, schema: Schema): { chains: Map<Table, Link[][]>; isComplete: boolean } {
  const links = schema.tables.flatMap((from) =>
    from.foreignKeys.flatMap(({ columns, target, targetColumns }): Link[] => {
      const to = schema.tables.find((table) => sameTable(table, target));
      const pairs = columns.map((column, at): [string, string] => [column, targetColumns[at] ?? '']);
      const exists = to && pairs.every(([a, b]) => columnNamed(from, a) && columnNamed(to, b));
      return exists ? [{ from, to, columns: pairs }] : [];
    }),
  );
  const into = Map.groupBy(links, ({ to }) => to);
  const chains = new Map<Table, Link[][]>([[root, [[]]]]);
  const open: Link[][] = [[]];
  let isComplete = true;
  for (const chain of open) {
    const start = chain[0]?.from ?? root;
    for (const link of into.get(start) ?? []) {
      if (link.from === start || chain.some(({ to }) => to === link.from)) continue;
      const known = chains.get(link.from) ?? [];
      if (known.length === MAX_CHAINS) isComplete = false;
      else {
        chains.set(link.from, [...known, [link, ...chain]]);
        open.push([link, ...chain]);
      }
    }
  }
  return { chains, isComplete };
}
