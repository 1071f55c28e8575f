import { basename } from 'node:path';
import type { DuckDBConnection } from '@duckdb/node-api';
import { asciiLowerCase, doubleQuoted, singleQuoted } from '../../sql/dialect.ts';
import { unavailableError } from '../../sql/query-error.ts';
import { driverError } from './driver-error.ts';
import { selectRows } from './session.ts';

const SPARE_NAME = 'askrows_database';

/** Gives the session this one file to read, and locks it out of all else. Returns the file's catalog name. */
export async function attachReadOnly(connection: DuckDBConnection, path: string): Promise<string> {
  await connection.run(`ATTACH ${singleQuoted(path)} AS ${SPARE_NAME} (TYPE duckdb, READ_ONLY)`).catch((error) => {
    if (!driverError(error)) throw error;
    // DuckDB has no code that tells a writer's lock from damage, and the lock is by far the more common.
    throw unavailableError(
      'The database file cannot be opened. If another program has it open for writing, try again once that has ' +
        'closed it. Otherwise check that askrows may read it, and that it is not damaged or from a newer DuckDB.',
      { isTemporary: true },
    );
  });
  await connection.run(`USE ${SPARE_NAME}; DETACH memory`);
  const rows = await selectRows<{ name: string }>(
    connection,
    `SELECT schema_name AS name FROM system.main.duckdb_schemas() WHERE database_name = '${SPARE_NAME}'`,
  );
  const schemas = rows.map(({ name }) => name);

  // Views may use the name that the file has for its owner. If a schema has it too, `sales.orders` is ambiguous.
  const own = basename(path).split('.').find(Boolean) ?? SPARE_NAME;
  const taken = [...schemas, 'system', 'temp', SPARE_NAME].map(asciiLowerCase).includes(asciiLowerCase(own));
  const catalog = taken ? SPARE_NAME : own;
  if (!taken) await connection.run(`ALTER DATABASE ${SPARE_NAME} SET ALIAS TO ${doubleQuoted(own)}`);

  // DuckDB's own functions come first. A macro in the file could otherwise stand in for `lower`, `+` or `count(*)`.
  const searchPath = ['system.main', ...schemas.map((name) => `${doubleQuoted(catalog)}.${doubleQuoted(name)}`)];
  await connection.run(`
    SET search_path = ${singleQuoted(searchPath.join())};
    SET catalog_error_max_schemas = 0;
    SET enable_external_access = false;
    SET lock_configuration = true`);
  return catalog;
}
