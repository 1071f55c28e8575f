import { hash } from 'node:crypto';
import type pg from 'pg';
import { wordSet } from '../../sql/dialect.ts';
import { type ForeignKey, type Schema, type Table, tableId, typeKey, type UserType } from '../../sql/schema.ts';
import type { TableStatistics } from '../engine.ts';
import { addDefinitions, DESCENDANTS, readSources } from './definitions.ts';
import { COMPUTING_EXTENSIONS, dialectFor, FIRST_ADDED_ID } from './dialect.ts';
import { IS_USER_SCHEMA, LIMITED_BY_ROW_SECURITY } from './read-rights.ts';
import { toCell } from './run-query.ts';

/** A schema, with three ways to tell that it still holds, from the cheapest to the most costly. */
export interface KnownSchema {
  /** This changes with any commit on the server. It is null, like `versions`, when the schema must be read again. */
  snapshot: string | null;
  /** This changes with any row of the catalogs, also those of temporary tables. */
  versions: string | null;
  /** A hash of all that was read. */
  content: string;
  schema: Schema;
}

const CATALOGS = `pg_class pg_attribute pg_attrdef pg_constraint pg_description pg_enum pg_type pg_namespace pg_inherits
  pg_rewrite pg_proc pg_operator pg_auth_members pg_database pg_policy pg_index`.split(/\s+/);

// A row's xmin is the transaction that last wrote it. Roles show theirs only to a superuser.
const VERSIONS = `
  SELECT txid_current_snapshot()::text AS snapshot, CASE WHEN txid_current_snapshot()::text = $1 THEN $2 ELSE concat_ws(' ',
    ${CATALOGS.map((catalog) => `(SELECT count(*) || ':' || sum(xmin::text::bigint) FROM ${catalog})`).join(', ')},
    (SELECT md5(string_agg((oid, rolsuper, rolinherit, rolbypassrls)::text, '' ORDER BY oid)) FROM pg_roles)) END AS versions`;

const FUNCTION_NAMES = `
  SELECT ARRAY(
    SELECT DISTINCT proname::text FROM pg_proc
    WHERE oid < ${FIRST_ADDED_ID} AND pronargs >= 1 AND pronargs - pronargdefaults <= 1 ORDER BY 1) AS unary,
  ARRAY(
    SELECT DISTINCT proname::text FROM pg_extension e
      JOIN pg_depend d ON d.refclassid = 'pg_extension'::regclass AND d.refobjid = e.oid AND d.deptype = 'e'
      JOIN pg_proc p ON d.classid = 'pg_proc'::regclass AND p.oid = d.objid
    WHERE e.extname = ANY ($1) AND p.provolatile <> 'v' ORDER BY 1) AS added`;

export async function readSchema(client: pg.PoolClient, known: KnownSchema | undefined): Promise<KnownSchema> {
  const [now] = (await client.query(VERSIONS, [known?.snapshot, known?.versions])).rows;
  if (known && known.versions === now.versions) return { ...known, ...now };

  const types = await readTypes(client);
  const userTypes = [...types.values()];
  const listed = await readTables(client, types);
  const [functions] = (await client.query(FUNCTION_NAMES, [COMPUTING_EXTENSIONS])).rows;
  const { sources, isComplete } = await readSources(client);
  const tables = addDefinitions(listed, sources);
  const marks = isComplete ? now : { snapshot: null, versions: null };
  const content = hash('sha256', JSON.stringify([tables, functions, userTypes]));
  const dialect = dialectFor(functions.added, {
    unaryFunctions: new Set(functions.unary),
    tables: new Set(tables.map(({ name }) => name)),
    columns: new Set(tables.flatMap(({ columns }) => columns.map(({ name }) => name))),
  });
  return { ...marks, content, schema: { dialect, defaultSchema: DEFAULT_SCHEMA, tables, userTypes } };
}

/** The login's search path is ignored, since hiding rules name tables relative to this and must keep their meaning. */
const DEFAULT_SCHEMA = 'public';

/** For WITH RECURSIVE: each domain, with the type at the bottom of it. */
const DOMAINS = `
  steps AS (
    SELECT oid AS id, typbasetype AS base, typtypmod AS size, typnotnull AS required FROM pg_type WHERE typtype = 'd'
    UNION ALL
    SELECT s.id, t.typbasetype, t.typtypmod, s.required OR t.typnotnull
    FROM steps s JOIN pg_type t ON t.oid = s.base AND t.typtype = 'd'),
  domains AS (SELECT s.* FROM steps s JOIN pg_type t ON t.oid = s.base AND t.typtype <> 'd')`;

// Partitions and inheriting tables are left out, since they hold their parent's columns under another name, which
// hiding would miss. So are an extension's views, such as pg_stat_statements, which show the system's catalogs.
const COLUMNS = `
  WITH RECURSIVE ${DOMAINS},
  choices AS (SELECT enumtypid AS id, array_agg(enumlabel::text ORDER BY enumsortorder) AS labels FROM pg_enum GROUP BY 1),
  listed AS MATERIALIZED (
    SELECT c.oid, n.nspname, c.relname, c.relkind FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND ${IS_USER_SCHEMA} AND has_schema_privilege(n.oid, 'USAGE')
      AND c.oid NOT IN (SELECT inhrelid FROM pg_inherits)
      AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e')),
  notes AS (SELECT objoid, objsubid, description FROM pg_description WHERE classoid = 'pg_class'::regclass)
  SELECT c.oid AS id, c.nspname AS schema, c.relname AS "table",
    CASE WHEN c.relkind IN ('v', 'm') THEN 'view' ELSE 'table' END AS kind,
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

// A partition's keys count for the table at the top of its tree, after that table's own keys. Such a key is partial,
// and so is that of a table from which others inherit: neither covers all the rows that a query reads.
const KEYS = `
  WITH RECURSIVE ${DESCENDANTS}
  SELECT coalesce(own.root, k.conrelid) AS id, ${names('k.conrelid', 'k.conkey')} AS columns,
    coalesce(other.root, k.confrelid) AS "targetId", ${names('k.confrelid', 'k.confkey')} AS "targetColumns",
    bool_and(own.id IS NOT NULL OR c.relkind = 'r' AND c.oid IN (SELECT inhparent FROM pg_inherits)) AS "isPartial"
  FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid
    LEFT JOIN descendants own ON own.id = k.conrelid LEFT JOIN descendants other ON other.id = k.confrelid
  WHERE k.contype IN ('p', 'f') AND k.conparentid = 0
  GROUP BY 1, 2, 3, 4 ORDER BY bool_or(own.id IS NULL) DESC, 1, 2, 3, 4`;

// An index does not cover the rows of tables that inherit from its own, unless they are partitions. A deferrable one is
// checked by a trigger, which a bulk load may turn off. Under another collation, an index may allow values that `=` takes
// for equal. The columns after `indnkeyatts` are those of INCLUDE.
const UNIQUE_KEYS = `
  SELECT DISTINCT i.indrelid AS id, ${names('i.indrelid', '(i.indkey::int2[])[:i.indnkeyatts - 1]')} AS columns
  FROM pg_index i JOIN pg_class c ON c.oid = i.indrelid
  WHERE i.indisunique AND NOT i.indisprimary AND i.indisvalid AND i.indimmediate AND i.indpred IS NULL AND i.indexprs IS NULL
    AND c.oid >= ${FIRST_ADDED_ID} AND (c.relkind = 'p' OR c.oid NOT IN (SELECT inhparent FROM pg_inherits))
    AND NOT EXISTS (
      SELECT FROM unnest(i.indkey::int2[], i.indcollation::oid[]) part (number, collation_id)
      JOIN pg_attribute ON attrelid = i.indrelid AND attnum = number WHERE attcollation <> collation_id)
  ORDER BY 1, 2`;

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
  kind: 'table' | 'view';
  tableComment: string | null;
  name: string;
  typeId: number;
  type: string;
  notNull: boolean;
  comment: string | null;
  choices: string[] | null;
}

/** A primary key has the target 0. */
type KeyRow = Omit<ForeignKey, 'target'> & { id: number; targetId: number; isPartial: boolean };

/** Reads the tables and columns that the login may select. `addDefinitions` adds their definitions. */
async function readTables(client: pg.PoolClient, types: Map<number, UserType>): Promise<Table[]> {
  const tables = new Map<number, Table>();
  for (const row of (await client.query<ColumnRow>(COLUMNS)).rows) {
    const { id, schema, table: name, kind } = row;
    const comment = row.tableComment ?? undefined;
    const table = tables.get(id) ?? { schema, name, kind, comment, columns: [], primaryKey: [], foreignKeys: [] };
    tables.set(id, table);
    table.columns.push({
      name: row.name,
      type: row.type.startsWith(`${DEFAULT_SCHEMA}.`) ? row.type.slice(DEFAULT_SCHEMA.length + 1) : row.type,
      notNull: row.notNull,
      comment: row.comment ?? undefined,
      choices: row.choices ?? undefined,
      userTypes: types.get(row.typeId)?.parts,
    });
  }
  const limited = new Set((await client.query<{ id: number }>(LIMITED_BY_ROW_SECURITY)).rows.map(({ id }) => id));
  const isSupabase = (await client.query<{ found: boolean }>(IS_SUPABASE)).rows[0]?.found;
  for (const [id, table] of tables) {
    if (limited.has(id)) table.caveat = rowSecurityCaveat(tableId(table, { defaultSchema: DEFAULT_SCHEMA }));
    if (isSupabase && SUPABASE_SCHEMAS.has(table.schema)) table.startsHidden = true;
  }
  for (const { id, columns, targetId, targetColumns, isPartial } of (await client.query<KeyRow>(KEYS)).rows) {
    const [table, target] = [tables.get(id), tables.get(targetId)];
    if (!hasAll(table, columns)) continue;
    if (targetId === 0 && table.primaryKey.length === 0) {
      table.primaryKey = columns;
      if (isPartial) table.isKeyPartial = true;
    }
    if (!hasAll(target, targetColumns)) continue;
    table.foreignKeys.push({ columns, target: { schema: target.schema, name: target.name }, targetColumns });
  }
  for (const { id, columns } of (await client.query<Pick<KeyRow, 'id' | 'columns'>>(UNIQUE_KEYS)).rows) {
    const table = tables.get(id);
    if (hasAll(table, columns)) table.uniqueKeys = [...(table.uniqueKeys ?? []), columns];
  }
  return [...tables.values()];
}

function rowSecurityCaveat(table: string): string {
  return `Row security may keep some rows of ${table} from the login that askrows uses, so counts and totals may be too low.`;
}

function hasAll(table: Table | undefined, wanted: string[]): table is Table {
  return table !== undefined && wanted.every((name) => table.columns.some((column) => column.name === name));
}

// A type is left out if a built-in type has its name, which then means the built-in one. So are an extension's types,
// which tell nothing about this database.
const TYPES = `
  SELECT t.oid AS id, n.nspname AS schema, t.typname AS name, ARRAY(
    SELECT part FROM (
      SELECT t.typbasetype UNION SELECT t.typelem
      UNION SELECT rngsubtype FROM pg_range WHERE rngtypid = t.oid
      UNION SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0
      UNION SELECT reltype FROM pg_inherits JOIN pg_class ON oid = inhparent WHERE inhrelid = t.typrelid
    ) parts (part) WHERE part >= ${FIRST_ADDED_ID} ORDER BY 1) AS "partIds"
  FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
  WHERE t.oid >= ${FIRST_ADDED_ID} AND n.nspname !~ '^pg_'
    AND NOT EXISTS (SELECT FROM pg_type WHERE typname = t.typname AND oid < ${FIRST_ADDED_ID} AND typrelid = 0
      AND typnamespace = 'pg_catalog'::regnamespace)
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_type'::regclass AND objid IN (t.oid, t.typelem) AND deptype = 'e')
  ORDER BY 2, 3`;

/** The database's own types by their ids: enums, domains, ranges, composites, tables' rows, and arrays of those. */
async function readTypes(client: pg.PoolClient): Promise<Map<number, UserType>> {
  const { rows } = await client.query<{ id: number; schema: string; name: string; partIds: number[] }>(TYPES);
  const byId = new Map(rows.map((row) => [row.id, row]));
  return new Map(
    rows.map((row) => {
      // A set's iterator also visits what is added while it runs, so this reaches the parts of the parts.
      const parts = new Set([row]);
      for (const { partIds } of parts) for (const part of partIds.flatMap((id) => byId.get(id) ?? [])) parts.add(part);
      return [row.id, { schema: row.schema, name: row.name, parts: Array.from(parts, typeKey) }];
    }),
  );
}

/** For WITH RECURSIVE: the table `$1.$2`, with its partitions and inheriting tables. */
const FAMILY = `
  tree AS (
    SELECT c.oid, 0 AS depth FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = $1 AND c.relname = $2
    UNION
    SELECT i.inhrelid, 1 FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid),
  family AS (SELECT c.*, tree.depth FROM tree JOIN pg_class c USING (oid))`;

// A table that was never analysed shows -1, or 0 before version 14. A partitioned one repeats its partitions' sum.
const ROWS = `
  WITH RECURSIVE ${FAMILY}
  SELECT round(sum(reltuples::float8)) AS rows FROM family WHERE relkind <> 'p' AND reltuples > 0`;

// Autovacuum never analyses a partitioned table as a whole, so its largest partition stands in.
const COMMON_VALUES = `
  WITH RECURSIVE ${FAMILY}, ${DOMAINS},
  chosen AS (SELECT * FROM family ORDER BY depth, reltuples DESC LIMIT 2)
  SELECT DISTINCT ON (a.attname) a.attname AS name, coalesce(d.base, a.atttypid) AS "typeId", s.texts
  FROM chosen c JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid LEFT JOIN domains d ON d.id = a.atttypid,
    LATERAL (
      SELECT inherited, most_common_vals::text::text[] AS texts FROM pg_stats
      WHERE schemaname = n.nspname AND tablename = c.relname AND attname = a.attname AND most_common_vals IS NOT NULL) s
  WHERE a.attname = ANY ($3) ORDER BY a.attname, c.depth, s.inherited DESC`;

// A column's histogram leaves out its most common values, so both count.
const TIME_RANGES = `
  WITH RECURSIVE ${FAMILY}
  SELECT a.attname AS name, ARRAY[min(seen), max(seen)] AS ends
  FROM family c JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.atttypid IN ('date'::regtype, 'timestamp'::regtype, 'timestamptz'::regtype)
    JOIN pg_stats s ON s.schemaname = n.nspname AND s.tablename = c.relname AND s.attname = a.attname,
    unnest(s.histogram_bounds::text::text[] || s.most_common_vals::text::text[]) AS seen
  WHERE a.attname = ANY ($3) GROUP BY a.attname`;

/** pg_stats shows nothing of a column that the login may not read, or of a table under row security. */
export async function readStatistics(client: pg.PoolClient, table: Table): Promise<TableStatistics> {
  const name = [table.schema, table.name];
  const estimate = await client.query<{ rows: number | null }>(ROWS, name);
  const values = [...name, table.columns.map((column) => column.name)];
  const common = await client.query<{ name: string; typeId: number; texts: string[] }>(COMMON_VALUES, values);
  const ranges = await client.query<{ name: string; ends: string[] }>(TIME_RANGES, values);
  return {
    ranges: new Map(ranges.rows.map((row) => [row.name, row.ends])),
    rows: estimate.rows[0]?.rows ?? null,
    commonValues: new Map(common.rows.map((row) => [row.name, row.texts.map((text) => toCell(text, row.typeId))])),
  };
}
