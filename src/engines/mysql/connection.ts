import { once } from 'node:events';
import { connect, isIP } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { type Connection, createPool, type Pool, type PoolConnection, type PoolOptions, type SslOptions } from 'mysql2';
import { createConnection } from 'mysql2/promise';
import { z } from 'zod';
import { ConnectionFault } from '../../network/connection-fault.ts';
import { readServerUrl } from '../../network/server-url.ts';
import { connectEitherWay, readTlsRequest, tlsOptions } from '../../network/tls-options.ts';
import { QueryError } from '../../sql/query-error.ts';
import { timeoutError } from '../engine.ts';
import type { Server } from './dialect.ts';
import { connectionError, MAX_ROW_BYTES, mayWorkOtherwise } from './errors.ts';

/** The driver closes idle connections only when `maxIdle` is under the limit. */
const POOL = { connectionLimit: 8, maxIdle: 4, idleTimeout: 60_000 };

type Work<T> = (session: Session, server: Server) => Promise<T>;

/** Lends read-only sessions that keep nothing from one borrower to the next. */
export class SessionPool {
  /** There is a pool for each way to connect that the URL allows. */
  readonly #ways: { options: PoolOptions; pool: Pool }[];
  #hasConnected = false;
  /** Each piece of work in progress, with the way to stop it. */
  readonly #loans = new Map<Promise<unknown>, AbortController>();

  constructor(location: string) {
    try {
      this.#ways = waysToConnect(location).map((options) => ({ options, pool: createPool({ ...options, ...POOL }) }));
    } catch (error) {
      throw connectionError(error);
    }
  }

  /** Runs `work` in a session. The time limit covers the wait for a connection too. */
  async use<T>(work: Work<T>, timeoutMs: number, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    const stop = new AbortController();
    const timer = setTimeout(() => stop.abort(timeoutError(timeoutMs)), timeoutMs);
    const abort = () => stop.abort(signal?.reason);
    signal?.addEventListener('abort', abort);
    const loan = this.#lend(work, timeoutMs, stop.signal);
    this.#loans.set(loan, stop);
    try {
      return await loan;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', abort);
      this.#loans.delete(loan);
    }
  }

  async close(): Promise<void> {
    for (const stop of this.#loans.values()) stop.abort(new QueryError('unavailable', 'The database was closed.'));
    // Each caller is told of its own failure.
    await Promise.allSettled(this.#loans.keys());
    await Promise.all(this.#ways.map(({ pool }) => new Promise((resolve) => pool.end(resolve))));
  }

  async #lend<T>(work: Work<T>, timeoutMs: number, signal: AbortSignal): Promise<T> {
    const stopped = once(signal, 'abort').then(() => Promise.reject(signal.reason));
    const { connection, options } = await this.#connect(stopped);
    const session = new Session(connection, options);
    const working = (async () => {
      const server = await session.setUp(timeoutMs).catch((error) => {
        session.reusable = false;
        throw connectionError(error);
      });
      signal.throwIfAborted();
      return work(session, server);
    })();
    try {
      return await Promise.race([working, stopped]);
    } finally {
      if (signal.aborted) await session.interrupt(working);
      // The reset frees locks, variables and prepared statements. A connection that cannot be reset is closed.
      const reset = () => Promise.race([connection.promise().reset(), stopped]).then(() => true);
      if (session.reusable && !signal.aborted && (await reset().catch(() => false))) connection.release();
      else connection.destroy();
    }
  }

  async #connect(stopped: Promise<never>): Promise<{ connection: PoolConnection; options: PoolOptions }> {
    const connecting = connectEitherWay(
      this.#ways,
      async ({ pool, options }) => ({ connection: await promisify(pool.getConnection).call(pool), options }),
      mayWorkOtherwise,
    ).catch((error) => Promise.reject(connectionError(error, this.#hasConnected)));
    try {
      const connected = await Promise.race([connecting, stopped]);
      this.#hasConnected = true;
      return connected;
    } catch (error) {
      // A connection that arrives after the caller has given up goes back to the pool. A late failure concerns nobody.
      connecting.then((late) => late.connection.release()).catch(() => {});
      throw error;
    }
  }
}

/** The server's own time limit comes this long after ours. It stops a query when we are gone or cannot reach it. */
const SERVER_DELAY_MS = 250;
const KILL_INTERVAL_MS = 25;
const KILL_PATIENCE_MS = 5000;
/** The most recursion that either server allows. The time limit bounds recursion instead. */
const MAX_ITERATIONS = 4_294_967_295;
const GROUP_CONCAT_BYTES = 16 * 2 ** 20;
/** Values whose first so many bytes agree are sorted and partitioned as equal. The server's default is only 1,024. */
const SORT_KEY_BYTES = 16 * 2 ** 10;
/** A sort fails unless its buffer holds 15 rows of keys. */
const SORT_BUFFER_BYTES = 8 * 2 ** 20;

type ServerRow = { version: string; folds: string; mode: string; sortBuffer: string; collation: string | null };

/** One borrowing of a connection, from setting it up to stopping its work. */
export class Session {
  readonly connection: Connection;
  readonly #options: PoolOptions;
  /** This is false once a KILL was sent, since one that arrives late could hit the next borrower's statement. */
  reusable = true;

  constructor(connection: Connection, options: PoolOptions) {
    this.connection = connection;
    this.#options = options;
  }

  async select<Row>(sql: string, values?: unknown[]): Promise<Row[]> {
    const [rows] = await this.connection.promise().query({ sql, rowsAsArray: false }, values);
    return rows as Row[];
  }

  /** Makes the session read-only, limits its time, and fixes how it reads SQL, whatever the server's defaults. */
  async setUp(timeoutMs: number): Promise<Server> {
    // The collation is not read from `@@collation_database`, which MySQL forgets at a reset.
    const [{ version, folds, mode, sortBuffer, collation }] = (await this.select<ServerRow>(
      `SELECT @@version AS version, @@lower_case_table_names AS folds, @@sql_mode AS mode,
        @@sort_buffer_size AS sortBuffer,
        (SELECT DEFAULT_COLLATION_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = DATABASE()) AS collation
      LIMIT 1`,
    )) as [ServerRow];
    const label = /mariadb/i.test(version) ? 'MariaDB' : 'MySQL';
    const limitMs = Math.ceil(timeoutMs) + SERVER_DELAY_MS;
    // Strict mode makes it an error for a recursive CTE to cut text to the width of its first row.
    const modes = ['STRICT_ALL_TABLES', 'IGNORE_SPACE', 'NO_UNSIGNED_SUBTRACTION'];
    if (mode.includes('ONLY_FULL_GROUP_BY')) modes.push('ONLY_FULL_GROUP_BY');
    const settings = [
      // With another collation than the columns', comparing one to CAST(… AS CHAR) is an error.
      `NAMES utf8mb4${/^utf8mb4_\w+$/.test(collation ?? '') ? ` COLLATE ${collation}` : ''}`,
      `sql_mode = '${modes.join()}', time_zone = '+00:00', lc_time_names = 'en_US', autocommit = 1`,
      // By default a quotient has four decimals, so 1/30000 is 0.0000.
      'div_precision_increment = 10',
      `group_concat_max_len = ${GROUP_CONCAT_BYTES}, sql_select_limit = 18446744073709551615, sql_auto_is_null = 0`,
      `max_sort_length = ${SORT_KEY_BYTES}, sort_buffer_size = ${Math.max(Number(sortBuffer), SORT_BUFFER_BYTES)}`,
      'sql_notes = 0, sql_quote_show_create = 1',
      // MySQL keeps 1,024 warnings, and lets only an administrator change that. MariaDB keeps 64.
      label === 'MariaDB'
        ? `max_statement_time = ${limitMs / 1000}, max_recursive_iterations = ${MAX_ITERATIONS}, max_error_count = 65535`
        : `max_execution_time = ${limitMs}, cte_max_recursion_depth = ${MAX_ITERATIONS}`,
    ];
    await this.select(`SET ${settings.join(', ')}`);
    // This is set for the session, since DDL would commit a read-only transaction and go on. The level is not
    // SERIALIZABLE, which would lock what it reads.
    await this.select('SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY');
    return { label, foldsTableNames: Number(folds) !== 0 };
  }

  /**
   * Kills the session's statements until `work` settles, since closing a socket stops nothing and a KILL that arrives
   * between two statements is lost. It never rejects: if the server cannot be reached or does not obey, it returns
   * false, and the statement is left to the server's time limit.
   */
  async interrupt(work: Promise<unknown>): Promise<boolean> {
    // The server answers a killed statement before it has cleaned up after it, and a ping only afterwards.
    const settled = Promise.allSettled([work])
      .then(() => (this.reusable ? undefined : this.connection.promise().ping()))
      .catch(() => {})
      .then(() => true);
    const settlesSoon = () => Promise.race([settled, sleep(KILL_INTERVAL_MS, false)]);
    if (await settlesSoon()) return true;
    this.reusable = false;
    const patience = AbortSignal.timeout(KILL_PATIENCE_MS);
    const killer = await createConnection({ ...this.#options, connectTimeout: KILL_PATIENCE_MS }).catch(() => null);
    if (!killer) return false;
    killer.on('error', () => {});
    const kill = { sql: `KILL QUERY ${this.connection.threadId}`, timeout: KILL_PATIENCE_MS };
    let stopped = false;
    while (!stopped && !patience.aborted) {
      await killer.query(kill).catch(() => {});
      stopped = await settlesSoon();
    }
    if (stopped) await killer.end().catch(() => {});
    else killer.destroy();
    return stopped;
  }
}

const DEFAULT_PORT = 3306;
/** The driver's own forms of `ssl`: its options in JSON, or the name of its one profile. */
const DRIVER_SSL = /^\s*\{|^Amazon RDS$/;

/**
 * The driver's options for each way to connect that the URL allows: with TLS, and without. The URL's other options are
 * left out, since they could change how values are read, or switch on stacked statements or local files.
 */
function waysToConnect(location: string): PoolOptions[] {
  const { user, password, host, port = DEFAULT_PORT, database, options } = readServerUrl(location);
  const isOn = (name: string) => /^(true|1)$/i.test(options.get(name) ?? '');
  const plain: PoolOptions = {
    user,
    password,
    host,
    port,
    database,
    socketPath: options.get('socketpath') ?? options.get('socket') ?? options.get('unixsocket'),
    connectTimeout: connectTimeoutMs(Number(options.get('connecttimeout'))),
    allowPublicKeyRetrieval: isOn('allowpublickeyretrieval'),
    serverPublicKey: options.get('serverpublickey'),
    enableCleartextPlugin: isOn('enablecleartextplugin'),
    flags: ['-LOCAL_FILES'],
    maxAllowedPacket: MAX_ROW_BYTES,
    rowsAsArray: true,
    supportBigNumbers: true,
    bigNumberStrings: true,
    dateStrings: true,
    jsonStrings: true,
  };
  const ssl = options.get('ssl') ?? '';
  if (DRIVER_SSL.test(ssl)) return [{ ...plain, ssl: ssl.includes('{') ? parseDriverSsl(ssl) : ssl }];

  const { files, mode: asked } = readTlsRequest(options);
  // These are the defaults of MySQL's own client.
  const mode = asked ?? (files.ca ? 'verify-ca' : files.key ? 'require' : plain.socketPath ? 'disable' : 'prefer');
  if (mode === 'disable') return [plain];
  const { rejectUnauthorized } = tlsOptions(mode, files);
  const verifyIdentity = mode === 'verify-full';
  const secure: PoolOptions = { ...plain, ssl: { ...files, rejectUnauthorized, verifyIdentity } };
  // The driver does not tell Node which address to look for in the certificate, and Node then looks for "localhost".
  if (verifyIdentity && isIP(host) && !plain.socketPath) {
    secure.stream = () => Object.assign(connect({ host, port, noDelay: true, keepAlive: true }), { _host: host });
  }
  if (mode === 'allow') return [plain, secure];
  return mode === 'prefer' ? [secure, plain] : [secure];
}

/** The driver counts milliseconds, and Prisma and Python count seconds. Nobody means a wait of under 100 ms. */
function connectTimeoutMs(given: number): number | undefined {
  if (!(given > 0)) return undefined;
  return given < 100 ? given * 1000 : given;
}

function parseDriverSsl(json: string): SslOptions {
  try {
    return z.looseObject({}).parse(JSON.parse(json));
  } catch {
    throw new ConnectionFault(
      'has an ssl option in its URL that is not valid JSON. Put the URL in single quotes, or use ssl-mode=VERIFY_IDENTITY',
    );
  }
}
