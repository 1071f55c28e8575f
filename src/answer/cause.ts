import { ModelError, type ModelErrorCode } from '../model/model.ts';
import { QueryError, type QueryErrorCode } from '../sql/query-error.ts';

/** Why there is no answer, in a word that can be counted. A message cannot, as it may quote data. */
export type Cause =
  | `model-${ModelErrorCode}`
  | `query-${QueryErrorCode}`
  | 'no-query'
  | 'may-not-read'
  | 'stopped'
  | 'access-changed'
  | 'workers-died'
  | 'bug';

export function causeOf(error: unknown): Cause | undefined {
  if (error instanceof ModelError) return `model-${error.code}`;
  return error instanceof QueryError ? `query-${error.code}` : undefined;
}
