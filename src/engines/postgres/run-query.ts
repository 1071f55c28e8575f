import pg from 'pg';
import Cursor from 'pg-cursor';
import { statementTokens } from '../../sql/parse.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Cell, QueryResult } from '../../sql/result.ts';
import { firstWord, isName, keyword, QUERY_STARTS, type Token, tokenKey } from '../../sql/tokens.ts';
import { type EngineQuery, notAQueryError, type QueryLimits, rowSizeError, withPlaceholders } from '../engine.ts';
import { binaryCell, RowCollector } from '../row-collector.ts';
import { baseDialect, COMPUTING_EXTENSIONS, FIRST_ADDED_ID, FUNCTIONS, unclearSpelling } from './dialect.ts';
import { queryError } from './errors.ts';

/** How far a row may exceed the byte limit on the wire, for binary values, which are shown cut short. */
const WIRE_ALLOWANCE_BYTES = 16 * 2 ** 20;
/** The protocol counts rows in 32 bits. */
const MAX_FETCH = 2 ** 31 - 1;
const AS_CELLS = { getTypeParser: (typeId: number) => (text: string) => toCell(text, typeId) };

export async function runQuery(client: pg.PoolClient, query: EngineQuery): Promise<QueryResult> {
  const { limits, dryRun, timeZone = 'UTC' } = query;
  const bound = withPlaceholders(query, baseDialect, (number) => `$${number}`);
  const { sql } = bound;
  const tokens = statementTokens(sql, baseDialect);
  // COPY writes files and runs programs even in a read-only transaction.
  if (!QUERY_STARTS.has(firstWord(tokens))) throw notAQueryError();
  const unclear = unclearSpelling(tokens);
  if (unclear) throw new QueryError('not-allowed', unclear);

  let hasReadRows = false;
  try {
    const suspects = await findSuspects(client, tokens);
    // The login's own path finds enums, and the operators that make citext ignore case.
    await client.query(`SET LOCAL search_path TO DEFAULT; SET LOCAL TimeZone = ${baseDialect.quoteText(timeZone)}`);
    const columns = await describe(client, sql);
    await refuseSuspects(client, sql, suspects);
    if (dryRun) return { columns, rows: [], truncated: false };
    hasReadRows = true;
    return await readRows(client, bound, columns, limits);
  } catch (error) {
    throw queryError(error, hasReadRows);
  }
}

/** The server stops by itself one row past the row limit. At the byte limit, only hanging up stops it. */
async function readRows(
  client: pg.PoolClient,
  { sql, values }: ReturnType<typeof withPlaceholders>,
  columns: string[],
  limits: QueryLimits,
) {
  const { stream } = client.connection;
  const rows = new RowCollector(limits);
  const cursor = new Cursor<Cell[]>(sql, values, { rowMode: 'array', types: AS_CELLS });
  let count = 0;
  let pendingBytes = 0;
  let isOverfull = false;
  let failure: unknown;
  const hangUp = () => {
    isOverfull = true;
    stream.destroy();
  };
  // The driver holds a whole row in memory before it shows any of it, and a row may be a gigabyte.
  const onData = (chunk: Buffer) => {
    pendingBytes += chunk.length;
    if (pendingBytes > limits.maxBytes + WIRE_ALLOWANCE_BYTES) hangUp();
  };
  cursor.on('row', (row: Cell[]) => {
    if (isOverfull) return;
    pendingBytes = 0;
    count += 1;
    try {
      if (!rows.add(row) && count <= limits.maxRows) hangUp();
    } catch (error) {
      // An exception here, as for a first row that is too large, would escape through the socket's handler.
      failure = error;
      hangUp();
    }
  });

  // The cursor waits for ever if the connection is lost after the last row, or while it closes.
  const lost = Promise.withResolvers<never>();
  const onClose = () => lost.reject(new Error('The connection closed'));
  stream.on('data', onData).on('close', onClose);
  try {
    await Promise.race([client.query(cursor).read(Math.min(limits.maxRows + 1, MAX_FETCH)), lost.promise]);
    if (!isOverfull) await Promise.race([cursor.close(), lost.promise]);
  } catch (error) {
    if (!isOverfull) throw error;
  } finally {
    stream.off('data', onData).off('close', onClose);
  }
  if (failure) throw failure;
  const result = rows.result(columns);
  if (isOverfull && result.rows.length === 0) throw rowSizeError(limits.maxBytes);
  return { ...result, truncated: result.truncated || isOverfull };
}

/** Has the server resolve one statement's names, and gives those of its columns. Nothing is planned or run. */
function describe(client: pg.PoolClient, sql: string): Promise<string[]> {
  return new Promise((resolve, reject) => {
    let columns: string[] = [];
    client.query({
      submit(connection: pg.Connection) {
        connection.parse({ name: '', text: sql, types: [] }, true);
        connection.describe({ type: 'S' }, true);
        connection.sync();
      },
      handleRowDescription({ fields }: { fields: pg.FieldDef[] }) {
        columns = fields.map((field) => field.name);
      },
      handleReadyForQuery: () => resolve(columns),
      handleError: reject,
    });
  });
}

interface Suspect {
  id: number;
  kind: 'function' | 'operator';
  name: string;
  isBuiltIn: boolean;
}

// Lists what a query must not call: volatile built-ins, which can write files and end sessions even in a read-only
// transaction, and the database's own functions, casts and operators. Those that an extension or a range type adds for
// its own types are allowed, if they are not volatile and their name or their extension is on our lists.
const SUSPECTS = `
  WITH owned AS NOT MATERIALIZED (
    SELECT d.classid, d.objid, e.extname FROM pg_depend d LEFT JOIN pg_extension e ON e.oid = d.refobjid
    WHERE d.deptype IN ('e', 'i'))
  SELECT p.oid AS id, 'function' AS kind, p.proname AS name, p.oid < ${FIRST_ADDED_ID} AS "isBuiltIn" FROM pg_proc p
  WHERE p.proname = ANY ($1::name[]) AND CASE
    WHEN p.oid < ${FIRST_ADDED_ID} THEN p.provolatile = 'v' AND p.proname <> ALL ($2::name[] || 'pg_sleep'::name)
    ELSE p.provolatile = 'v' OR NOT EXISTS (
      SELECT FROM owned WHERE classid = 'pg_proc'::regclass AND objid = p.oid
        AND (p.proname = ANY ($2::name[]) OR extname = ANY ($3::name[]))) END
  UNION ALL
  SELECT c.castfunc, 'function', c.castfunc::regproc::text, false FROM pg_cast c
  WHERE c.oid >= ${FIRST_ADDED_ID} AND c.castfunc <> 0
    AND NOT EXISTS (SELECT FROM owned WHERE classid = 'pg_cast'::regclass AND objid = c.oid)
  UNION ALL
  SELECT o.oid, 'operator', o.oprname, false FROM pg_operator o
  WHERE o.oid >= ${FIRST_ADDED_ID}
    AND NOT EXISTS (SELECT FROM owned WHERE classid = 'pg_operator'::regclass AND objid = o.oid)`;

/** The functions and operators that a query must not call, and that its names or types might lead to. */
async function findSuspects(client: pg.PoolClient, tokens: Token[]): Promise<Suspect[]> {
  const mayBeCalled = (index: number) => keyword(tokens[index - 1]) === '.' || keyword(tokens[index + 1]) === '(';
  const called = tokens.filter((token, index) => isName(token) && mayBeCalled(index));
  const names = [...new Set(called.map((token) => tokenKey(token, baseDialect)))];
  const allowed = names.filter((name) => FUNCTIONS.has(name));
  return (await client.query<Suspect>(SUSPECTS, [names, allowed, COMPUTING_EXTENSIONS])).rows;
}

/**
 * Refuses a query that calls one of the suspects. `lower(x)`, `x.lower` and `x + 1` may mean a user's function,
 * depending on types. Only the server knows, and its parse tree is the one place where it says so without running
 * anything. The tree does not show what a view calls.
 */
async function refuseSuspects(client: pg.PoolClient, sql: string, suspects: Suspect[]): Promise<void> {
  if (suspects.length === 0) return;
  let tree = '';
  const onNotice = ({ detail }: { detail?: string }) => (tree += detail ?? '');
  await client.query('SET LOCAL debug_pretty_print = off; SET LOCAL client_min_messages = log');
  await client.query('SET LOCAL debug_print_parse = on');
  client.on('notice', onNotice);
  await describe(client, sql).finally(() => client.off('notice', onNotice));
  await client.query('SET LOCAL debug_print_parse = off; SET LOCAL client_min_messages = error');
  if (!tree.includes('{QUERY')) {
    throw new QueryError('not-allowed', 'The server did not say which functions the query calls, so it was not run.');
  }

  const fields = tree.matchAll(/:(?:funcid|aggfnoid|winfnoid|tsmhandler|opnos?|eqop|sortop)\s+(\d+|\(o[\s\d]+)/g);
  const ids = new Set(Array.from(fields, ([field]) => field.match(/\d+/g) ?? []).flat());
  const used = suspects.find(({ id }) => ids.has(String(id)));
  if (!used) return;
  if (used.isBuiltIn) throw new QueryError('not-read-only', `The function ${used.name} does more than read data.`);
  throw new QueryError(
    'not-allowed',
    `The query would call this database's own ${used.kind} ${used.name}, which is not available here. ` +
      'Use built-in ones, with casts to the types that they take.',
  );
}

const { BOOL, BYTEA, DATE, FLOAT4, FLOAT8, INT2, INT4, INT8, NUMERIC, OID, TIMESTAMP, TIMESTAMPTZ } = pg.types.builtins;
const NUMBERS = new Set<number>([INT2, INT4, INT8, OID, FLOAT4, FLOAT8, NUMERIC]);
const DATES = new Set<number>([DATE, TIMESTAMP, TIMESTAMPTZ]);

/** `text` is the server's own spelling of a value. */
export function toCell(text: string, typeId: number): NonNullable<Cell> {
  if (typeId === BOOL) return { type: 'boolean', text: String(text === 't') };
  if (typeId === BYTEA) return binaryCell(Buffer.from(text.slice(2), 'hex'));
  return { type: NUMBERS.has(typeId) ? 'number' : DATES.has(typeId) ? 'date' : 'text', text };
}
