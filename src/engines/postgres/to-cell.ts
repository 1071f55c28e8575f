import pg from 'pg';
import type { Cell } from '../../sql/result.ts';
import { binaryCell } from '../row-collector.ts';

const { BOOL, BYTEA, DATE, FLOAT4, FLOAT8, INT2, INT4, INT8, NUMERIC, OID, TIMESTAMP, TIMESTAMPTZ } = pg.types.builtins;
const NUMBERS = new Set<number>([INT2, INT4, INT8, OID, FLOAT4, FLOAT8, NUMERIC]);
const DATES = new Set<number>([DATE, TIMESTAMP, TIMESTAMPTZ]);

/** `text` is the server's own spelling of a value. */
export function toCell(text: string, typeId: number): NonNullable<Cell> {
  if (typeId === BOOL) return { type: 'boolean', text: String(text === 't') };
  if (typeId === BYTEA) return binaryCell(Buffer.from(text.slice(2), 'hex'));
  return { type: NUMBERS.has(typeId) ? 'number' : DATES.has(typeId) ? 'date' : 'text', text };
}
