import { hash } from 'node:crypto';
import { chmod, mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import pRetry from 'p-retry';
import { lock } from 'proper-lockfile';
import { QueryError } from '../../sql/query-error.ts';
import type { Column, Table, Unreadable } from '../../sql/schema.ts';
import type { EngineOptions } from '../engine.ts';
import { shuttingDownError } from '../engine.ts';
import { ProcessPool } from '../process/process-pool.ts';
import { siblingModule } from '../process/serve.ts';
import { listSources, nothingThere, type Source, skippedData } from './sources.ts';

/** A DuckDB file as it is at one moment. */
export interface Snapshot {
  path: string;
  version: string;
  unreadable: Unreadable[];
  imported?: ImportedTable[];
}

type Marks = Pick<Column, 'name' | 'comment' | 'caveat' | 'computingCaveat' | 'startsHidden'>;
/** What the import learned about a table and its columns, beyond their types. */
export type ImportedTable = Marks & { columns: Marks[] };
export type Imported = { tables: ImportedTable[]; unreadable: Unreadable[] };
/** `otherTables` are the names that belong to other files, and `workDir` is an empty folder. */
export type ImportRequest = {
  source: Source;
  otherTables: string[];
  database: string;
  workDir: string;
  memoryMb: number;
};
/** `stoppedAtMb` is the memory limit under which a file's import was stopped. A higher one may let it through. */
type Manifest = Imported & { stoppedAtMb?: number };

/**
 * The catalog's tables, with the caveats and the hiding that their files call for. An import that was stopped may leave
 * a table behind without them, and that table is left out.
 */
export function withMarks(tables: Table[], imported?: ImportedTable[]): Table[] {
  if (!imported) return tables;
  return tables.flatMap((table) => {
    const marks = imported.find(({ name }) => name === table.name);
    if (!marks) return [];
    const byName = new Map(marks.columns.map((column) => [column.name, column]));
    return { ...table, ...marks, columns: table.columns.map((column) => ({ ...column, ...byName.get(column.name) })) };
  });
}

/** Raise this when the same file would be read differently, so that copies made before are dropped. */
const READER_VERSION = 5;
const DATABASE = 'files.duckdb';
const MANIFEST = 'manifest.json';
const TIMEOUT_MINUTES = 30;

/** Keeps a private DuckDB copy of a data file or a folder of them. Processes may share its folder. */
export class ImportedFiles {
  readonly #location: string;
  readonly #folder: string;
  readonly #memoryMb: number;
  readonly #closing = new AbortController();
  #importing?: Promise<unknown>;
  #skipped?: { version: string; list: Unreadable[] };

  constructor(location: string, { cacheDir, memoryMb }: EngineOptions) {
    this.#location = location;
    this.#folder = join(cacheDir, 'imported');
    this.#memoryMb = memoryMb;
  }

  /** Imports the files first if they have changed. Rejects when they hold no table that can be read. */
  async current(): Promise<Snapshot> {
    const { sources, others } = await listSources(this.#location);
    let version = versionOf(sources);
    let manifest = await this.#readManifest(version);
    if (!manifest) {
      // This process runs one import at a time, so that only other processes wait at the lock.
      const mine = Promise.resolve(this.#importing).then(() => this.#importUnderLock());
      this.#importing = Promise.allSettled([mine]);
      [version, manifest] = await mine;
    }
    if (this.#skipped?.version !== versionOf([...others])) {
      this.#skipped = { version: versionOf([...others]), list: await skippedData(others.keys(), this.#folder) };
    }
    const skipped = this.#skipped.list;
    const { tables } = manifest;
    const unreadable = [...manifest.unreadable, ...skipped];
    if (tables.length > 0) {
      const path = join(this.#folder, version, DATABASE);
      return { path, version: hash('sha256', JSON.stringify([version, skipped])), unreadable, imported: tables };
    }
    const reasons = unreadable.map(({ name, reason }) => `${name} cannot be read. ${reason}`);
    // A reason may name a hidden column, so the error also has a form without the reasons.
    const withoutReasons = 'No data file can be read. An admin can see why with `askrows doctor`.';
    if (reasons.length > 0) throw new QueryError('unavailable', reasons.join('\n'), withoutReasons);
    throw new QueryError('unavailable', 'No data file holds a table or a list of records.');
  }

  async close(): Promise<void> {
    this.#closing.abort(shuttingDownError());
    await this.#importing;
  }

  async #readManifest(version: string): Promise<Manifest | undefined> {
    const text = await readFile(join(this.#folder, version, MANIFEST), 'utf8').catch(nothingThere);
    const manifest: Manifest | undefined = text && JSON.parse(text);
    return manifest && (manifest.stoppedAtMb ?? Infinity) >= this.#memoryMb ? manifest : undefined;
  }

  async #importUnderLock(): Promise<[string, Manifest]> {
    const lost = new AbortController();
    const signal = AbortSignal.any([this.#closing.signal, lost.signal]);
    try {
      await mkdir(this.#folder, { recursive: true, mode: 0o700 });
      await chmod(this.#folder, 0o700);
      const release = await this.#lock(lost, signal);
      try {
        const { sources } = await listSources(this.#location);
        const version = versionOf(sources);
        return [version, (await this.#readManifest(version)) ?? (await this.#import(sources, version, signal))];
      } finally {
        if (!lost.signal.aborted) await release();
      }
    } catch (error) {
      signal.throwIfAborted();
      const { code, syscall } = error as NodeJS.ErrnoException;
      if (!syscall) throw error;
      throw new QueryError(
        'unavailable',
        `The files cannot be imported (${code}). Check ASKROWS_DATA_DIR and its disk.`,
      );
    }
  }

  /** Waits for the folder's lock. The library's own retries cannot be stopped, and would hold up a shutdown. */
  #lock(lost: AbortController, signal: AbortSignal): Promise<() => Promise<void>> {
    const onCompromised = () => lost.abort(new QueryError('unavailable', 'The import was interrupted. Try again.'));
    return pRetry(() => lock(this.#folder, { onCompromised }), {
      retries: Infinity,
      maxTimeout: 250,
      minTimeout: 250,
      shouldRetry: ({ error }) => (error as NodeJS.ErrnoException).code === 'ELOCKED',
      signal,
    });
  }

  async #import(sources: Source[], version: string, signal: AbortSignal): Promise<Manifest> {
    // Remove older copies, and what a killed import left. A query that has a copy open goes on reading it.
    for (const name of await readdir(this.#folder))
      await rm(join(this.#folder, name), { recursive: true, force: true });
    const building = await mkdtemp(join(this.#folder, 'building-'));
    const [database, workDir, memoryMb] = [join(building, DATABASE), join(building, 'work'), this.#memoryMb];
    const manifest: Manifest = { tables: [], unreadable: [] };
    const pool = new ProcessPool(siblingModule('import-file', import.meta.url), memoryMb);

    /** Each file has a request of its own, so that one that is stopped at a limit does not spoil the rest. */
    async function add(source: Source, later: Source[], isFresh: boolean): Promise<void> {
      const otherTables = [...manifest.tables.map(({ name }) => name), ...later.map(({ table }) => table)];
      const request: ImportRequest = { source, otherTables, database, workDir, memoryMb };
      await mkdir(workDir);
      try {
        const { tables, unreadable } = await pool
          .request<Imported>(request, TIMEOUT_MINUTES * 60_000, signal)
          .finally(() => rm(workDir, { recursive: true }));
        manifest.tables.push(...tables);
        manifest.unreadable.push(...unreadable);
      } catch (error) {
        if (!(error instanceof QueryError) || error.code === 'unavailable') throw error;
        // Earlier files may have swollen the process. The second attempt gets a new one.
        if (error.code === 'too-large' && !isFresh) return add(source, later, true);
        const reason =
          error.code === 'timeout'
            ? `Its import took over ${TIMEOUT_MINUTES} minutes. Load it into a DuckDB file, and register that.`
            : `Its import needs over ${memoryMb} MB of memory. Have ASKROWS_QUERY_MEMORY_MB raised.`;
        manifest.unreadable.push({ name: source.fileName, table: source.table, reason });
        manifest.stoppedAtMb = memoryMb;
      }
    }

    try {
      for (const [at, source] of sources.entries()) await add(source, sources.slice(at + 1), at === 0);
      await writeFile(join(building, MANIFEST), JSON.stringify(manifest));
      await rename(building, join(this.#folder, version));
      return manifest;
    } finally {
      await pool.close();
      await rm(building, { recursive: true, force: true });
    }
  }
}

const versionOf = (files: unknown[]) => hash('sha256', JSON.stringify([READER_VERSION, files])).slice(0, 32);
