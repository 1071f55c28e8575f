import { type Schema, type Table, tableId } from '../../sql/schema.ts';

/** Whether a pattern such as `marts.fin_*` takes in a table. One with no schema means the default schema. */
export function matchesPattern(pattern: string, table: Table, schema: Schema): boolean {
  const parts = pattern.replace(/["`]/g, '').split(/\*+/);
  const expression = new RegExp(
    `^${parts.map((part) => part.replace(/[\\^$.+?()[\]{}|]/g, '\\$&')).join('.*')}$`,
    'is',
  );
  const inDefault = table.schema === schema.defaultSchema;
  const id = pattern.includes('.') || pattern === '*' ? `${table.schema}.${table.name}` : inDefault && table.name;
  return pattern === tableId(table, schema) || (id !== false && expression.test(id));
}
