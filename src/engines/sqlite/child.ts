// The entry point of a SQLite child process.
import type { EngineQuery } from '../engine.ts';
import { serve } from '../process/serve.ts';
import { connect } from './connection.ts';
import { connectionError } from './errors.ts';
import { readSchema } from './read-schema.ts';
import { runQuery } from './run-query.ts';

export type SqliteRequest = { path: string } & ({ query: EngineQuery } | { knownFingerprint: string | null });

await serve(async (request: SqliteRequest) => {
  try {
    const db = await connect(request.path);
    return 'query' in request ? runQuery(db, request.query) : db.transaction(readSchema)(db, request.knownFingerprint);
  } catch (error) {
    throw connectionError(error);
  }
});
