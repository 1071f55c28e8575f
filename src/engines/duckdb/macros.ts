import type { DuckDBConnection } from '@duckdb/node-api';
import { singleQuoted } from '../../sql/dialect.ts';
import { isName, keyword, tokenize, unquoted } from '../../sql/tokens.ts';
import { duckdbDialect } from './dialect.ts';
import { selectRows } from './session.ts';

export interface Macro {
  /** In lower case. */
  name: string;
  body: string;
  /** A built-in function of the same kind has its name. A query gets the built-in one, and a view gets the macro. */
  shadows: boolean;
}

/** Functions that reach a table or the catalog by a name or a query in text, which may be put together at run time. */
const OPAQUE = /^(query(_table)?|json_execute_serialized_sql|histogram(_values)?|summary|(read|pragma|duckdb)_\w+)$/;

export function readMacros(connection: DuckDBConnection, catalog: string): Promise<Macro[]> {
  return selectRows(
    connection,
    `WITH known AS MATERIALIZED (
       SELECT database_name, lower(function_name) AS name, macro_definition AS body,
              (lower(function_name), function_type LIKE 'table%') AS key
       FROM duckdb_functions() WHERE function_type <> 'pragma' AND (database_name <> 'system' OR schema_name = 'main'))
     SELECT name, body, key IN (SELECT key FROM known WHERE database_name = 'system') AS shadows
     FROM known WHERE database_name = ${singleQuoted(catalog)} AND body IS NOT NULL ORDER BY ALL`,
  );
}

/** A definition with the source of every macro that it may call. Null where that does not say what is read. */
export function withMacros(definition: string, macros: Macro[]): string | null {
  // An operator or other syntax calls a function without naming it.
  const parts = new Set([definition, ...macros.filter(({ shadows }) => shadows).map(({ body }) => body)]);
  for (const part of parts) {
    const tokens = tokenize(part, duckdbDialect);
    const names = tokens.map((token) => unquoted(token).toLowerCase());
    if (names.some((name, index) => OPAQUE.test(name) && keyword(tokens[index + 1]) === '(')) return null;
    for (const macro of macros) if (names.includes(macro.name)) parts.add(macro.body);
    // `u.to_json()` passes the whole of `u`, though it looks like one of its columns.
    for (const [index, token] of tokens.entries()) {
      const chained = keyword(tokens[index + 1]) === '.' && keyword(tokens[index + 3]) === '(';
      if (chained && isName(token)) parts.add(`SELECT ${token.text}`);
    }
  }
  return [...parts].join('\n;\n');
}
