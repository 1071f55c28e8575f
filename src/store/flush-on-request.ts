import { open, realpath } from 'node:fs/promises';
import { sql } from 'kysely';
import { shared } from '../core/async.ts';
import type { StoreDb } from './tables.ts';

/**
 * Stops the embedded store's commits from waiting for the disk, which blocks the event loop, and leaves that to
 * `flush`. A power cut undoes only commits since the last flush, as the write-ahead log is written in order.
 */
export async function flushOnRequest(db: StoreDb, file: string) {
  await sql`pragma synchronous = normal`.execute(db);
  // The log lasts as long as any connection. SQLite's locks are on its other two files, so closing it drops none.
  const log = await open(`${await realpath(file)}-wal`, 'r+');
  return {
    flush: shared(() => log.datasync()),
    close: () => log.close().finally(() => db.destroy()),
  };
}
