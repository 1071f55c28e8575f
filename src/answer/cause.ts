import { ModelError, type ModelErrorCode } from '../model/model.ts';
import { QueryError, type QueryErrorCode } from '../sql/query-error.ts';

/** Why there is no answer, in a word that can be counted. A message cannot, as it may quote data. */
export type Cause =
  | `model-${ModelErrorCode}`
  | `query-${QueryErrorCode}`
  /** The model's server, the asked database or the store could not be reached, and may be back in a moment. */
  | `${'model' | 'query' | 'store'}-away`
  | 'no-query'
  | 'may-not-read'
  | 'stopped'
  | 'access-changed'
  | 'workers-died'
  | 'bug';

export function causeOf(error: unknown): Cause | undefined {
  if (error instanceof QueryError) return error.isTemporary ? 'query-away' : `query-${error.code}`;
  if (!(error instanceof ModelError)) return undefined;
  return error.isTemporary && error.code !== 'rate-limited' ? 'model-away' : `model-${error.code}`;
}
