import { QueryError, unavailableError } from '../sql/query-error.ts';

const isTemporary = (error: unknown): error is QueryError => error instanceof QueryError && error.isTemporary;

/**
 * Runs a read of one table, and rejects with a temporary error only if the whole database is away. A foreign table
 * whose server is down, or a locked one, fails just as an outage does, and must not take the other tables with it.
 */
export async function readTable<T>(sql: string, run: (sql: string) => Promise<T>): Promise<T> {
  try {
    return await run(sql);
  } catch (error) {
    if (!isTemporary(error)) throw error;
  }
  await run('SELECT 1');
  // The database may have come back only just now.
  return run(sql).catch((error) => {
    throw isTemporary(error) ? unavailableError(error.message, { isTemporary: false }) : error;
  });
}
