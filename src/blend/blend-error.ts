import { QueryError } from '../sql/query-error.ts';

/** A fault in a query that its writer can mend. */
export function blendError(message: string): QueryError {
  return new QueryError('invalid', message);
}

/** Resolves to undefined where the database rejects the query, as it does one that cannot stand alone. */
export function unlessInvalid<T>(attempt: Promise<T>): Promise<T | undefined> {
  return attempt.catch((error) => {
    if (error instanceof QueryError && (error.code === 'invalid' || error.code === 'not-allowed')) return undefined;
    throw error;
  });
}
