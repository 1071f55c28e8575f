import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { inject } from 'vitest';

/** A new empty folder, removed when the test run ends. */
export function scratchDir() {
  return mkdtempSync(join(inject('scratchRoot'), 'test-'));
}

/** Runs SQL with full rights on a SQLite file, as the database's owner would. */
export function alterSqlite(path, sql) {
  const db = new Sqlite(path);
  db.pragma('synchronous = OFF');
  db.exec(sql);
  db.close();
}

export function sqliteFile(sql) {
  const path = join(scratchDir(), 'data.sqlite');
  alterSqlite(path, sql);
  return path;
}
