import { once } from 'node:events';
import { promisify } from 'node:util';
import { createPool, type Pool, type PoolConnection, type PoolOptions } from 'mysql2';
import { connectEitherWay } from '../../network/tls-options.ts';
import { QueryError } from '../../sql/query-error.ts';
import { timeoutError } from '../limit-errors.ts';
import { waysToConnect } from './connection-options.ts';
import type { Server } from './dialect.ts';
import { connectionError, mayWorkOtherwise } from './driver-errors.ts';
import { Session } from './session.ts';

/** The driver closes idle connections only when `maxIdle` is under the limit. */
const POOL = { connectionLimit: 8, maxIdle: 4, idleTimeout: 60_000 };

type Work<T> = (session: Session, server: Server) => Promise<T>;

/** Lends read-only sessions that keep nothing from one borrower to the next. */
export class SessionPool {
  /** One for each way to connect that the URL allows. */
  readonly #ways: { options: PoolOptions; pool: Pool }[];
  #hasConnected = false;
  /** Each loan, with the way to stop it. */
  readonly #loans = new Map<Promise<unknown>, AbortController>();

  constructor(location: string) {
    try {
      this.#ways = waysToConnect(location).map((options) => ({ options, pool: createPool({ ...options, ...POOL }) }));
    } catch (error) {
      throw connectionError(error);
    }
  }

  /** The time limit covers the wait for a connection too. */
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
      // The reset frees locks, variables and prepared statements.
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
      connecting.then((late) => late.connection.release()).catch(() => {});
      throw error;
    }
  }
}
