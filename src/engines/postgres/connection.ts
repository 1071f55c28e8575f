import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import type pg from 'pg';
import { PostgresPool } from '../../network/postgres-pool.ts';
import { timeoutError } from '../engine.ts';
import { connectionError } from './errors.ts';

const MAX_CONNECTIONS = 8;
/** A request to cancel is dropped if it arrives between two statements, so it is repeated. */
const CANCEL_EVERY_MS = 100;
/** How long a server may take to stop or tidy up before it is hung up on, and left to its own time limit. */
const GRACE_MS = 3000;
const CANCEL_REQUEST_CODE = 80877102;

/** Starts the transaction. Its settings are local, so they hold behind a pooler and end with the transaction. */
const begin = (timeoutMs: number) => `
  BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
  SET LOCAL statement_timeout = ${timeoutMs}; SET LOCAL idle_in_transaction_session_timeout = ${timeoutMs + GRACE_MS};
  SET LOCAL search_path = pg_catalog, pg_temp; SET LOCAL standard_conforming_strings = on;
  SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = postgres;
  SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = hex; SET LOCAL client_min_messages = error;
  SET LOCAL jit = off`;
/** A function behind a view may have taken an advisory lock, which a rollback keeps. */
const END = 'ROLLBACK; SELECT pg_catalog.pg_advisory_unlock_all()';

/** Lends connections, each inside a read-only transaction that is rolled back afterwards. */
export class SessionPool {
  readonly #pool: PostgresPool;
  // Callers wait here for a connection, since the pool's own queue gives up at the time limit for connecting.
  readonly #queue = new PQueue({ concurrency: MAX_CONNECTIONS });

  constructor(url: string) {
    try {
      this.#pool = new PostgresPool(url, { application_name: 'askrows', max: MAX_CONNECTIONS });
    } catch (error) {
      throw connectionError(error);
    }
  }

  async use<T>(work: (client: pg.PoolClient) => Promise<T>, timeoutMs: number, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(timeoutError(timeoutMs)), timeoutMs);
    const stop = signal ? AbortSignal.any([signal, deadline.signal]) : deadline.signal;
    const { promise, resolve, reject } = Promise.withResolvers<T>();
    // Until there is a connection, a stop can reject at once, since no work has started on the server.
    const giveUp = () => reject(stop.reason);
    stop.addEventListener('abort', giveUp);
    const run = async () => {
      stop.throwIfAborted();
      const client = await this.#begin(Math.ceil(timeoutMs));
      stop.removeEventListener('abort', giveUp);
      return runToEnd(client, work, stop);
    };
    this.#queue.add(run).then(resolve, reject);
    return promise.finally(() => clearTimeout(timer));
  }

  async close(): Promise<void> {
    await this.#pool.end();
  }

  /** Idle connections may have died unnoticed, as in a restart, so a failure on one moves on to the next. */
  async #begin(timeoutMs: number): Promise<pg.PoolClient> {
    for (;;) {
      const wasIdle = this.#pool.hasIdleConnection;
      let client: pg.PoolClient | undefined;
      try {
        client = await this.#pool.connect();
        await promptly(client, begin(timeoutMs));
        return client;
      } catch (error) {
        client?.release(true);
        if (!wasIdle || !client) throw connectionError(error);
      }
    }
  }
}

/** Runs `work`, cancels it on the server if `stop` aborts, and then rolls back and releases the connection. */
async function runToEnd<T>(client: pg.PoolClient, work: (client: pg.PoolClient) => Promise<T>, stop: AbortSignal) {
  let isOver = false;
  const over = Promise.withResolvers<void>();
  let cancelling: Promise<void> | undefined;
  const keepCancelling = async () => {
    const hangUp = setTimeout(() => client.connection.stream.destroy(), GRACE_MS);
    while (!isOver) await Promise.all([cancel(client), Promise.race([sleep(CANCEL_EVERY_MS), over.promise])]);
    clearTimeout(hangUp);
  };
  const onAbort = () => (cancelling = keepCancelling());
  stop.addEventListener('abort', onAbort);
  try {
    stop.throwIfAborted();
    return await work(client);
  } catch (error) {
    throw stop.aborted ? stop.reason : error;
  } finally {
    isOver = true;
    over.resolve();
    stop.removeEventListener('abort', onAbort);
    await cancelling;
    const isClean = await promptly(client, END).then(Boolean, () => false);
    if (!isClean) await cancel(client);
    // A late request to cancel must not hit the next query.
    client.release(!isClean || stop.aborted);
  }
}

/** Runs a statement that should take no time, and hangs up if the server does not answer. */
async function promptly(client: pg.PoolClient, sql: string): Promise<pg.QueryResult> {
  const hangUp = setTimeout(() => client.connection.stream.destroy(), GRACE_MS);
  return client.query(sql).finally(() => clearTimeout(hangUp));
}

/** What a `pg` client holds beyond its declared type. */
type BackendKey = { host: string; port: number; processID: number; secretKey: number };

/**
 * The protocol's CancelRequest, which `pg` sends only through a deprecated call that cannot report a failure. Unlike
 * pg_cancel_backend, it needs no free connection and passes through poolers. Resolves when the server has acted.
 */
function cancel(client: pg.PoolClient): Promise<void> {
  const { host, port, processID, secretKey } = client as pg.PoolClient & BackendKey;
  const request = Buffer.alloc(16);
  for (const [index, value] of [16, CANCEL_REQUEST_CODE, processID, secretKey].entries()) {
    request.writeInt32BE(value, index * 4);
  }
  return new Promise((resolve) => {
    const socket = connect(host.startsWith('/') ? { path: `${host}/.s.PGSQL.${port}` } : { host, port });
    socket.setTimeout(GRACE_MS, () => socket.destroy());
    // A request that fails is sent again by the caller, and the server's own time limit stands behind both.
    socket.on('error', () => {}).on('close', () => resolve());
    socket.resume().write(request);
  });
}
