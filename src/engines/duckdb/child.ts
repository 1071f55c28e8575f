// The entry point of a DuckDB child process.
import type { EngineQuery } from '../engine.ts';
import { serve } from '../process/serve.ts';
import { attachReadOnly, type SessionOptions, withSession } from './connection.ts';
import { connectionError } from './errors.ts';
import { readCatalog } from './read-schema.ts';
import { runQuery } from './run-query.ts';

/** A request without a query asks for the catalog. */
export interface DuckDbRequest extends SessionOptions {
  path: string;
  query?: EngineQuery;
}

await serve(async ({ path, query, ...options }: DuckDbRequest) => {
  try {
    return await withSession<unknown>({ ...options, timeZone: query?.timeZone }, async (connection) => {
      const catalog = await attachReadOnly(connection, path);
      return query ? runQuery(connection, query) : readCatalog(connection, catalog);
    });
  } catch (error) {
    throw connectionError(error, options.memoryMb);
  }
});
