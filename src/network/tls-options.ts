import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import tls from 'node:tls';
import { UserError } from '../core/errors.ts';
import { ConnectionFault } from './connection-fault.ts';

/** libpq's names. `allow` and `prefer` use TLS or not, as the server demands; `require` encrypts but checks nothing. */
export type TlsMode = 'disable' | 'allow' | 'prefer' | 'require' | 'verify-ca' | 'verify-full';

/** What a URL asks of TLS. The mode is undefined if it does not say. */
export interface TlsRequest {
  mode: TlsMode | undefined;
  files: { ca?: Buffer | string[]; cert?: Buffer; key?: Buffer; pfx?: Buffer; crl?: Buffer; passphrase?: string };
}

const MODE_SPELLINGS: [TlsMode, RegExp][] = [
  ['disable', /^(disabled?|false|0)$/],
  ['allow', /^allow$/],
  ['prefer', /^prefer(red)?$/],
  ['require', /^(required?|noverify|skipverify|trust)$/],
  ['verify-ca', /^verifyca$/],
  ['verify-full', /^(verifyfull|verifyidentity|true|1)$/],
];

/**
 * The options of Prisma, JDBC, Python's drivers and Go's, as `name=value`. The first that a URL has decides the mode.
 * Where an entry gives no mode, the option's own value is the mode.
 */
const MODE_OPTIONS: [option: RegExp, mode?: TlsMode][] = [
  [/^sslaccept=strict$/, 'verify-full'],
  [/^sslmode=/],
  [/^(sslverifyidentity|sslcheckhostname)=(true|1)$|^sslcertreqs=(cert)?(required|optional)$/, 'verify-full'],
  [/^usessl=false$|^ssldisabled=(true|1)$/, 'disable'],
  [/^(sslverifycert|verifyservercertificate)=(true|1)$/, 'verify-ca'],
  [/^sslaccept=acceptinvalidcerts$|^sslcertreqs=(cert)?none$|^sslfactory=.*nonvalidatingfactory$/, 'require'],
  [/^(ssl|tls)=/],
  [/^(usessl|requiressl)=true$/, 'require'],
  [/^sslnegotiation=direct$/, 'verify-full'],
];
/** These tune TLS or turn a check off, and do not ask for it. */
const TUNING = /=(false|0)$|^(sslsni|sslcompression|sslnegotiation|sslm..protocolversion|enabled\w+|tlsversions?)=/;
/** Providers give the path that one system has for its public authorities, and other systems lack it. */
const SYSTEM_BUNDLE = /^\/etc\/(ssl|pki)\/(.*\/)?(cert\.pem|ca-(bundle|certificates)\.(crt|pem))$/;

export function readTlsRequest(options: Map<string, string>): TlsRequest {
  const path = (...names: string[]) => names.map((name) => options.get(name)).find(Boolean);
  const key = path('sslkey', 'sslkeyfile');
  const cert = path('sslcert', 'sslcertfile');
  // For Prisma, which has no sslkey, sslcert is the server's authority.
  const ca = path('sslrootcert', 'sslca', 'sslcacerts', 'serversslcert') ?? (key ? undefined : cert);
  const isPublic = ca === 'system' || (ca !== undefined && SYSTEM_BUNDLE.test(ca) && !existsSync(ca));
  const files = {
    ca: isPublic ? publicAuthorities() : readFile(ca),
    cert: key ? readFile(cert) : undefined,
    key: readFile(key),
    pfx: readFile(path('sslidentity')),
    crl: readFile(path('sslcrl')),
    passphrase: options.get('sslpassword'),
  };
  const pairs = [...options].map(([name, value]) => `${name}=${value.toLowerCase().replace(/[-_]/g, '')}`);
  const mode = chooseMode(pairs);
  // Anyone can get a certificate from a public authority, so only the name in it proves anything.
  if (ca === 'system' && mode !== 'disable') return { mode: 'verify-full', files };
  // Ignoring a mistyped `sslmode=require` could send the data in the clear.
  const isUnclear = pairs.some((pair) => /^[^=]*(ssl|tls)/.test(pair) && !TUNING.test(pair));
  if (!mode && isUnclear && !ca && !files.key && !files.pfx) throw unknownOption();
  return { mode, files };
}

/** Node's options for a connection that uses TLS. As in libpq, an authority that is given is always checked. */
export function tlsOptions(mode: TlsMode, files: TlsRequest['files']): tls.ConnectionOptions {
  const rejectUnauthorized = mode.startsWith('verify') || files.ca !== undefined;
  return { ...files, rejectUnauthorized, ...(mode !== 'verify-full' && { checkServerIdentity: () => undefined }) };
}

/**
 * `allow` and `prefer` have two ways to connect: with TLS and without. If the server turns down the first of `ways`,
 * this tries the other, and moves it to the front once it has worked. If both fail, it rejects with both errors.
 */
export async function connectEitherWay<Way, Connection>(
  ways: Way[],
  connect: (way: Way) => Promise<Connection>,
  mayWorkOtherwise: (error: unknown) => boolean,
): Promise<Connection> {
  const errors: unknown[] = [];
  for (const way of [...ways]) {
    try {
      const connection = await connect(way);
      if (ways[0] !== way) ways.reverse();
      return connection;
    } catch (error) {
      if (!mayWorkOtherwise(error)) throw error;
      errors.push(error);
    }
  }
  throw new AggregateError(errors);
}

function chooseMode(pairs: string[]): TlsMode | undefined {
  for (const [option, mode] of MODE_OPTIONS) {
    const pair = pairs.find((one) => option.test(one));
    if (!pair) continue;
    const chosen = mode ?? MODE_SPELLINGS.find(([, spelling]) => spelling.test(pair.replace(option, '')))?.[0];
    if (!chosen) throw unknownOption();
    return chosen;
  }
  return undefined;
}

function unknownOption(): ConnectionFault {
  return new ConnectionFault(
    'has a TLS option in its URL that is not understood. Use sslmode=disable, prefer, require, verify-ca or verify-full',
  );
}

/** Applies NODE_EXTRA_CA_CERTS from `.env`. Node itself reads it only from the environment, and only when it starts. */
export function trustAuthority(path: string): void {
  if (!tls.setDefaultCACertificates) {
    throw new UserError(
      'This Node.js cannot take NODE_EXTRA_CA_CERTS from .env. Set it in the environment, or upgrade.',
    );
  }
  try {
    const added = readFileSync(path, 'utf8').match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g);
    if (!added) throw new Error('it holds no certificate');
    tls.setDefaultCACertificates([...tls.getCACertificates('default'), ...added]);
  } catch (error) {
    throw new UserError(`NODE_EXTRA_CA_CERTS must name a PEM file of certificates (${String(error)}).`);
  }
}

/** The authorities of Node and of the operating system. Before Node 22.15 it is undefined, which means Node's alone. */
function publicAuthorities(): string[] | undefined {
  if (!tls.getCACertificates) return undefined;
  return [...tls.getCACertificates('default'), ...tls.getCACertificates('system')];
}

function readFile(path: string | undefined): Buffer | undefined {
  if (path === undefined) return undefined;
  try {
    return readFileSync(path.replace(/^~(?=[\\/])/, homedir));
  } catch (error) {
    // The system's message is left out, since it quotes a part of the URL.
    if (!(error instanceof Error && 'code' in error)) throw error;
    throw new ConnectionFault(
      'has a URL that names a certificate or key file that cannot be read. Check the path, and in a container, mount the file',
    );
  }
}
