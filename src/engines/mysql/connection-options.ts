import type { PoolOptions } from 'mysql2';
import { QueryError } from '../../sql/query-error.ts';

/** Any other option could change how values are read, or switch on stacked statements or local files. */
const URL_OPTIONS = new Set([
  'ssl',
  'socketPath',
  'connectTimeout',
  'allowPublicKeyRetrieval',
  'serverPublicKey',
  'enableCleartextPlugin',
]);

/** The driver holds a whole row before we see it, and a server may send one of a gigabyte. */
export const MAX_ROW_BYTES = 32 * 2 ** 20;

export function connectionOptions(location: string): PoolOptions {
  const url = URL.parse(location);
  if (!url) throw badUrl();
  for (const name of [...url.searchParams.keys()].filter((key) => !URL_OPTIONS.has(key))) {
    // Ignoring another client's `sslmode=required` would send the data in the clear.
    if (/ssl|tls/i.test(name)) throw badUrl();
    url.searchParams.delete(name);
  }
  if (url.searchParams.get('ssl') === 'true') url.searchParams.set('ssl', '{"verifyIdentity":true}');
  return {
    uri: url.href,
    flags: ['-LOCAL_FILES'],
    maxAllowedPacket: MAX_ROW_BYTES,
    rowsAsArray: true,
    supportBigNumbers: true,
    bigNumberStrings: true,
    dateStrings: true,
    jsonStrings: true,
  };
}

export function badUrl(): QueryError {
  return new QueryError(
    'unavailable',
    "The database's URL cannot be read. Percent-encode any punctuation in its password, and ask for TLS with ?ssl=true.",
  );
}
