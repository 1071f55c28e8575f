import type pg from 'pg';
import { STORE_SCHEMA } from '../../network/postgres-pool.ts';
import { wordSet } from '../../sql/dialect.ts';
import { type Column, type ForeignKey, type Table, tableId, type UserType } from '../../sql/schema.ts';
import { readLimitedByRowSecurity, rowSecurityCaveat } from './read-row-security.ts';

/** Whatever the login's search path, since hiding rules name tables relative to it and must keep their meaning. */
export const DEFAULT_SCHEMA = 'public';

/** A condition on `pg_namespace n`. */
export const IS_USER_SCHEMA = `n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', '${STORE_SCHEMA}')`;

/** For WITH RECURSIVE: each domain, with the type at the bottom of it. */
export const DOMAINS = `
  steps AS (
    SELECT oid AS id, typbasetype AS base, typtypmod AS size, typnotnull AS required FROM pg_type WHERE typtype = 'd'
    UNION ALL
    SELECT s.id, t.typbasetype, t.typtypmod, s.required OR t.typnotnull
    FROM steps s JOIN pg_type t ON t.oid = s.base AND t.typtype = 'd'),
  domains AS (SELECT s.* FROM steps s JOIN pg_type t ON t.oid = s.base AND t.typtype <> 'd')`;

/** For WITH RECURSIVE: each partition or inheriting table, with the table at the top of its tree. */
export const DESCENDANTS = `
  descendants AS (
    SELECT inhrelid AS id, inhparent AS root FROM pg_inherits WHERE inhparent NOT IN (SELECT inhrelid FROM pg_inherits)
    UNION
    SELECT i.inhrelid, d.root FROM descendants d JOIN pg_inherits i ON i.inhparent = d.id)`;

// A child holds its parent's columns under another name, which hiding would miss. An extension's views, such as
// pg_stat_statements, are more of the system's catalogs.
const COLUMNS = `
  WITH RECURSIVE ${DOMAINS},
  choices AS (SELECT enumtypid AS id, array_agg(enumlabel::text ORDER BY enumsortorder) AS labels FROM pg_enum GROUP BY 1),
  listed AS MATERIALIZED (
    SELECT c.oid, n.nspname, c.relname, c.relkind FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND ${IS_USER_SCHEMA} AND has_schema_privilege(n.oid, 'USAGE')
      AND c.oid NOT IN (SELECT inhrelid FROM pg_inherits)
      AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e')),
  notes AS (SELECT objoid, objsubid, description FROM pg_description WHERE classoid = 'pg_class'::regclass)
  SELECT c.oid AS id, c.nspname AS schema, c.relname AS "table", c.relkind IN ('v', 'm') AS "isView",
    table_note.description AS "tableComment", a.attname AS name, note.description AS comment, choices.labels AS choices,
    a.atttypid AS "typeId", format_type(coalesce(d.base, a.atttypid), coalesce(d.size, a.atttypmod)) AS type,
    a.attnotnull OR coalesce(d.required AND c.relkind IN ('r', 'p'), false) AS "notNull"
  FROM listed c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    LEFT JOIN domains d ON d.id = a.atttypid
    LEFT JOIN choices ON choices.id = coalesce(d.base, a.atttypid)
    LEFT JOIN notes note ON note.objoid = c.oid AND note.objsubid = a.attnum
    LEFT JOIN notes table_note ON table_note.objoid = c.oid AND table_note.objsubid = 0
  WHERE has_column_privilege(c.oid, a.attnum, 'SELECT')
  ORDER BY c.nspname, c.relname, a.attnum`;

const names = (table: string, numbers: string) => `ARRAY(
  SELECT attname::text FROM unnest(${numbers}) WITH ORDINALITY part (number, place)
  JOIN pg_attribute ON attrelid = ${table} AND attnum = number ORDER BY place)`;

// Keys count for the table at the top of a tree. Its own come first.
const KEYS = `
  WITH RECURSIVE ${DESCENDANTS}
  SELECT coalesce(own.root, k.conrelid) AS id, ${names('k.conrelid', 'k.conkey')} AS columns,
    coalesce(other.root, k.confrelid) AS "targetId", ${names('k.confrelid', 'k.confkey')} AS "targetColumns"
  FROM pg_constraint k LEFT JOIN descendants own ON own.id = k.conrelid LEFT JOIN descendants other ON other.id = k.confrelid
  WHERE k.contype IN ('p', 'f') AND k.conparentid = 0
  GROUP BY 1, 2, 3, 4 ORDER BY bool_or(own.id IS NULL) DESC, 1, 2, 3, 4`;

/** The schemas in which Supabase keeps sign-ins, secrets and its own workings. Its API does not expose them either. */
const SUPABASE_SCHEMAS = wordSet(
  'auth vault pgsodium storage realtime _realtime supabase_functions supabase_migrations',
);

// A restored dump has Supabase's tables without its roles.
const IS_SUPABASE = `
  SELECT EXISTS (
    SELECT FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE n.nspname = 'auth' AND (
      pg_get_userbyid(n.nspowner) ~ '^supabase_' OR pg_get_userbyid(c.relowner) ~ '^supabase_' OR c.relname = 'refresh_tokens'
      OR c.relname = 'users' AND a.attname IN ('encrypted_password', 'raw_user_meta_data', 'instance_id'))) AS found`;

interface ColumnRow {
  id: number;
  schema: string;
  table: string;
  isView: boolean;
  tableComment: string | null;
  name: string;
  typeId: number;
  type: string;
  notNull: boolean;
  comment: string | null;
  choices: string[] | null;
}

/** A primary key has the target 0. */
type KeyRow = Omit<ForeignKey, 'target'> & { id: number; targetId: number };

/** What the login may select, without definitions. */
export async function readTables(client: pg.PoolClient, types: Map<number, UserType>): Promise<Table[]> {
  const tables = new Map<number, Table>();
  for (const row of (await client.query<ColumnRow>(COLUMNS)).rows) {
    const table = tables.get(row.id) ?? toTable(row);
    tables.set(row.id, table);
    table.columns.push({ ...toColumn(row), userTypes: types.get(row.typeId)?.parts });
  }
  const limited = await readLimitedByRowSecurity(client);
  const isSupabase = (await client.query<{ found: boolean }>(IS_SUPABASE)).rows[0]?.found;
  for (const [id, table] of tables) {
    if (limited.has(id)) table.caveat = rowSecurityCaveat(tableId(table, { defaultSchema: DEFAULT_SCHEMA }));
    if (isSupabase && SUPABASE_SCHEMAS.has(table.schema)) table.startsHidden = true;
  }
  for (const { id, columns, targetId, targetColumns } of (await client.query<KeyRow>(KEYS)).rows) {
    const [table, target] = [tables.get(id), tables.get(targetId)];
    if (!hasAll(table, columns)) continue;
    if (targetId === 0 && table.primaryKey.length === 0) table.primaryKey = columns;
    if (!hasAll(target, targetColumns)) continue;
    table.foreignKeys.push({ columns, target: { schema: target.schema, name: target.name }, targetColumns });
  }
  return [...tables.values()];
}

function toTable({ schema, table, isView, tableComment }: ColumnRow): Table {
  const kind = isView ? 'view' : 'table';
  return {
    schema,
    name: table,
    kind,
    comment: tableComment ?? undefined,
    columns: [],
    primaryKey: [],
    foreignKeys: [],
  };
}

function toColumn({ name, type, notNull, comment, choices }: ColumnRow): Column {
  const shortType = type.startsWith(`${DEFAULT_SCHEMA}.`) ? type.slice(DEFAULT_SCHEMA.length + 1) : type;
  return { name, type: shortType, notNull, comment: comment ?? undefined, choices: choices ?? undefined };
}

function hasAll(table: Table | undefined, wanted: string[]): table is Table {
  return table !== undefined && wanted.every((name) => table.columns.some((column) => column.name === name));
}
