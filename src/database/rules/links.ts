import type { Definitions } from '../../metrics/definitions.ts';
import { columnNamed } from '../../metrics/read/measures.ts';
import { qualifiedName, type Schema, sameTable, type Table, tableId } from '../../sql/schema.ts';
import type { NoteContent } from '../../store/settings/notes.ts';

/** A key by which the rows of one table refer to those of another. */
export interface Link {
  from: Table;
  to: Table;
  /** Each column of `from`, with the column of `to` that it matches. */
  columns: [string, string][];
}

/** A link that an admin or dbt has stated. Its tables and columns may have gone since. */
export type StatedLink = Extract<NoteContent, { kind: 'join' }>;

/** A densely linked schema has very many chains, and each is a condition in the query. */
const MAX_CHAINS = 64;

/** One end of a link, spelled so that no alias in a query can be taken for its table. */
export function linkedColumn(table: Table, name: string, { dialect }: Schema): string {
  return `${qualifiedName(table, dialect)}.${dialect.quoteName(columnNamed(table, name)?.name ?? name)}`;
}

/** The links that dbt's entities state, as notes. An entity that is worked out from several columns gives none. */
export function entityLinks({ models }: Definitions, schema: Schema): StatedLink[] {
  const tables = new Map(schema.tables.map((table) => [tableId(table, schema), table]));
  const keys = models.flatMap(({ table: id, entities }) => {
    const table = tables.get(id);
    return entities.map(({ name, kind, sql }) => ({
      name,
      kind,
      table: id,
      column: (table && columnNamed(table, sql)?.name) ?? /^\w+$/.exec(sql)?.[0],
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

/**
 * The tables that a stated link into `reached` was made for, and no longer holds for. If its own table has gone, that
 * may have been renamed, so any table with its column counts.
 */
export function tablesCutOff(links: StatedLink[], reached: ReadonlySet<string>, schema: Schema): Table[] {
  const byId = new Map(schema.tables.map((table) => [tableId(table, schema), table]));
  const cutOff = links.flatMap(({ table, column, targetTable, targetColumn }) => {
    const [from, to] = [byId.get(table), byId.get(targetTable)];
    if (!to || !reached.has(targetTable)) return [];
    if (!from) return schema.tables.filter((one) => columnNamed(one, column));
    return columnNamed(from, column) && columnNamed(to, targetColumn) ? [] : from;
  });
  return cutOff
    .flatMap((table) => [...chainsTo(table, schema).chains.keys()])
    .filter((table) => !reached.has(tableId(table, schema)));
}
