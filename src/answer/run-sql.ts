import type { DatabaseView } from '../database/database.ts';
import type { QueryError } from '../sql/query-error.ts';
import type { Answered, Unanswered } from './outcome.ts';

/** Rejects with a `QueryError`. */
export async function runSql(view: DatabaseView, sql: string, signal?: AbortSignal): Promise<Answered> {
  const start = performance.now();
  const result = await view.run(sql, { signal });
  return { status: 'answered', sql, result, queryMs: Math.round(performance.now() - start), warnings: [] };
}

export function queryFailure(error: QueryError, sql: string | null, message = error.message): Unanswered {
  const refused = error.code === 'not-read-only' || error.code === 'not-allowed';
  return { status: refused ? 'refused' : 'failed', message, sql };
}
