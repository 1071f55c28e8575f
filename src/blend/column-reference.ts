import { spellName } from '../sql/dialect.ts';
import type { Column, Schema } from '../sql/schema.ts';
import { type Joined, joinsIn, outerSelect, type Select, selectAt } from '../sql/select-clauses.ts';
import { Statement } from '../sql/statement.ts';
import { isName, type Token, unquoted } from '../sql/tokens.ts';

/** `'table::column'` as SQL. Undefined for any other text. */
export function spellReference(text: string | undefined, { dialect, tables }: Schema): string | undefined {
  const parts = text?.split('::').map((part) => part.trim().replace(/^"(.*)"$/s, '$1')) ?? [];
  const [path, column] = parts;
  if (parts.length !== 2 || !path || !column) return undefined;
  const table = stored(tables, path) ?? stored(tables, path.split('.').at(-1) ?? '');
  const names = table?.name.toLowerCase() === path.toLowerCase() ? [table.name] : path.split('.');
  const columns = table?.columns ?? tables.flatMap((other) => other.columns);
  // A name that is not stored is an alias or a CTE, which was probably written without quotes.
  const spell = (name: string, isStored: boolean) =>
    spellName(isStored || !/^\w+$/.test(name) ? name : dialect.nameKey(name, false), dialect);
  const known = stored(columns, column);
  return [...names.map((name) => spell(name, Boolean(table))), spell(known?.name ?? column, Boolean(known))].join('.');
}

function stored<T extends { name: string }>(candidates: T[], name: string): T | undefined {
  return (
    candidates.find((one) => one.name === name) ??
    candidates.find((one) => one.name.toLowerCase() === name.toLowerCase())
  );
}

export function sameName(a: Token | undefined, b: Token | undefined): boolean {
  return a !== undefined && b !== undefined && unquoted(a).toLowerCase() === unquoted(b).toLowerCase();
}

/** The parts of `[schema.][table.]column`. `path` is the SQL of all but the column. */
export function splitColumn(sql: string, { dialect }: Statement): { path: string; table?: Token; column?: Token } {
  const reference = new Statement(sql, dialect);
  const { tokens } = reference;
  if (!tokens.every((token, index) => (index % 2 ? token.text === '.' : isName(token)))) return { path: '' };
  return { path: reference.text({ from: 0, to: tokens.length - 2 }), table: tokens.at(-3), column: tokens.at(-1) };
}

/** The sources that a token can see, the nearest first. */
export function sourcesAt(statement: Statement, index: number): Joined[] {
  const sources: Joined[] = [];
  for (let select: Select | undefined = selectAt(statement, index); select; select = outerSelect(statement, select)) {
    sources.push(...joinsIn(statement, select.from));
  }
  return sources;
}

/** By its alias, or by its table's name where only one source has it. */
export function sourceNamed(sources: Joined[], name: Token | undefined): Joined | undefined {
  const aliased = sources.filter(({ table }) => sameName(table, name));
  return sources.find((source) => sameName(source.name, name)) ?? (aliased.length === 1 ? aliased[0] : undefined);
}

/** The stored column that a reference plainly means. */
export function storedColumn(sql: string, statement: Statement, index: number, schema: Schema): Column | undefined {
  const { table, column } = splitColumn(sql, statement);
  const sources = sourcesAt(statement, index);
  const tables = (table ? [sourceNamed(sources, table)] : sources).flatMap((source) =>
    source?.table ? (stored(schema.tables, unquoted(source.table)) ?? []) : [],
  );
  return (
    column &&
    stored(
      tables.flatMap(({ columns }) => columns),
      unquoted(column),
    )
  );
}
