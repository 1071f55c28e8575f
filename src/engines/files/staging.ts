import type { DuckDBAppender, DuckDBConnection } from '@duckdb/node-api';
import { FileFault } from './file-fault.ts';
import type { Row } from './grid.ts';

/** What a reader knows of the rows that it staged. */
export interface StagedTable {
  /** As written; may be empty or repeated. */
  names: string[];
  /** What the file's rows are counted in. */
  place: 'line' | 'row' | 'record';
  separator?: string;
  /** Cells may hold JSON objects and arrays. */
  nested?: boolean;
  /** For the table's comment: what was left out. */
  notes: string[];
  /** For every answer that reads the table: what may have been read wrongly. */
  caveats: string[];
  /** The indexes of the columns that the file hides. */
  hidden?: number[];
  /** The rows whose formulas combine other rows. */
  computed?: Set<number>;
}

export const STAGED = 'staging.main.cells';
const MAX_COLUMNS = 2000;

export const stagedColumn = (index: number) => `c${index}`;

/** A table of text, where a file's cells wait until each column's type is known. */
export class Staging {
  readonly #connection: DuckDBConnection;
  #appender?: DuckDBAppender;
  #width = 0;

  private constructor(connection: DuckDBConnection) {
    this.#connection = connection;
  }

  static async fill<T>(connection: DuckDBConnection, stage: (staging: Staging) => Promise<T>): Promise<T> {
    await connection.run(`CREATE OR REPLACE TABLE ${STAGED} (line INTEGER)`);
    const staging = new Staging(connection);
    try {
      return await stage(staging);
    } finally {
      staging.#appender?.closeSync();
    }
  }

  get width(): number {
    return this.#width;
  }

  async widen(width: number): Promise<void> {
    if (width > MAX_COLUMNS) throw new FileFault(`It has over ${MAX_COLUMNS} columns. Export fewer.`);
    this.#appender?.closeSync();
    for (; this.#width < width; this.#width++) {
      await this.#connection.run(`ALTER TABLE ${STAGED} ADD COLUMN ${stagedColumn(this.#width)} VARCHAR`);
    }
    this.#appender = await this.#connection.createAppender('cells', 'main', 'staging');
  }

  /** The table must be wide enough. */
  add({ line, cells }: Row): void {
    const appender = this.#appender;
    if (!appender) return;
    appender.appendInteger(line);
    for (let index = 0; index < this.#width; index++) {
      const cell = cells[index];
      if (cell) appender.appendVarchar(cell);
      else appender.appendNull();
    }
    appender.endRow();
  }
}
