import { connect, isIP } from 'node:net';
import type { PoolOptions, SslOptions } from 'mysql2';
import { z } from 'zod';
import { ConnectionFault } from '../../network/connection-fault.ts';
import { readServerUrl } from '../../network/server-url.ts';
import { readTlsRequest, tlsOptions } from '../../network/tls-options.ts';

/** The driver holds a whole row before we see it, and a server may send one of a gigabyte. */
export const MAX_ROW_BYTES = 32 * 2 ** 20;

const DEFAULT_PORT = 3306;
/** The driver's own forms of `ssl`: its options in JSON, or the name of its one profile. */
const DRIVER_SSL = /^\s*\{|^Amazon RDS$/;

/**
 * The driver's options for each way to connect that the URL allows: with TLS, and without. The URL's other options are
 * left out, since they could change how values are read, or switch on stacked statements or local files.
 */
export function waysToConnect(location: string): PoolOptions[] {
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
  const secure: PoolOptions = {
    ...plain,
    ssl: { ...files, rejectUnauthorized, verifyIdentity: mode === 'verify-full' },
  };
  // The driver does not tell Node which address to look for in the certificate, and Node then looks for "localhost".
  if (mode === 'verify-full' && isIP(host) && !plain.socketPath) {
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
