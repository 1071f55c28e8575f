import { networkFault, PASSWORD_ADVICE } from '../../network/connection-fault.ts';
import { QueryError, unavailableError } from '../../sql/query-error.ts';
import { notAQueryError, timeoutError } from '../engine.ts';

/** The driver holds a whole row before we see it, and a server may send one of a gigabyte. */
export const MAX_ROW_BYTES = 32 * 2 ** 20;

interface DriverError extends Error {
  code?: string;
  errno?: number;
  /** Only on errors that the server sent. */
  sqlState?: string;
  fatal?: boolean;
}

const NO_TLS = 'HANDSHAKE_NO_SSL_SUPPORT';
const UNAVAILABLE: [codes: (number | string)[], reason: string, isTemporary?: boolean][] = [
  [
    [1045, 1130, 1698, 1820, 1862, 3118, 4151],
    `refused the login. Check the user and password in its URL. ${PASSWORD_ADVICE}`,
  ],
  [[1044, 1049], 'has no such database, or the login may not use it. Check the name in its URL'],
  [[1040, 1203, 1226], 'has too many connections or queries. Try again in a moment', true],
  [[1193], 'cannot limit a query, so none is run. askrows needs MySQL 8.0 or MariaDB 10.3, or later'],
  [[3159], 'requires TLS. Use ssl-mode=REQUIRED or VERIFY_IDENTITY in its URL'],
  [['PUBLIC_KEY_RETRIEVAL_NOT_ALLOWED'], 'needs TLS to log in. Use ssl-mode=REQUIRED or VERIFY_IDENTITY in its URL'],
  [[NO_TLS], 'does not offer the TLS that its URL asks for. Turn TLS on, or use ssl-mode=PREFERRED'],
  [['MYSQL_CLEAR_PASSWORD_NOT_ENABLED'], 'asks for the password as text. Add enableCleartextPlugin=true to its URL'],
  [['AUTH_SWITCH_PLUGIN_ERROR'], 'logs this user in by a method that askrows lacks. Give it a login with a password'],
  [[1053, 1205, 1213, 1317, 1927], 'stopped the query. Try again in a moment', true],
];
/** The error numbers of a timeout in MariaDB and in MySQL. */
const TIMEOUTS = [1969, 3024];
const OUT_OF_ROOM = [3, 1021, 1037, 1038, 1041, 1114, 3170];
const WRITES = [1290, 1792];
/** These errors are reworded, since they name the login and its host. */
const DENIED = [1044, 1045, 1142, 1143, 1227, 1370, 1449];
/** These errors come while rows are read, but quote only names: collations, an operand's columns, a subquery's rows. */
const FREE_OF_VALUES = [1241, 1242, 1267, 1270, 1271, 1406];
/** These errors quote an argument, which the server may work out from stored data while it prepares a statement. */
const QUOTING = [1105, 1139, 1300, 1367, 1411, 1525, 3854];

/** The `QueryError` for a failure to connect or to set up a session. The driver's message names the host and user. */
export function connectionError(failure: unknown, hasConnected = true): QueryError {
  if (failure instanceof QueryError) return failure;
  // Of several attempts, prefer one that did not fail for lack of TLS, since the URL allowed doing without it.
  const errors: DriverError[] = failure instanceof AggregateError ? failure.errors : [];
  const error = errors.find(({ code }) => code !== NO_TLS) ?? errors[0] ?? failure;
  const { code, errno, sqlState } = error as DriverError;
  const fault = sqlState ? undefined : networkFault(error, { hasConnected, authorityOption: 'ssl-ca' });
  if (fault) return unavailableError(`The database server ${fault.message}.`, fault);
  const known = UNAVAILABLE.find(([codes]) => codes.some((one) => one === code || one === errno));
  const reason =
    known?.[1] ?? `cannot be reached (${code ?? 'connection closed'}). Check that it is running, and its URL`;
  // An error with a SQLSTATE was sent by the server, which is therefore not away.
  const isTemporary = known ? (known[2] ?? false) : !sqlState;
  return unavailableError(`The database server ${reason}.`, { isTemporary });
}

/** Whether the server turned a connection down for having TLS, or for lacking it. */
export function mayWorkOtherwise(error: unknown): boolean {
  const { code, errno, message } = error as DriverError;
  const isTooOld = code === 'HANDSHAKE_SSL_ERROR' && message.includes('SSL routines');
  return isTooOld || code === NO_TLS || code === 'PUBLIC_KEY_RETRIEVAL_NOT_ALLOWED' || errno === 3159;
}

/** The `QueryError` for a failed statement. Errors about names and syntax keep their text for the model. */
export function queryError(error: unknown, stage: 'prepare' | 'read', timeoutMs: number): QueryError {
  const { errno = 0, sqlState, fatal, message } = error as DriverError;
  if (errno === 1153) {
    const advice = 'Ask for fewer or shorter values.';
    return new QueryError('too-large', `A row is over the limit of ${MAX_ROW_BYTES} bytes. ${advice}`);
  }
  if (fatal || sqlState === undefined) return connectionError(error);
  if (DENIED.includes(errno)) {
    const advice = 'List columns in place of *.';
    return new QueryError('invalid', `The login may not read part of what the query names. ${advice}`);
  }
  if (UNAVAILABLE.some(([codes]) => codes.includes(errno)) && errno !== 1193) return connectionError(error);
  if (TIMEOUTS.includes(errno)) return timeoutError(timeoutMs);
  if (WRITES.includes(errno)) return notAQueryError();
  if (OUT_OF_ROOM.includes(errno)) {
    return new QueryError('too-large', 'The database server ran out of room for the query. Ask about less data.');
  }
  const isAboutData = stage === 'read' || QUOTING.includes(errno) || sqlState.startsWith('22');
  if (!isAboutData || FREE_OF_VALUES.includes(errno)) return new QueryError('invalid', message);
  return new QueryError('invalid', message, `The query failed on one of the values that it read (error ${errno}).`);
}
