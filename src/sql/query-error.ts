export type QueryErrorCode =
  /** The guard: it is not one read-only query. */
  | 'not-read-only'
  /** The guard: it cannot be parsed, or names a table or function that is not on offer. */
  | 'not-allowed'
  /** The database rejected it. */
  | 'invalid'
  | 'timeout'
  | 'too-large'
  | 'unavailable';

/** Why a query gave no result. The message is for the asker, and holds no path or password. */
export class QueryError extends Error {
  override name = 'QueryError';
  readonly code: QueryErrorCode;
  /** The message without any stored value, which a database may quote in errors raised while it reads rows. */
  readonly withoutValues: string;

  constructor(code: QueryErrorCode, message: string, withoutValues = message) {
    super(message);
    this.code = code;
    this.withoutValues = withoutValues;
  }
}
