import type pg from 'pg';
import { typeKey, type UserType } from '../../sql/schema.ts';
import { FIRST_ADDED_ID } from './check-routines.ts';

// A name that a built-in type also has means the built-in one. An extension's types tell nothing about this database.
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

interface TypeRow {
  id: number;
  schema: string;
  name: string;
  partIds: number[];
}

/** The database's own types by their ids: enums, domains, ranges, composites, tables' rows, and arrays of those. */
export async function readTypes(client: pg.PoolClient): Promise<Map<number, UserType>> {
  const { rows } = await client.query<TypeRow>(TYPES);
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
