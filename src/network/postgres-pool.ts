import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import pg from 'pg';
import { ConnectionFault, networkFault, PASSWORD_ADVICE } from './connection-fault.ts';
import { readServerUrl, type ServerUrl } from './server-url.ts';
import { connectEitherWay, readTlsRequest, type TlsMode, type TlsRequest, tlsOptions } from './tls-options.ts';

/** Where the store lives in a PostgreSQL database. No question may read it. */
export const STORE_SCHEMA = 'askrows';

const CONNECT_TIMEOUT_SECONDS = 10;
/** askrows sets these for each transaction or has no use for them, and a pooler refuses them at the start. */
const NEEDLESS_SETTINGS =
  /(?<=^|\s)(-c\s*|--)(search.path|timezone|datestyle|client.encoding|extra.float.digits|jit|\w*timeout)=(\\.|\S)*/gi;

const REFUSED_BY_POOLER = /authentication failed|no such database|unsupported startup parameter/;
const NO_TLS = /does not support SSL|error establishing an SSL/;
/** Each pattern is tried on "SQLSTATE message": the driver's own errors have no code, and poolers use only one. */
const FAULTS: [pattern: RegExp, reason: string, isTemporary?: boolean][] = [
  [NO_TLS, 'does not offer the TLS that its URL asks for. Check the port, or turn TLS on, or use sslmode=prefer'],
  [/client password must be/, `asks for a password, and its URL has none. ${PASSWORD_ADVICE}`],
  [
    /^28P01|^(08P01|XX000) .*(password|SASL) authentication failed/,
    `refused the password. Check the URL's user and password. ${PASSWORD_ADVICE}`,
  ],
  [
    /^\S+ unsupported startup parameter/,
    'is behind a pooler that refuses start-up options. Remove options= from its URL',
  ],
  [/^(08P01|XX000) .*(SSL|TLS|insecure)/, 'requires TLS. Use sslmode=require or verify-full in its URL'],
  [/^28|^XX000 Tenant or user/, "refused the login. Check the URL's user and sslmode, and the server's pg_hba.conf"],
  [/^3D000|^08P01 no such database/, "has no database of that name. Check the URL's last part"],
  [/^42501/, 'denied the login a right that it needs. Check its grants'],
  [/^53300|^08P01 no more connections/, 'has no connection to spare. Try again in a moment', true],
  [
    /^(08(?!P01)|57P0[1235]|ECONN|EPIPE)|^undefined (Connection terminated|Client .*not queryable|Cannot use a pool)/,
    'closed the connection, or is restarting. Try again in a moment',
    true,
  ],
  [/^undefined .*timeout/, "did not answer. Check that it is running, and the URL's host and port", true],
];

/** Connections to the server at a URL, whose options mean what they mean to libpq. */
export class PostgresPool {
  /** There is one pool for each way to connect that the URL allows: with TLS, and without. */
  readonly #pools: pg.Pool[];
  #hasConnected = false;

  /** Throws a `ConnectionFault` for a URL that cannot be used. */
  constructor(location: string, config: pg.PoolConfig) {
    const url = readServerUrl(location);
    const common = { ...config, ...connectionConfig(url, config) };
    this.#pools = waysToConnect(url, common.host).map((way) => {
      const pool = new pg.Pool({ ...common, ...way });
      // An error event without a listener ends the process. The pool drops a dead connection, and its queries reject.
      pool.on('error', () => {});
      return pool.on('connect', (client) => client.on('error', () => {}));
    });
  }

  get hasIdleConnection(): boolean {
    return Boolean(this.#pools[0]?.idleCount);
  }

  /** Rejects with a `ConnectionFault`. */
  async connect(): Promise<pg.PoolClient> {
    try {
      const client = await connectEitherWay(this.#pools, (pool) => pool.connect(), mayWorkOtherwise);
      this.#hasConnected = true;
      return client;
    } catch (error) {
      // If both ways failed, the server's lack of TLS is not the cause, so the other error is reported.
      const errors: unknown[] = error instanceof AggregateError ? error.errors : [error];
      throw postgresFault(errors.find((one) => !NO_TLS.test(String(one))) ?? errors[0], this.#hasConnected);
    }
  }

  async end(): Promise<void> {
    await Promise.all(this.#pools.filter((pool) => !pool.ending).map((pool) => pool.end()));
  }
}

/** Whether an error of the driver means that the server is away, and not that a setting has to be corrected. */
export function isServerAway(error: unknown): boolean {
  return postgresFault(error).isTemporary;
}

/** Why a server could not be used. The driver's own words are left out, since they may quote the URL. */
export function serverFault(error: unknown): string {
  return `The PostgreSQL server ${postgresFault(error).message}.`;
}

function postgresFault(error: unknown, hasConnected = true): ConnectionFault {
  const isFromServer = error instanceof pg.DatabaseError;
  const fault = !isFromServer && networkFault(error, { hasConnected, authorityOption: 'sslrootcert' });
  if (fault) return fault;
  const { code, message }: Partial<NodeJS.ErrnoException> = error instanceof Error ? error : {};
  const [, reason, isTemporary] = FAULTS.find(([pattern]) => pattern.test(`${code} ${message}`)) ?? [];
  const other = `could not be used${code ? ` (error ${code})` : ''}. Check the server, and the URL's password and sslmode`;
  return new ConnectionFault(reason ?? other, { isTemporary });
}

/** Whether trying with TLS switched on or off might help. It cannot help a wrong password or database, or an outage. */
function mayWorkOtherwise(error: unknown): boolean {
  const isWrong =
    error instanceof pg.DatabaseError &&
    (/^(28P01|3D000)/.test(error.code ?? '') || REFUSED_BY_POOLER.test(error.message));
  return !isWrong && !isServerAway(error);
}

/** Options that only another client understands, such as Prisma's `pgbouncer` and `schema`, are left out. */
function connectionConfig(url: ServerUrl, defaults: pg.PoolConfig): pg.PoolConfig {
  const { user, password, options } = url;
  return {
    user,
    password,
    host: options.get('host') ?? (url.host || process.env.PGHOST),
    port: Number(options.get('port')) || url.port,
    database: options.get('dbname') ?? url.database,
    options: options.get('options')?.replace(NEEDLESS_SETTINGS, '').trim(),
    application_name: options.get('applicationname') ?? defaults.application_name,
    connectionTimeoutMillis: 1000 * Math.max(Number(options.get('connecttimeout')) || 0, CONNECT_TIMEOUT_SECONDS),
    keepAlive: true,
  };
}

function waysToConnect({ options }: ServerUrl, host = ''): pg.PoolConfig[] {
  const { mode, files } = readTlsMode(options);
  const binding = options.get('channelbinding');
  const isDirect = options.get('sslnegotiation') === 'direct';
  const plain = { ssl: false };
  const secure: pg.PoolConfig = {
    ssl: tlsOptions(mode, files),
    sslnegotiation: isDirect ? 'direct' : undefined,
    enableChannelBinding: binding === 'prefer' || binding === 'require',
  };
  // A Unix socket has no TLS.
  const isPlain = mode === 'disable' || host.startsWith('/');
  if (binding === 'require') {
    if (isPlain) throw noChannelBinding();
    return [{ ...secure, Client: ChannelBoundClient, onConnect: ChannelBoundClient.check }];
  }
  if (isPlain) return [plain];
  if (mode === 'allow' && !isDirect) return [plain, secure];
  return mode === 'prefer' && !isDirect ? [secure, plain] : [secure];
}

/** Reads a URL's TLS options. As in libpq, PGSSLMODE, PGSSLROOTCERT and ~/.postgresql/root.crt supply the defaults. */
function readTlsMode(options: ServerUrl['options']): TlsRequest & { mode: TlsMode } {
  const asked = readTlsRequest(options);
  const { PGSSLMODE, PGSSLROOTCERT } = process.env;
  const hasFiles = Object.values(asked.files).some(Boolean);
  const sslmode = asked.mode ?? (hasFiles ? 'verify-full' : PGSSLMODE || 'prefer');
  const completed = new Map([...options, ['sslmode', sslmode]]);
  if (!asked.files.ca && sslmode.startsWith('verify')) {
    const usualFile = join(homedir(), '.postgresql', 'root.crt');
    // Without an authority, libpq would refuse. We take the public ones, and then always check the name.
    completed.set('sslrootcert', PGSSLROOTCERT || (existsSync(usualFile) ? usualFile : 'system'));
  }
  const { mode = 'prefer', files } = readTlsRequest(completed);
  return { mode, files };
}

/**
 * A client that enforces `channel_binding=require`. The driver binds the login to the TLS session if it can, but would
 * also hand the password to a server that cannot, or trust one that asks for none.
 */
class ChannelBoundClient extends pg.Client {
  #isBound = false;

  constructor(config?: pg.ClientConfig) {
    super(config);
    const hangUp = () => this.connection.stream.destroy(noChannelBinding());
    this.connection
      .on('authenticationCleartextPassword', hangUp)
      .on('authenticationMD5Password', hangUp)
      .on('authenticationSASL', ({ mechanisms }) => mechanisms.includes('SCRAM-SHA-256-PLUS') || hangUp())
      .on('authenticationSASLFinal', () => {
        this.#isBound = true;
      });
  }

  static check(client: pg.ClientBase): void {
    if (!(#isBound in client && client.#isBound)) throw noChannelBinding();
  }
}

function noChannelBinding(): ConnectionFault {
  return new ConnectionFault(
    'cannot meet channel_binding=require, which needs TLS and a SCRAM password. Check the host, or remove that option',
  );
}
