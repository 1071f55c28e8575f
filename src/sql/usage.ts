import { parseQuery } from './parse.ts';
import { type ColumnUse, resolveReferences } from './references.ts';
import type { Schema, Table } from './schema.ts';

export interface SchemaUsage {
  tables: Table[];
  columns: ColumnUse[];
}

/** The tables and columns that queries read, each once. Throws a `QueryError` if one cannot be parsed. */
export function schemaUsage(sql: string | string[], schema: Schema): SchemaUsage {
  const all = [sql].flat().map((one) => resolveReferences(parseQuery(one, schema.dialect), schema));
  const inTextOrder = all.flatMap(({ relations }) => relations.toSorted((a, b) => a.name.start - b.name.start));
  const tables = [...new Set(inTextOrder.flatMap(({ table }) => table ?? []))];
  const columns = all.flatMap((references) => references.columns);
  const distinct = new Map(columns.map((use) => [use.column ?? use.table, use]));
  return {
    tables,
    columns: [...distinct.values()].sort((a, b) => tables.indexOf(a.table) - tables.indexOf(b.table)),
  };
}
