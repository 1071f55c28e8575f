import type { DatabaseView } from '../database/database-view.ts';
import { QueryError } from '../sql/query-error.ts';
import type { QueryResult } from '../sql/result.ts';

const MAX_BYTES = 2_000_000;

/** Undefined where the table cannot be read, or not by `deadline`, which is on the clock of `performance.now()`. */
export async function readInTime(
  view: DatabaseView,
  sql: string,
  maxRows: number,
  deadline: number,
): Promise<QueryResult | undefined> {
  const timeoutMs = Math.ceil(deadline - performance.now());
  if (timeoutMs <= 0) return undefined;
  return view.run(sql, { limits: { timeoutMs, maxRows, maxBytes: MAX_BYTES } }).catch((error) => {
    if (!(error instanceof QueryError)) throw error;
    return undefined;
  });
}
