import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from 'mysql2';
import { createConnection, type PoolOptions } from 'mysql2/promise';
import type { Server } from './dialect.ts';

/** The server's own limit is for when we are gone or cannot reach it, so it comes just after ours. */
const SERVER_DELAY_MS = 250;
const KILL_INTERVAL_MS = 25;
const KILL_PATIENCE_MS = 5000;
/** The most that either server allows. The time limit bounds recursion instead. */
const MAX_ITERATIONS = 4_294_967_295;
const GROUP_CONCAT_BYTES = 16 * 2 ** 20;
/** Values that agree for this long are sorted and partitioned as equal. By default that takes only 1,024 bytes. */
const SORT_KEY_BYTES = 16 * 2 ** 10;
/** A sort fails unless its buffer holds 15 rows of keys. */
const SORT_BUFFER_BYTES = 8 * 2 ** 20;

interface ServerRow {
  version: string;
  folds: string;
  mode: string;
  sortBuffer: string;
  /** Not `@@collation_database`, which MySQL forgets when a connection is reset. */
  collation: string | null;
}

/** One borrowing of a connection, from setting it up to stopping its work. */
export class Session {
  readonly connection: Connection;
  readonly #options: PoolOptions;
  /** A KILL that arrives late could hit the next borrower's statement. */
  reusable = true;

  constructor(connection: Connection, options: PoolOptions) {
    this.connection = connection;
    this.#options = options;
  }

  async select<Row>(sql: string, values?: unknown[]): Promise<Row[]> {
    const [rows] = await this.connection.promise().query({ sql, rowsAsArray: false }, values);
    return rows as Row[];
  }

  /** Makes the session read-only and limited, with one reading of SQL text whatever the server's defaults. */
  async setUp(timeoutMs: number): Promise<Server> {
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
    // For the session, since DDL would commit a read-only transaction and go on. SERIALIZABLE would lock what it reads.
    await this.select('SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY');
    return { label, foldsTableNames: Number(folds) !== 0 };
  }

  /**
   * Kills the session's statements until `work` settles, since closing a socket stops nothing and a KILL that arrives
   * between two statements is lost. False means that it is left to the server's time limit.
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
