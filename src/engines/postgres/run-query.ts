import type pg from 'pg';
import Cursor from 'pg-cursor';
import { statementTokens } from '../../sql/parse.ts';
import { QueryError } from '../../sql/query-error.ts';
import type { Cell, QueryResult } from '../../sql/result.ts';
import { keyword } from '../../sql/tokens.ts';
import type { EngineQuery, QueryLimits } from '../engine.ts';
import { rowSizeError } from '../limit-errors.ts';
import { RowCollector } from '../row-collector.ts';
import { findSuspects, refuseSuspects } from './check-routines.ts';
import { describe } from './describe.ts';
import { baseDialect } from './dialect.ts';
import { notReadOnly, queryError } from './query-errors.ts';
import { unclearSpelling } from './refusal.ts';
import { toCell } from './to-cell.ts';

const QUERY_STARTS = new Set(['select', 'with', 'values']);
/** How far a row may exceed the byte limit on the wire, for binary values, which are shown cut short. */
const WIRE_ALLOWANCE_BYTES = 16 * 2 ** 20;
/** The protocol counts rows in 32 bits. */
const MAX_FETCH = 2 ** 31 - 1;
const AS_CELLS = { getTypeParser: (typeId: number) => (text: string) => toCell(text, typeId) };

export async function runQuery(client: pg.PoolClient, query: EngineQuery): Promise<QueryResult> {
  const { sql, limits, dryRun, timeZone = 'UTC' } = query;
  const tokens = statementTokens(sql, baseDialect);
  // COPY writes files and runs programs even in a read-only transaction.
  if (!QUERY_STARTS.has(keyword(tokens.find((token) => keyword(token) !== '(')))) throw notReadOnly();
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
    return await readRows(client, sql, columns, limits);
  } catch (error) {
    throw queryError(error, hasReadRows);
  }
}

/** The server stops by itself one row past the row limit. At the byte limit, only hanging up stops the flow. */
async function readRows(client: pg.PoolClient, sql: string, columns: string[], limits: QueryLimits) {
  const { stream } = client.connection;
  const rows = new RowCollector(limits);
  const cursor = new Cursor<Cell[]>(sql, [], { rowMode: 'array', types: AS_CELLS });
  let count = 0;
  let pendingBytes = 0;
  let isOverfull = false;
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
    } catch {
      // The first row is too large. An exception here would escape through the socket's handler.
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
  const result = rows.result(columns);
  if (isOverfull && result.rows.length === 0) throw rowSizeError(limits.maxBytes);
  return { ...result, truncated: result.truncated || isOverfull };
}
