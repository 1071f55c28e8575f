/**
 * What one request may read. No database is read without a grant, and "every table" has to be written out, so a caller
 * that forgets the limit gets a type error.
 */
export interface Grant {
  readonly database: string;
  /** Patterns such as `marts.fin_*` for the tables that may be read. Hiding applies on top of them. */
  readonly tables: string[] | 'all';
}

/** The grant for a limit as the store keeps it, in a binding, a question or a schedule. There, null means no limit. */
export function grantOf({ database, only }: { database: string; only: string[] | null }): Grant {
  return { database, tables: only ?? 'all' };
}

/** For the operator at the terminal, and for maintenance that shows no data to anyone. */
export function wholeDatabase({ name }: { name: string }): Grant {
  return { database: name, tables: 'all' };
}
