import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { isUrl } from '../engines/open-engine.ts';

/** A URL as it is, or a path that no longer depends on the working folder. */
export function absolute(location: string): string {
  return isUrl(location) ? location : resolve(location.replace(/^~(?=[\\/])/, homedir));
}

/** The same for two spellings of one database. It holds no user or password. */
export function identity(location: string): string {
  const path = absolute(location);
  if (!isUrl(location)) return existsSync(path) ? realpathSync(path) : path;
  const [, scheme = '', host = '', database = ''] = /^(.*?):\/\/(?:.*@)?([^/?]*)\/?([^?]*)/s.exec(location) ?? [];
  const server = host
    .toLowerCase()
    .replace(/:(5432|3306)$/, '')
    .replace('localhost', '127.0.0.1');
  return `${/^postgres/i.test(scheme) ? 'postgres' : 'mysql'}://${server}/${database}`;
}
