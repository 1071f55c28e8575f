import type { Cell, QueryResult } from '../sql/result.ts';
import type { QueryLimits } from './engine.ts';
import { rowSizeError } from './limit-errors.ts';

const SHOWN_BINARY_BYTES = 32;

/** Keeps a result's rows up to the row and byte limits. */
export class RowCollector {
  readonly #limits: QueryLimits;
  readonly #rows: Cell[][] = [];
  #bytes = 0;
  #truncated = false;

  constructor(limits: QueryLimits) {
    this.#limits = limits;
  }

  /** Returns false when the row did not fit, and reading must stop. */
  add(row: Cell[]): boolean {
    for (const cell of row) this.#bytes += 1 + (cell ? Buffer.byteLength(cell.text) : 0);
    this.#truncated = this.#rows.length >= this.#limits.maxRows || this.#bytes > this.#limits.maxBytes;
    if (this.#truncated && this.#rows.length === 0) throw rowSizeError(this.#limits.maxBytes);
    if (!this.#truncated) this.#rows.push(row);
    return !this.#truncated;
  }

  result(columns: string[]): QueryResult {
    return { columns, rows: this.#rows, truncated: this.#truncated };
  }
}

export function binaryCell(bytes: Uint8Array): Cell {
  const hex = Buffer.from(bytes.subarray(0, SHOWN_BINARY_BYTES)).toString('hex');
  return { type: 'binary', text: bytes.length > SHOWN_BINARY_BYTES ? `0x${hex}… (${bytes.length} bytes)` : `0x${hex}` };
}
