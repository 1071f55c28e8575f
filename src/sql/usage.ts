import { parseQuery } from './parse.ts';
import { type ColumnUse, resolveReferences } from './references.ts';
import type { Schema, Table } from './schema.ts';

export interface SchemaUsage {
  tables: Table[];
  columns: ColumnUse[];
}

/** The tables and columns that a query reads, each once. Throws a `QueryError` if it cannot be parsed. */
export function schemaUsage(sql: string, schema: Schema): SchemaUsage {
  const { relations, columns } = resolveReferences(parseQuery(sql, schema.dialect), schema);
  const inTextOrder = relations.toSorted((a, b) => a.name.start - b.name.start);
  const tables = [...new Set(inTextOrder.flatMap(({ table }) => table ?? []))];
  const distinct = new Map(columns.map((use) => [use.column ?? use.table, use]));
  return {
    tables,
    columns: [...distinct.values()].sort((a, b) => tables.indexOf(a.table) - tables.indexOf(b.table)),
  };
}
