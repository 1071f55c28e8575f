import { existsSync, realpathSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { isUrl } from '../engines/open-engine.ts';
import { parseServerUrl } from '../network/server-url.ts';

/** A URL as it is, or a path that no longer depends on the working folder. */
export function absolute(location: string): string {
  return isUrl(location) ? location : resolve(location.replace(/^~(?=[\\/])/, homedir));
}

/** The same for two spellings of one database. It holds no user or password. */
export function identity(location: string): string {
  const path = absolute(location);
  if (!isUrl(location)) return existsSync(path) ? realpathSync(path) : path;
  const url = parseServerUrl(location);
  if (!url) return location.replace(/:\/\/.*@/s, '://');
  const host = (isIPv6(url.host) ? `[${url.host}]` : encodeURIComponent(url.host)).toLowerCase();
  const port = url.port === undefined || url.port === 5432 || url.port === 3306 ? '' : `:${url.port}`;
  const engine = url.scheme.startsWith('postgres') ? 'postgres' : 'mysql';
  return `${engine}://${host.replace('localhost', '127.0.0.1')}${port}/${url.path}`;
}
