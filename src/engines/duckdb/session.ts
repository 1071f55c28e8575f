import { type DuckDBConnection, DuckDBInstance } from '@duckdb/node-api';
import { singleQuoted } from '../../sql/dialect.ts';

export interface SessionOptions {
  /** For the whole process. */
  memoryMb: number;
  /** Where large sorts and joins spill. The caller removes it, since this process may be killed. */
  spillDir: string;
  /** UTC by default. */
  timeZone?: string;
}

/** Node and DuckDB's own code, before any data. */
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

/** Frees the query's memory at once. The driver would hold it until a garbage collection. */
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
