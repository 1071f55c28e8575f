import type pg from 'pg';
import { STORE_SCHEMA } from '../../network/postgres-pool.ts';
import type { LoginRights } from '../engine.ts';
import { IS_USER_SCHEMA } from './read-tables.ts';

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
