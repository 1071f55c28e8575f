// The entry point of a DuckDB child process.
import { QueryError } from '../../sql/query-error.ts';
import type { BrokenView, Table, Unreadable, UserType } from '../../sql/schema.ts';
import { type EngineQuery, memoryError } from '../engine.ts';
import { serve } from '../process/serve.ts';
import { attachReadOnly, type SessionOptions, withSession } from './connection.ts';
import { driverError } from './errors.ts';
import { type Macro, readMacros, readTables } from './read-schema.ts';
import { runQuery } from './run-query.ts';

/** Without a query, it asks for the tables. */
export interface DuckDbRequest extends SessionOptions {
  path: string;
  query?: EngineQuery;
}

export interface Catalog {
  tables: Table[];
  userTypes: UserType[];
  /** The views whose data is outside the file. */
  unreadable: Unreadable[];
  brokenViews: BrokenView[];
  macros: Macro[];
}

await serve(async ({ path, query, ...options }: DuckDbRequest) => {
  try {
    return await withSession<unknown>({ ...options, timeZone: query?.timeZone }, async (connection) => {
      const catalog = await attachReadOnly(connection, path);
      if (query) return runQuery(connection, query);
      const macros = await readMacros(connection, catalog);
      return { ...(await readTables(connection, catalog, macros)), macros } satisfies Catalog;
    });
  } catch (error) {
    const fault = driverError(error);
    if (!fault) throw error;
    if (fault.type === 'Out of Memory') throw memoryError(options.memoryMb);
    throw new QueryError(
      'unavailable',
      `The database file cannot be read (${fault.type} error). Check that it is not damaged, and that the disk is not full.`,
    );
  }
});
