import { hash } from 'node:crypto';
import type { Engine } from '../../engines/engine.ts';
import { QueryError } from '../../sql/query-error.ts';
import { qualifiedName, type Schema, type Table } from '../../sql/schema.ts';
import type { Fingerprint } from '../../store/settings/databases.ts';
import { readTable } from '../read-table.ts';

const LIMITS = { maxRows: 5, maxBytes: 1_000_000, timeoutMs: 5000 };
const HASH_CHARS = 10;
/** Values that are shorter than this together, such as `0` and `1`, are in many columns by chance. */
const LEAST_DISTINCTIVE_CHARS = 5;

/**
 * A table's first rows, by which its data is recognised under another name. A rename, a swap of names and a plain copy
 * all keep them. The values never leave this class: only hashes of them do.
 */
export class FirstRows {
  readonly #columns: (string | null)[][];
  readonly #count: number;

  private constructor(table: Table, rows: (string | null)[][]) {
    this.#columns = table.columns.map((_, index) => rows.map((row) => row[index] ?? null));
    this.#count = rows.length;
  }

  /** Undefined for a view, which may be slow, and for a table that cannot be read now. Those go by names alone. */
  static async read(engine: Engine, table: Table, { dialect }: Schema): Promise<FirstRows | undefined> {
    if (table.kind !== 'table') return undefined;
    const columns = table.columns.map(({ name }) => dialect.quoteName(name)).join(', ');
    const sql = `SELECT ${columns} FROM ${qualifiedName(table, dialect)} LIMIT ${LIMITS.maxRows}`;
    try {
      const run = (query: string) => engine.run({ sql: query, limits: LIMITS });
      const { rows } = await readTable(sql, run);
      return new FirstRows(
        table,
        rows.map((row) => row.map((cell) => cell?.text ?? null)),
      );
    } catch (error) {
      // If the whole database is away, the look is repeated in full once it is back.
      if (!(error instanceof QueryError) || error.isTemporary) throw error;
      return undefined;
    }
  }

  /** `rows` is given to compare with a fingerprint from when the table had fewer rows. */
  fingerprint(rows = this.#count): Fingerprint {
    const hashOf = (values: unknown[]) => hash('sha256', JSON.stringify(values.slice(0, rows))).slice(0, HASH_CHARS);
    return { rows, columns: this.#columns.map(hashOf) };
  }

  /** Whether every column of the fingerprinted table is here, under any name. */
  holdsAll(other: Fingerprint | undefined): boolean {
    if (!other?.rows) return false;
    const own = this.fingerprint(other.rows).columns;
    return other.columns.every((column) => own.includes(column));
  }

  /** The places of the columns here that hold one column of the fingerprinted table, and cannot do so by chance. */
  copiesOf(other: Fingerprint | undefined, place: number): number[] {
    if (!other?.rows) return [];
    return this.fingerprint(other.rows).columns.flatMap((column, index) =>
      column === other.columns[place] && areDistinctive(this.#columns[index]?.slice(0, other.rows)) ? index : [],
    );
  }

  /** Whether these rows are too particular to be in another table by chance. */
  get isDistinctive(): boolean {
    return this.#columns.some(areDistinctive);
  }
}

/** Reads a table's first rows once, however often it is asked. */
export type ReadFirstRows = (table: Table) => Promise<FirstRows | undefined>;

export function firstRowsReader(engine: Engine, schema: Schema): ReadFirstRows {
  const read = new Map<Table, Promise<FirstRows | undefined>>();
  return (table) => {
    const rows = read.get(table) ?? FirstRows.read(engine, table, schema);
    read.set(table, rows);
    return rows;
  };
}

function areDistinctive(values: (string | null)[] = []): boolean {
  const distinct = [...new Set(values)].filter((value) => value !== null && !/^(\d|true|false)$/.test(value));
  return distinct.length > values.length / 2 && distinct.join('').length >= LEAST_DISTINCTIVE_CHARS;
}
