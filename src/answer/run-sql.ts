import type { DatabaseView } from '../database/database-view.ts';
import type { QueryError } from '../sql/query-error.ts';
import type { Answered, Unanswered } from './outcome.ts';

const MAX_UNREADABLE = 3;

/** Rejects with a `QueryError`. */
export async function runSql(view: DatabaseView, sql: string, signal?: AbortSignal): Promise<Answered> {
  const start = performance.now();
  const result = await view.run(sql, { signal });
  const warnings = (view.schema.unreadable ?? [])
    .slice(0, MAX_UNREADABLE)
    .map(({ name, reason }) => `${name} was left out: ${reason}`);
  if (result.doubt) warnings.push(result.doubt);
  return { status: 'answered', sql, result, queryMs: Math.round(performance.now() - start), warnings };
}

export function queryFailure(error: QueryError, sql: string | null, message = error.message): Unanswered {
  const refused = error.code === 'not-read-only' || error.code === 'not-allowed';
  return { status: refused ? 'refused' : 'failed', message, sql };
}
