import { hash, randomUUID } from 'node:crypto';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { QueryError } from '../../sql/query-error.ts';
import type { QueryResult } from '../../sql/result.ts';
import type { Schema } from '../../sql/schema.ts';
import { type Engine, type EngineOptions, type EngineQuery, fileError, fileVersion } from '../engine.ts';
import { ImportedFiles, type Snapshot, withMarks } from '../files/imported-files.ts';
import { ProcessPool } from '../process/process-pool.ts';
import { siblingModule } from '../process/serve.ts';
import type { DuckDbRequest } from './child.ts';
import { refusingMacros } from './dialect.ts';
import type { Catalog } from './read-schema.ts';

const SCHEMA_TIMEOUT_MS = 60_000;

/** Reads a DuckDB file, or data files that were imported into a private one. The file is open only during a request. */
export class DuckDbEngine implements Engine {
  readonly #path: string;
  readonly #options: EngineOptions;
  readonly #files?: ImportedFiles;
  readonly #pool: ProcessPool;
  #known?: { version: string; fingerprint: string; schema: Schema };

  constructor(path: string, kind: 'duckdb' | 'files', options: EngineOptions) {
    this.#path = path;
    this.#options = options;
    if (kind === 'files') this.#files = new ImportedFiles(path, options);
    this.#pool = new ProcessPool(siblingModule('child', import.meta.url), options.memoryMb);
  }

  async readSchema(): Promise<Schema> {
    // The process that reads the catalog can start while files are imported.
    if (!this.#known) this.#pool.warmUp();
    return this.#onSnapshot(async ({ path, version, unreadable: files, imported }) => {
      if (this.#known?.version === version) return this.#known.schema;
      const { macros, ...catalog } = await this.#request<Catalog>(path, SCHEMA_TIMEOUT_MS);
      const tables = withMarks(catalog.tables, imported);
      const contents = { ...catalog, tables, unreadable: [...files, ...catalog.unreadable] };
      const fingerprint = hash('sha256', JSON.stringify([contents, macros]));
      const built = { dialect: refusingMacros(macros), defaultSchema: 'main', ...contents };
      const schema = this.#known?.fingerprint === fingerprint ? this.#known.schema : built;
      this.#known = { version, fingerprint, schema };
      return schema;
    });
  }

  layoutVersion(): string | undefined {
    return this.#known?.version;
  }

  async dataVersion(): Promise<string> {
    return (await this.#snapshot()).version;
  }

  run({ signal, ...query }: EngineQuery): Promise<QueryResult> {
    return this.#onSnapshot(({ path }) => this.#request(path, query.limits.timeoutMs, query, signal));
  }

  async close(): Promise<void> {
    await Promise.all([this.#pool.close(), this.#files?.close()]);
  }

  async #snapshot(): Promise<Snapshot> {
    if (this.#files) return this.#files.current();
    const [file, log] = await Promise.all([this.#path, `${this.#path}.wal`].map(fileVersion));
    if (file === null) throw fileError();
    return { path: this.#path, version: `${file},${log}`, unreadable: [] };
  }

  /** Runs `work` on the current file, and once more if a newer import removed that file just before it was opened. */
  async #onSnapshot<T>(work: (snapshot: Snapshot) => Promise<T>): Promise<T> {
    const snapshot = await this.#snapshot();
    try {
      return await work(snapshot);
    } catch (error) {
      const unavailable = error instanceof QueryError && error.code === 'unavailable';
      if (!unavailable || (await fileVersion(snapshot.path)) !== null) throw error;
      return work(await this.#snapshot());
    }
  }

  async #request<Reply>(path: string, timeoutMs: number, query?: EngineQuery, signal?: AbortSignal): Promise<Reply> {
    const { memoryMb, cacheDir } = this.#options;
    await mkdir(cacheDir, { recursive: true, mode: 0o700 });
    const request: DuckDbRequest = { path, query, memoryMb, spillDir: join(cacheDir, `spill-${randomUUID()}`) };
    try {
      return await this.#pool.request<Reply>(request, timeoutMs, signal);
    } finally {
      await rm(request.spillDir, { recursive: true, force: true });
    }
  }
}
