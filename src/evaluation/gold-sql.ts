import { applyEdits } from '../sql/edit.ts';
import type { Schema } from '../sql/schema.ts';
import { keyword, tokenize, unquoted } from '../sql/tokens.ts';

/**
 * Most builds of SQLite take a double-quoted name that means nothing for a string, and reference queries rely on it.
 * Ours does not. This is for reference queries only: in a model's SQL it would turn a misspelt column into a string.
 */
export function withStandardStrings(sql: string, { dialect, tables }: Schema): string {
  if (dialect.grammar !== 'sqlite') return sql;
  const tokens = tokenize(sql, dialect);
  const aliases = tokens.filter((_, index) => keyword(tokens[index - 1]) === 'as').map(unquoted);
  const written = new Set(tokens.map((token) => unquoted(token).toLowerCase()));
  const used = tables.filter((table) => written.has(table.name.toLowerCase()));
  const stored = used.flatMap((table) => [table, ...table.columns]).map(({ name }) => name);
  const names = new Set([...aliases, ...stored].map((name) => name.toLowerCase()));
  const strings = tokens.filter((token) => token.text.startsWith('"') && !names.has(unquoted(token).toLowerCase()));
  return applyEdits(
    sql,
    strings.map((token) => ({ ...token, text: dialect.quoteText(unquoted(token)) })),
  );
}
