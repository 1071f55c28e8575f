import { QueryError } from '../sql/query-error.ts';

/** A fault in a query that its writer can mend. */
export function blendError(message: string): QueryError {
  return new QueryError('invalid', message);
}
