import pg from 'pg';

/** Where the store lives in a PostgreSQL database. No question may read it. */
export const STORE_SCHEMA = 'askrows';

const CONNECT_TIMEOUT_MS = 10_000;

/** By the start of a SQLSTATE or of a Node error code. */
const FAULTS: [code: RegExp, reason: string][] = [
  [/^28P01/, "refused the password. Check the URL's user and password"],
  [/^28/, "refused the login. Check the URL's user and sslmode, and the server's pg_hba.conf"],
  [/^3D000/, "has no database of that name. Check the URL's last part"],
  [/^42501/, 'denied the login a right that it needs. Check its grants'],
  [/^53300/, 'has no connection to spare. Try again in a moment'],
  [/^(57P|ECONNRESET|EPIPE)/, 'closed the connection, or is restarting. Try again in a moment'],
  [/^(ENOTFOUND|EAI_)/, "was not found. Check the URL's host"],
  [/^(ECONNREFUSED|E\w+UNREACH|ETIMEDOUT)/, "cannot be reached. Check that it is running, and the URL's host and port"],
  [/^ENOENT/, 'cannot be reached, as a socket or a certificate file that the URL names is missing'],
  [
    /CERT|^UNABLE_TO_|^ERR_(TLS|SSL)/,
    'has a certificate that is not trusted. Add sslrootcert=<its CA file> to the URL',
  ],
  [/^ERR_INVALID_URL/, 'has a URL that cannot be read. Percent-encode any special characters in the password'],
];

/** A broken connection, a shutdown or start-up, and a full server. A container's name is unknown while it restarts. */
const OUTAGE_CODES = /^(08(?!P01)|57P0[1235]|53300|ECONN|EPIPE|ENOTFOUND|EAI_|E\w+UNREACH|ETIMEDOUT)/;

export function openPool(url: string, config: pg.PoolConfig): pg.Pool {
  const pool = new pg.Pool({
    connectionString: url,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    ...config,
  });
  // An error event without a listener ends the process. The pool drops a dead connection, and its queries reject.
  pool.on('error', () => {});
  pool.on('connect', (client) => client.on('error', () => {}));
  return pool;
}

/** Whether an error of the driver means that the server is away, and not that something has to be put right. */
export function isServerAway(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  const { code, syscall }: NodeJS.ErrnoException = error;
  // The driver gives no code when a connection ends or times out. A stopped server removes its Unix socket.
  if (code === undefined) return error.name === 'Error';
  return OUTAGE_CODES.test(code) || (code === 'ENOENT' && syscall === 'connect');
}

/** Why a server could not be used. The driver's own words are left out, since they may quote the URL. */
export function serverFault(error: unknown): string {
  const { code } = error as NodeJS.ErrnoException;
  const other = code ? `could not be used (error ${code})` : 'did not answer, or did not accept the connection';
  const reason = FAULTS.find(([pattern]) => pattern.test(code ?? ''))?.[1];
  return `The PostgreSQL server ${reason ?? `${other}. Check the server, and the URL's password and sslmode`}.`;
}
