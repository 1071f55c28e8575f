import { spellName } from '../sql/dialect.ts';
import { type Column, type Schema, sameTable, spellTable, type Table } from '../sql/schema.ts';
import { schemaUsage } from '../sql/usage.ts';
import type { PromptExample } from './build-prompt.ts';

const NUMERIC = /int|dec|num|real|float|double/i;
const TEXTUAL = /char|text|string/i;

/**
 * Worked examples made from a database's own names, for a small model when people have confirmed none. Without any,
 * it ignores the reply's format, and joins every table that it can. The simplest comes first, as the nearest would.
 */
export function starterExamples(tables: Table[], schema: Schema): PromptExample[] {
  const from = (table: Table) => spellTable(table, schema);
  const name = (column: Pick<Column, 'name'>) => spellName(column.name, schema.dialect);
  const said = (thing: { name: string }) =>
    thing.name
      .replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2')
      .replaceAll('_', ' ')
      .toLowerCase();
  const plain = (table: Table, type: RegExp) => {
    const keys = [...table.primaryKey, ...table.foreignKeys.flatMap((key) => key.columns)];
    return table.columns.find((column) => type.test(column.type) && !keys.includes(column.name));
  };

  const templates: ((table: Table) => [question: string, sql: string] | undefined)[] = [
    (table) => [`How many ${said(table)} records are there?`, `SELECT COUNT(*) FROM ${from(table)}`],
    (table) => {
      const [label, amount] = [plain(table, TEXTUAL), plain(table, NUMERIC)];
      if (!label || !amount) return undefined;
      const sql = `SELECT ${name(label)} FROM ${from(table)} WHERE ${name(amount)} > 10 ORDER BY ${name(amount)} DESC`;
      return [`List the ${said(label)} of each ${said(table)} with ${said(amount)} over 10, highest first.`, sql];
    },
    (table) => {
      const key = table.foreignKeys.find(({ columns, target }) => columns.length === 1 && !sameTable(target, table));
      const parent = key && tables.find((other) => sameTable(other, key.target));
      const label = parent && plain(parent, TEXTUAL);
      if (!label) return undefined;
      const [own, theirs] = [key.columns, key.targetColumns].map(([column = '']) => name({ name: column }));
      const joined = `${from(table)} AS a JOIN ${from(parent)} AS b ON a.${own} = b.${theirs}`;
      const sql = `SELECT b.${name(label)}, COUNT(*) FROM ${joined} GROUP BY b.${name(label)}`;
      return [`For each ${said(parent)} ${said(label)}, how many ${said(table)} records are there?`, sql];
    },
  ];
  return templates.flatMap((template) => {
    const [question, sql] = tables.map(template).find(Boolean) ?? [];
    return question && sql ? { question, sql, usage: schemaUsage(sql, schema) } : [];
  });
}
