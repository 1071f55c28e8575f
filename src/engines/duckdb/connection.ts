import { basename } from 'node:path';
import { type DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { asciiLowerCase, doubleQuoted, singleQuoted } from '../../sql/dialect.ts';
import { unavailableError } from '../../sql/query-error.ts';
import { driverError } from './errors.ts';

export interface SessionOptions {
  /** The memory limit of the whole process. */
  memoryMb: number;
  /** Where large sorts and joins spill. The caller removes it, since this process may be killed. */
  spillDir: string;
  /** UTC by default. */
  timeZone?: string;
}

/** The memory that Node and DuckDB take before they hold any data. */
const BASE_MB = 128;
/** DuckDB's limit covers its buffers only, so some memory is left for the rest. */
const BUFFER_SHARE = 0.6;
/** The JSON reader alone takes 32 MB. */
const MIN_BUFFERS_MB = 48;
/** DuckDB's guide asks for 125 MB a thread at the least. */
const MB_PER_THREAD = 125;

/** Runs `work` on a DuckDB of its own, so that no lock, setting or temporary table outlives it. */
export async function withSession<T>(
  { memoryMb, spillDir, timeZone = 'UTC' }: SessionOptions,
  work: (connection: DuckDBConnection, instance: DuckDBInstance) => Promise<T>,
): Promise<T> {
  const buffersMb = Math.max(MIN_BUFFERS_MB, Math.floor((memoryMb - BASE_MB) * BUFFER_SHARE));
  const instance = await DuckDBInstance.create(':memory:', {
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
    allow_community_extensions: 'false',
    allow_persistent_secrets: 'false',
    memory_limit: `${buffersMb}MiB`,
    threads: String(Math.min(4, Math.ceil(buffersMb / MB_PER_THREAD))),
    temp_directory: spillDir,
    max_temp_directory_size: '10GB',
  });
  const connection = await instance.connect();
  try {
    await connection.run(
      `SET errors_as_json = true; SET TimeZone = ${singleQuoted(timeZone)}; SET Calendar = 'gregorian'`,
    );
    return await work(connection, instance);
  } finally {
    connection.closeSync();
    instance.closeSync();
  }
}

/** Runs one of our own queries, and frees its memory at once. The driver would hold that until a garbage collection. */
export async function selectRows<Row>(connection: DuckDBConnection, sql: string): Promise<Row[]> {
  const statement = await connection.prepare(sql);
  try {
    const result = await statement.run();
    const rows = await result.getRowObjectsJS();
    result.closeSync();
    return rows as Row[];
  } finally {
    statement.destroySync();
  }
}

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

  // The catalog is named after the file, as it is for the file's owner, since views may use that name. It keeps the
  // spare name if a schema is called the same, because `sales.orders` would then be ambiguous.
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
