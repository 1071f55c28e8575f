import { UserError } from '../../core/errors.ts';
import { type Column, idPart, type Schema, type Table, tableId } from '../../sql/schema.ts';

export interface Target {
  table: Table;
  column?: Column;
}

export function targetId({ table, column }: Target, schema: Schema): string {
  return tableId(table, schema) + (column ? `.${idPart(column.name)}` : '');
}

export function allTargets(schema: Schema): Target[] {
  return schema.tables.flatMap((table) => [{ table }, ...table.columns.map((column) => ({ table, column }))]);
}

/** Reads `[schema.]table[.column]` as an admin types it: in any case, and with or without quotes. */
export function findTarget(typed: string, schema: Schema): Target {
  const loose = (text: string) =>
    text
      .replace(/["`“”[\]]/g, '')
      .normalize()
      .trim()
      .toLowerCase();
  const targets = allTargets(schema);
  const exact = targets.find((target) => targetId(target, schema) === typed.trim());
  if (exact) return exact;

  const matches = targets.filter(({ table, column }) => {
    const name = [table.name, ...(column ? [column.name] : [])].join('.');
    return [name, `${table.schema}.${name}`].some((spelling) => loose(spelling) === loose(typed));
  });
  if (matches.length === 1 && matches[0]) return matches[0];
  const list = (some: Target[]) => some.slice(0, 10).map((target) => targetId(target, schema));
  if (matches.length > 1) throw new UserError(`${typed} may mean ${list(matches).join(' or ')}. Type one of those.`);

  const lastPart = loose(typed).split('.').at(-1);
  const near = list(targets.filter(({ table, column }) => loose((column ?? table).name) === lastPart));
  const hint = near.length > 0 ? `Did you mean ${near.join(' or ')}?` : 'Type TABLE or TABLE.COLUMN.';
  throw new UserError(`There is no table or column ${typed}. ${hint}`);
}
