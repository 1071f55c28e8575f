import { existsSync, realpathSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { isUrl } from '../engines/open-engine.ts';
import { parseServerUrl, type ServerUrl } from '../network/server-url.ts';

/** Hosts that serve many customers, each with the part of a user's name that says which one is meant. */
const SHARED_HOSTS: [host: RegExp, tenant: RegExp][] = [
  // `role.project`, which PlanetScale may follow with `|replica`. Its MySQL gives each user one branch.
  [/\.(pooler\.supabase\.com|psdb\.cloud)$/i, /[^.|]+(?=\||$)/],
  [/\.tidbcloud\.com$/i, /^[^.]+(?=\.)/],
  [/(^|\.)db\.prisma\.io$/i, /.+/],
  // Supabase's pooler, wherever else it runs.
  [/./, /(?<=^postgres\.).+/],
];
/** How Supabase, Neon and CockroachDB name a customer in PostgreSQL's `options`. */
const TENANT_OPTION = /(?<=\b(?:reference|endpoint|project|cluster)=)\S+/;
/** These options overrule the URL's own host, port or database. */
const ADDRESS_OPTIONS = ['host', 'port', 'dbname', 'socketpath', 'socket', 'unixsocket'];

/** A URL as it is, or a path that no longer depends on the working folder. */
export function absolute(location: string): string {
  return isUrl(location) ? location : resolve(location.replace(/^~(?=[\\/])/, homedir));
}

/** The same for two spellings of one database, and different for two databases. It holds no password. */
export function identity(location: string): string {
  const url = parseServerUrl(location);
  const details = url ? detailsBeyondAddress(url).toString() : '';
  return details ? `${address(location)}?${details}` : address(location);
}

/** A file's real path, or a URL's engine, host, port and path. Several databases may share one. */
export function address(location: string): string {
  const path = absolute(location);
  if (!isUrl(location)) return existsSync(path) ? realpathSync(path) : path;
  const url = parseServerUrl(location);
  if (!url) return location.replace(/:\/\/.*@/s, '://');
  const host = (isIPv6(url.host) ? `[${url.host}]` : encodeURIComponent(url.host)).toLowerCase();
  const port = url.port === undefined || url.port === 5432 || url.port === 3306 ? '' : `:${url.port}`;
  const engine = url.scheme.startsWith('postgres') ? 'postgres' : 'mysql';
  return `${engine}://${host.replace('localhost', '127.0.0.1')}${port}/${url.path}`;
}

function detailsBeyondAddress({ scheme, host, user, database, options }: ServerUrl): URLSearchParams {
  const details = new Map(ADDRESS_OPTIONS.map((name) => [name, options.get(name)]));
  // PostgreSQL's default database is the one named after the user.
  if (scheme.startsWith('postgres') && !database && !options.has('dbname')) details.set('dbname', user);
  const tenantInUser = SHARED_HOSTS.find(([pattern]) => pattern.test(host))?.[1];
  details.set('tenant', TENANT_OPTION.exec(options.get('options') ?? '')?.[0] ?? tenantInUser?.exec(user)?.[0]);
  return new URLSearchParams(
    [...details].flatMap(([name, value]): [string, string][] => (value ? [[name, value]] : [])),
  );
}
