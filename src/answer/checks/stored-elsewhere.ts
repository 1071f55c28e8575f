import { mayMatchValues } from '../../catalog/profile-table.ts';
import { spellName } from '../../sql/dialect.ts';
import { keysOf } from '../../sql/join-path.ts';
import type { Field } from '../../sql/query.ts';
import { type Column, sameTable, spellTable, type Table } from '../../sql/schema.ts';
import type { Subject } from './check.ts';

export const holdsText = ({ type }: Column) => /char|text|clob|string/i.test(type);

/** Another column, of a table that the query reads, that has the value. */
export async function columnHolding(subject: Subject, field: Field, wanted: string): Promise<Field | undefined> {
  const tables = new Set(subject.query.blocks.flatMap(({ sources }) => sources.flatMap(({ stored }) => stored ?? [])));
  for (const table of tables) {
    const [column] = await holders(subject, table, wanted, field.column);
    if (column) return { ...field, table, column };
  }
  return undefined;
}

/** Where a key is compared with a name: a subquery for the keys of the rows with that name, if one column has it. */
export async function keysNamed(subject: Subject, field: Field, wanted: string): Promise<string | undefined> {
  // A number is a key that has no rows here. Some other column may hold the same number by chance.
  if (!/\p{L}/u.test(wanted)) return undefined;
  const { schema } = subject.view;
  const key = keysOf(schema, field.table).find(({ columns }) => columns.join() === field.column.name);
  const parent = key && schema.tables.find((table) => sameTable(table, key.target));
  const [column, another] = parent ? await holders(subject, parent, wanted, field.column) : [];
  const [target] = key?.targetColumns ?? [];
  if (!parent || !target || !column || another || column.name === target) return undefined;
  const [selected, searched] = [target, column.name].map((name) => spellName(name, schema.dialect));
  return `SELECT ${selected} FROM ${spellTable(parent, schema)} WHERE ${searched} = ${schema.dialect.quoteText(wanted)}`;
}

async function holders({ view, probe }: Subject, table: Table, wanted: string, except: Column): Promise<Column[]> {
  const { schema } = view;
  const columns = table.columns.filter(
    (column) => column !== except && holdsText(column) && mayMatchValues(view, table, column),
  );
  if (columns.length === 0) return [];
  const tests = columns.map(({ name }) => `${spellName(name, schema.dialect)} = ${schema.dialect.quoteText(wanted)}`);
  const flags = tests.map((test) => `max(CASE WHEN ${test} THEN 1 END)`);
  const found = await probe(`SELECT ${flags.join(', ')} FROM ${spellTable(table, schema)} WHERE ${tests.join(' OR ')}`);
  return columns.filter((_, place) => found?.rows[0]?.[place]);
}
