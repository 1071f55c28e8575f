import type pg from 'pg';
import { STORE_SCHEMA } from '../../network/postgres-pool.ts';
import type { LoginRights } from '../engine.ts';
import { FIRST_ADDED_ID } from './dialect.ts';

/** A condition on `pg_namespace n`. */
export const IS_USER_SCHEMA = `n.nspname !~ '^pg_' AND n.nspname NOT IN ('information_schema', '${STORE_SCHEMA}')`;

const ROLE = 'askrows_reader';

// A member of a role can become it, whether or not it inherits its rights.
const RIGHTS = `
  WITH roles AS (SELECT * FROM pg_roles WHERE pg_has_role(oid, 'MEMBER')),
  schemas AS (SELECT n.oid, n.nspname FROM pg_namespace n WHERE ${IS_USER_SCHEMA}),
  tables AS (
    SELECT c.oid, c.relnamespace, s.nspname FROM pg_class c JOIN schemas s ON s.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f'))
  SELECT quote_ident(current_database()) AS database,
    ARRAY(SELECT DISTINCT quote_ident(nspname) FROM tables ORDER BY 1) AS schemas,
    ARRAY(SELECT phrase FROM (VALUES
      ('do anything, as a superuser', (SELECT bool_or(rolsuper) FROM roles)),
      ('change the data in some tables', EXISTS (SELECT FROM tables t, roles r
        WHERE has_table_privilege(r.oid, t.oid, 'DELETE, TRUNCATE, TRIGGER')
          OR has_any_column_privilege(r.oid, t.oid, 'INSERT, UPDATE'))),
      ('create schemas or tables', EXISTS (SELECT FROM roles r WHERE has_database_privilege(r.oid, current_database(), 'CREATE')
        OR EXISTS (SELECT FROM schemas s WHERE has_schema_privilege(r.oid, s.oid, 'CREATE')))),
      ('create roles', (SELECT bool_or(rolcreaterole) FROM roles)),
      ('create databases', (SELECT bool_or(rolcreatedb) FROM roles)),
      ('copy the whole server by replication', (SELECT bool_or(rolreplication) FROM roles)),
      ('bypass row security', (SELECT bool_or(rolbypassrls) FROM roles)),
      ('use files or programs on the server', (SELECT bool_or(rolname ~ '^pg_\\w+_server_(files|program)$') FROM roles)),
      ('end other sessions', (SELECT bool_or(rolname = 'pg_signal_backend') FROM roles)),
      ('reach the store of askrows', EXISTS (SELECT FROM pg_namespace n, roles r
        WHERE n.nspname = '${STORE_SCHEMA}' AND has_schema_privilege(r.oid, n.oid, 'USAGE')))
    ) rights (phrase, held) WHERE held) AS excess,
    (SELECT bool_or(rolsuper) FROM roles) AS "isSuperuser"`;

export async function readRights(client: pg.PoolClient): Promise<LoginRights> {
  const [{ database, schemas, excess, isSuperuser }] = (await client.query(RIGHTS)).rows;
  const list = schemas.join(', ') || 'public';
  return {
    excess: isSuperuser ? excess.slice(0, 1) : excess,
    readOnlySetUp: [
      `CREATE ROLE ${ROLE} LOGIN PASSWORD 'choose a password';`,
      `GRANT CONNECT ON DATABASE ${database} TO ${ROLE};`,
      `GRANT USAGE ON SCHEMA ${list} TO ${ROLE};`,
      `GRANT SELECT ON ALL TABLES IN SCHEMA ${list} TO ${ROLE};`,
      `ALTER DEFAULT PRIVILEGES IN SCHEMA ${list} GRANT SELECT ON TABLES TO ${ROLE};`,
    ],
  };
}

/** Whether the policy `p` plainly passes every row. One that names a column is not printed, as that needs a lock. */
const PASSES_ALL = `CASE WHEN p.polqual::text ~ '[{](VAR|SUBLINK) ' THEN false
  ELSE pg_get_expr(p.polqual, 0) IN ('true', '(1 = 1)') END`;

/** The policies that govern what `reads.reader` may select from the table `t`. */
const POLICIES = `
  SELECT FROM pg_policy p WHERE p.polrelid = t.oid AND p.polcmd IN ('r', '*') AND p.polqual IS NOT NULL
    AND EXISTS (SELECT FROM unnest(p.polroles) role
      WHERE CASE WHEN role = 0 THEN true ELSE pg_has_role(reads.reader, role, 'USAGE') END)`;

// Selects the ids of the tables and views of which row security may keep rows from the login.
// A view reads its tables with its owner's rights, unless it is marked security_invoker. A function that it calls reads
// with the rights of whoever runs the query, unless it is marked SECURITY DEFINER.
export const LIMITED_BY_ROW_SECURITY = `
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
