import { type DuckDBConnection, DuckDBEnumType } from '@duckdb/node-api';
import { asciiLowerCase, singleQuoted } from '../../sql/dialect.ts';
import { type BrokenView, type Column, qualifiedName, type Table, typeKey, type Unreadable } from '../../sql/schema.ts';
import { foldedText, isName, keyword, tokenize, unquoted } from '../../sql/tokens.ts';
import { selectRows } from './connection.ts';
import { duckdbDialect } from './dialect.ts';
import { type DriverError, driverError } from './errors.ts';

export type Catalog = Awaited<ReturnType<typeof readCatalog>>;

interface Listed {
  oid: bigint;
  schema: string;
  name: string;
  comment: string | null;
  /** A view's definition, or null for a table. */
  sql: string | null;
}

interface ColumnRow {
  oid: bigint;
  name: string;
  nullable: boolean;
  comment: string | null;
  expression: string | null;
}

interface KeyRow {
  oid: bigint;
  type: 'PRIMARY KEY' | 'UNIQUE' | 'FOREIGN KEY';
  columns: string[];
  /** The table that a foreign key refers to, or null for another key. */
  target: string | null;
  targetColumns: string[];
}

const OUTSIDE = 'This view reads a file or a URL, which queries have no access to. Load its data into a table.';

export async function readCatalog(connection: DuckDBConnection, catalog: string) {
  const macros = await readMacros(connection, catalog);
  const ours = `database_name = ${singleQuoted(catalog)}`;
  // A table that is named like one of DuckDB's own views is left out, since a query would read that view instead.
  const listed = await selectRows<Listed>(
    connection,
    `FROM (SELECT table_oid AS oid, schema_name AS schema, table_name AS name, comment, NULL AS sql
           FROM duckdb_tables() WHERE ${ours}
           UNION ALL SELECT view_oid, schema_name, view_name, comment, sql FROM duckdb_views() WHERE ${ours})
     WHERE (lower(schema), lower(name)) NOT IN (SELECT (schema_name, view_name) FROM duckdb_views() WHERE internal)
     ORDER BY schema, name`,
  );
  const columnRows = await selectRows<ColumnRow>(
    connection,
    `SELECT table_oid AS oid, column_name AS name, is_nullable AS nullable, comment,
            generation_expression AS expression FROM duckdb_columns() WHERE ${ours}`,
  );
  const keyRows = await selectRows<KeyRow>(
    connection,
    `SELECT table_oid AS oid, constraint_type AS type, constraint_column_names AS "columns", referenced_table AS target,
            referenced_column_names AS "targetColumns"
     FROM duckdb_constraints() WHERE ${ours} AND constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY')`,
  );
  const uniqueKeys = await readUniqueKeys(connection, ours, keyRows);
  const types = await readTypes(connection, ours);
  const partsOf = (spelling: string) => types.filter((type) => spelling.includes(type.spelling)).map(typeKey);
  const columnsOf = Map.groupBy(columnRows, (row) => row.oid);

  const tables = new Map<bigint, Table>();
  const unreadable: Unreadable[] = [];
  const brokenViews: BrokenView[] = [];
  for (const { oid, schema, name, comment, sql } of listed) {
    // A broken view holds no data, but one over a file does, and an answer may be lacking it.
    const onFault = ({ type, message }: DriverError) => {
      // The lines after the first suggest other names, hidden or not.
      if (type !== 'Permission') brokenViews.push({ schema, name, fault: message.replace(/[!.]?\n.*/s, '') });
      else if (schema === 'main') unreadable.push({ name, table: name, reason: OUTSIDE });
      else unreadable.push({ name: `${schema}.${name}`, reason: OUTSIDE });
    };
    const bound = await bindColumns(connection, qualifiedName({ schema, name }, duckdbDialect), onFault);
    if (!bound) continue;
    const declared = new Map(columnsOf.get(oid)?.map((row) => [row.name, row]));
    const columns = bound.map(({ spelling, ...column }): Column => {
      const row = declared.get(column.name);
      return {
        ...column,
        userTypes: types.length > 0 ? partsOf(spelling) : undefined,
        notNull: row?.nullable === false,
        comment: row?.comment ?? undefined,
        definition: row?.expression ? (withMacros(row.expression, macros) ?? row.expression) : undefined,
      };
    });
    const hasRowId = sql === null && !columns.some((column) => asciiLowerCase(column.name) === 'rowid');
    tables.set(oid, {
      schema,
      name,
      kind: sql === null ? 'table' : 'view',
      comment: comment ?? undefined,
      columns,
      primaryKey: [],
      uniqueKeys: uniqueKeys.get(oid)?.map((key) => storedNames(columns, key.columns)),
      foreignKeys: [],
      definition: sql === null ? undefined : withMacros(sql, macros),
      rowIdNames: hasRowId ? ['rowid'] : [],
    });
  }
  const all = [...tables.values()];
  for (const key of keyRows) {
    const table = tables.get(key.oid);
    if (!table || key.type === 'UNIQUE') continue;
    const columns = storedNames(table.columns, key.columns);
    if (key.target === null) table.primaryKey = columns;
    // DuckDB allows no key from one schema to another.
    const target = all.find(({ schema, name }) => schema === table.schema && sameName(name, key.target ?? ''));
    if (!target) continue;
    const targetColumns = storedNames(target.columns, key.targetColumns);
    table.foreignKeys.push({ columns, target: { schema: target.schema, name: target.name }, targetColumns });
  }
  const userTypes = types.map(({ schema, name, spelling }) => ({ schema, name, parts: partsOf(spelling) }));
  return { tables: all, userTypes, unreadable, brokenViews, macros };
}

/**
 * The UNIQUE constraints and unique indexes of each table. A table with a collation is left out, since an index ignores
 * that, and so allows values that `=` takes for equal, such as `a` and `A`.
 */
async function readUniqueKeys(connection: DuckDBConnection, ours: string, constraints: KeyRow[]) {
  const indexes = await selectRows<{ oid: bigint; sql: string }>(
    connection,
    `SELECT table_oid AS oid, sql FROM duckdb_indexes() WHERE ${ours} AND is_unique ORDER BY index_name`,
  );
  const collated = await selectRows<{ oid: bigint }>(
    connection,
    `SELECT table_oid AS oid FROM duckdb_tables() WHERE ${ours} AND sql ILIKE '% COLLATE %'`,
  );
  const keys = [
    ...constraints.filter(({ type }) => type === 'UNIQUE'),
    ...indexes.map(({ oid, sql }) => ({ oid, columns: indexedColumns(sql) })),
  ].filter(({ columns }) => columns.length > 0);
  const byTable = Map.groupBy(keys, ({ oid }) => oid);
  for (const { oid } of collated) byTable.delete(oid);
  return byTable;
}

/** The columns in a CREATE INDEX statement, as DuckDB writes it. There are none if it has an expression. */
function indexedColumns(sql: string): string[] {
  const tokens = tokenize(sql, duckdbDialect);
  const words = tokens.map(keyword);
  const list = tokens.slice(words.indexOf('(') + 1, words.lastIndexOf(')'));
  const isPlain = list.every((token, at) => (at % 2 === 0 ? isName(token) : keyword(token) === ','));
  return isPlain ? list.filter(isName).map(unquoted) : [];
}

/**
 * Reads the file's own types that hold names or values, such as enums and structs. An alias of INTEGER hides nothing.
 * A column does not keep its type's name, so the two are matched by how they are spelled out.
 */
async function readTypes(connection: DuckDBConnection, ours: string) {
  const listed = await selectRows<{ schema: string; name: string }>(
    connection,
    `SELECT schema_name AS schema, type_name AS name FROM duckdb_types()
     WHERE ${ours} AND NOT internal AND logical_type IN ('ENUM', 'STRUCT', 'UNION', 'LIST', 'ARRAY', 'MAP') ORDER BY ALL`,
  );
  const types = [];
  for (const type of listed) {
    const [column] = (await bindColumns(connection, `(SELECT NULL::${qualifiedName(type, duckdbDialect)})`)) ?? [];
    if (column) types.push({ ...type, spelling: column.spelling });
  }
  return types;
}

/**
 * Finds the columns by preparing a query, since the catalog keeps a view's columns as they were when it was made.
 * Undefined where the query cannot be prepared.
 */
async function bindColumns(connection: DuckDBConnection, table: string, onFault?: (fault: DriverError) => void) {
  const statement = await connection.prepare(`SELECT * FROM ${table}`).catch((error) => {
    const fault = driverError(error);
    if (!fault) throw error;
    onFault?.(fault);
  });
  if (!statement) return undefined;
  const columns = Array.from({ length: statement.columnCount }, (_, index) => {
    const type = statement.columnType(index);
    const choices = type instanceof DuckDBEnumType ? [...type.values] : undefined;
    // An enum's values stay out of its type, which reaches the model at every sharing level.
    const text = (type.alias ?? String(type)).replace(/ENUM\((?:'(?:[^']|'')*'(?:, )?)*\)/g, 'ENUM');
    return { name: statement.columnName(index), type: text, choices, spelling: String(type) };
  });
  statement.destroySync();
  return columns;
}

function sameName(a: string, b: string): boolean {
  return asciiLowerCase(a) === asciiLowerCase(b);
}

/** The names as the table spells them. A key may spell its columns in any letter case. */
function storedNames(columns: Column[], names: string[]): string[] {
  return names.map((name) => columns.find((column) => sameName(column.name, name))?.name ?? name);
}

interface Macro {
  /** In lower case. */
  name: string;
  body: string;
  /** A built-in function of the same kind has its name. A query gets the built-in one, and a view gets the macro. */
  shadows: boolean;
}

/** Functions that reach a table or the catalog by a name or a query in text, which may be put together at run time. */
const OPAQUE = /^(query(_table)?|json_execute_serialized_sql|histogram(_values)?|summary|(read|pragma|duckdb)_\w+)$/;

function readMacros(connection: DuckDBConnection, catalog: string): Promise<Macro[]> {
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

/**
 * Appends to a definition the source of every macro that it may call, so that hiding sees all that it reads. Null where
 * the text cannot show what is read.
 */
function withMacros(definition: string, macros: Macro[]): string | null {
  // Macros that shadow a built-in function always count, since an operator can call one without naming it.
  const parts = new Set([definition, ...macros.filter(({ shadows }) => shadows).map(({ body }) => body)]);
  for (const part of parts) {
    const tokens = tokenize(part, duckdbDialect);
    const names = tokens.map((token) => foldedText(token));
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
