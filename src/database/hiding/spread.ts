import type { Column, Schema, Table } from '../../sql/schema.ts';
import { Definition } from './definition.ts';

/**
 * The tables and columns that `isMarked`, with all that draws on them: generated columns, views, views of views and
 * full-text tables.
 */
export function spread(schema: Schema, isMarked: (table: Table, column?: Column) => boolean): Set<Table | Column> {
  const marked = new Set<Table | Column>();
  const markedNames = (table: Table) => table.columns.filter((column) => marked.has(column)).map(({ name }) => name);
  const definitions = new Map<Table | Column, Definition>();
  for (const table of schema.tables) {
    if (isMarked(table)) marked.add(table);
    for (const column of table.columns) if (isMarked(table, column)) marked.add(column);
    for (const part of [table, ...table.columns]) {
      if (part.definition) definitions.set(part, new Definition(part.definition, schema.dialect));
    }
  }

  const namesakes = Map.groupBy(schema.tables, ({ name }) => name);
  const otherSchemas = (table: Table) =>
    (namesakes.get(table.name) ?? []).flatMap((other) => (other === table ? [] : other.schema));

  function drawsOnMarked(table: Table): boolean {
    // A view whose SQL we may not read could draw on anything.
    if (table.definition === null) return marked.size > 0;
    const definition = definitions.get(table);
    if (!definition) return false;
    return schema.tables.some((source) => {
      if (source === table || !definition.mentions(source.name)) return false;
      const isRead = marked.has(source) || definition.mayRead(source.name, markedNames(source));
      return isRead && !definition.meansOnlyNamesake(source.name, otherSchemas(source));
    });
  }

  for (let size = -1; size !== marked.size; ) {
    size = marked.size;
    for (const table of schema.tables.filter((candidate) => !marked.has(candidate))) {
      for (const column of table.columns) {
        const definition = definitions.get(column);
        if (definition && markedNames(table).some((name) => definition.mentions(name))) marked.add(column);
      }
      const count = markedNames(table).length;
      // A full-text search reads every column at once.
      const nothingLeft = count === table.columns.length || (count > 0 && table.kind === 'fulltext');
      if (nothingLeft || drawsOnMarked(table)) marked.add(table);
    }
  }
  return marked;
}
