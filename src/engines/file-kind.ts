import { open } from 'node:fs/promises';
import { QueryError } from '../sql/query-error.ts';

export type FileKind = 'sqlite' | 'duckdb' | 'files';

/** By content, because `.db` is used for both kinds of database. A folder, or any other file, is data to load. */
export async function fileKind(path: string): Promise<FileKind> {
  const file = await open(path).catch((error: NodeJS.ErrnoException) => {
    const fault = error.code === 'ENOENT' ? 'is missing. Check its setting' : `cannot be opened (${error.code})`;
    throw new QueryError('unavailable', `The database file ${fault}.`);
  });
  try {
    if ((await file.stat()).isDirectory()) return 'files';
    const header = (await file.read({ buffer: Buffer.alloc(16) })).buffer.toString('latin1');
    if (header.slice(8, 12) === 'DUCK') return 'duckdb';
    return header === 'SQLite format 3\0' || /\.(sqlite3?|db3?)$/i.test(path) ? 'sqlite' : 'files';
  } finally {
    await file.close();
  }
}
