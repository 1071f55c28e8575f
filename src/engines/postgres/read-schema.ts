import { hash } from 'node:crypto';
import type pg from 'pg';
import type { Schema } from '../../sql/schema.ts';
import { FIRST_ADDED_ID } from './check-routines.ts';
import { addDefinitions } from './definitions.ts';
import { dialectFor } from './dialect.ts';
import { readSources } from './read-sources.ts';
import { DEFAULT_SCHEMA, readTables } from './read-tables.ts';
import { readTypes } from './read-types.ts';
import { COMPUTING_EXTENSIONS } from './words.ts';

/** A schema, with three ever dearer ways to tell that it still holds. */
export interface KnownSchema {
  /** Changes with any commit on the server. Null, like `versions`, when the schema must be read again. */
  snapshot: string | null;
  /** Changes with any row of the catalogs, also those of temporary tables. */
  versions: string | null;
  content: string;
  schema: Schema;
}

const CATALOGS = `pg_class pg_attribute pg_attrdef pg_constraint pg_description pg_enum pg_type pg_namespace pg_inherits
  pg_rewrite pg_proc pg_operator pg_auth_members pg_database pg_policy`.split(/\s+/);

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
  if (known?.content === content) return { ...known, ...marks };

  const dialect = dialectFor(functions.added, {
    unaryFunctions: new Set(functions.unary),
    tables: new Set(tables.map(({ name }) => name)),
    columns: new Set(tables.flatMap(({ columns }) => columns.map(({ name }) => name))),
  });
  return { ...marks, content, schema: { dialect, defaultSchema: DEFAULT_SCHEMA, tables, userTypes } };
}
