import type pg from 'pg';
import { FIRST_ADDED_ID } from './check-routines.ts';

/** Whether the policy `p` plainly lets every row through. Writing out one that names a column would need a lock. */
const PASSES_ALL = `CASE WHEN p.polqual::text ~ '[{](VAR|SUBLINK) ' THEN false
  ELSE pg_get_expr(p.polqual, 0) IN ('true', '(1 = 1)') END`;

/** The policies that govern what `reads.reader` may select from the table `t`. */
const POLICIES = `
  SELECT FROM pg_policy p WHERE p.polrelid = t.oid AND p.polcmd IN ('r', '*') AND p.polqual IS NOT NULL
    AND EXISTS (SELECT FROM unnest(p.polroles) role
      WHERE CASE WHEN role = 0 THEN true ELSE pg_has_role(reads.reader, role, 'USAGE') END)`;

// A view reads its tables with its owner's rights, unless it is marked security_invoker. A function that it calls reads
// with the rights of whoever runs the query, unless it is marked SECURITY DEFINER.
const LIMITED = `
  WITH RECURSIVE login AS (SELECT oid AS id FROM pg_roles WHERE rolname = current_user),
  secured AS MATERIALIZED (SELECT oid, relname, relowner, relforcerowsecurity FROM pg_class WHERE relrowsecurity),
  uses AS MATERIALIZED (
    SELECT DISTINCT v.oid AS view, d.refclassid AS class, d.refobjid AS id,
      CASE WHEN v.relkind = 'm' THEN v.relowner ELSE login.id END AS runner,
      CASE WHEN EXISTS (SELECT FROM pg_options_to_table(v.reloptions)
          WHERE CASE WHEN option_name = 'security_invoker' THEN option_value::boolean END)
        THEN login.id ELSE v.relowner END AS reader
    FROM login, pg_class v JOIN pg_rewrite r ON r.ev_class = v.oid AND r.ev_type = '1'
      JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid AND d.refobjid <> v.oid
    WHERE v.oid >= ${FIRST_ADDED_ID} AND EXISTS (SELECT FROM secured)),
  reads (id, source, reader) AS (
    SELECT t.oid, t.oid, login.id FROM secured t, login
    UNION ALL
    SELECT view, id, reader FROM uses WHERE class = 'pg_class'::regclass
    UNION ALL
    SELECT u.view, t.oid, CASE WHEN f.prosecdef THEN f.proowner ELSE u.runner END
    FROM uses u JOIN pg_proc f ON u.class = 'pg_proc'::regclass AND f.oid = u.id, secured t
    WHERE lower(t.relname) = ANY (regexp_split_to_array(lower(f.prosrc), '\\W+'))
      OR EXISTS (SELECT FROM pg_depend WHERE classid = u.class AND objid = f.oid AND refobjid = t.oid)),
  limited (id) AS (
    SELECT reads.id FROM reads JOIN secured t ON t.oid = reads.source JOIN pg_roles who ON who.oid = reads.reader
    WHERE NOT who.rolsuper AND NOT who.rolbypassrls
      AND (t.relforcerowsecurity OR NOT pg_has_role(reads.reader, t.relowner, 'USAGE'))
      AND (NOT EXISTS (${POLICIES} AND p.polpermissive AND ${PASSES_ALL})
        OR EXISTS (${POLICIES} AND NOT p.polpermissive AND NOT ${PASSES_ALL}))
    UNION
    SELECT u.view FROM limited l JOIN uses u ON u.class = 'pg_class'::regclass AND u.id = l.id
    WHERE l.id NOT IN (SELECT oid FROM secured))
  SELECT id FROM limited`;

/** The ids of the tables and views of which row security may keep rows from the login. */
export async function readLimitedByRowSecurity(client: pg.PoolClient): Promise<Set<number>> {
  const { rows } = await client.query<{ id: number }>(LIMITED);
  return new Set(rows.map(({ id }) => id));
}

export function rowSecurityCaveat(table: string): string {
  return `Row security may keep some rows of ${table} from the login that askrows uses, so counts and totals may be too low.`;
}
