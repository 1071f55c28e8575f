import { mkdtemp, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { QueryError } from '../../sql/query-error.ts';
import { ProcessPool } from '../process/process-pool.ts';
import { siblingModule } from '../process/sibling-module.ts';
import type { ImportReply, ImportRequest } from './import-file.ts';
import type { Source } from './list-sources.ts';

export interface Manifest extends ImportReply {
  /** The memory limit under which a file's import was stopped. A higher one may let it through. */
  stoppedAtMb?: number;
}

const TIMEOUT_MINUTES = 30;

/** Imports each file by a request of its own, so that one that is stopped at a limit does not spoil the rest. */
export async function importSources(
  sources: Source[],
  database: string,
  memoryMb: number,
  signal: AbortSignal,
): Promise<Manifest> {
  const manifest: Manifest = { tables: [], unreadable: [] };
  const pool = new ProcessPool(siblingModule('child', import.meta.url), memoryMb);

  async function request(source: Source): Promise<ImportReply> {
    const workDir = await mkdtemp(join(dirname(database), 'work-'));
    const later = sources.slice(sources.indexOf(source) + 1);
    const otherTables = [...manifest.tables.map(({ name }) => name), ...later.map(({ table }) => table)];
    const message: ImportRequest = { source, otherTables, database, workDir, memoryMb };
    try {
      return await pool.request<ImportReply>(message, TIMEOUT_MINUTES * 60_000, signal);
    } finally {
      await rm(workDir, { recursive: true, force: true });
    }
  }

  try {
    for (const source of sources) {
      try {
        const reply = await request(source).catch((error) => {
          // Earlier files may have swollen the process. The second attempt gets a new one.
          if (error.code !== 'too-large' || source === sources[0]) throw error;
          return request(source);
        });
        manifest.tables.push(...reply.tables);
        manifest.unreadable.push(...reply.unreadable);
      } catch (error) {
        if (!(error instanceof QueryError) || error.code === 'unavailable') throw error;
        const reason =
          error.code === 'timeout'
            ? `Its import took over ${TIMEOUT_MINUTES} minutes. Load it into a DuckDB file, and register that.`
            : `Its import needs over ${memoryMb} MB of memory. Have ASKROWS_QUERY_MEMORY_MB raised.`;
        manifest.unreadable.push({ name: source.fileName, table: source.table, reason });
        manifest.stoppedAtMb = memoryMb;
      }
    }
    return manifest;
  } finally {
    await pool.close();
  }
}
