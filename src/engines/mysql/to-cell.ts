import mysql, { type FieldPacket } from 'mysql2';
import { QueryError } from '../../sql/query-error.ts';
import type { Cell } from '../../sql/result.ts';
import { binaryCell } from '../row-collector.ts';
import type { Server } from './dialect.ts';

const { BIT, DATE, DATETIME, DECIMAL, DOUBLE, FLOAT, LONGLONG, NEWDECIMAL, STRING, TIMESTAMP, YEAR } = mysql.Types;
const NUMBER_TYPES = new Set([DECIMAL, NEWDECIMAL, LONGLONG]);
const DATE_TYPES = new Set([DATE, DATETIME, TIMESTAMP]);
/** What the protocol gives as `decimals` for a number with no fixed scale. */
const NOT_FIXED = 31;
const ZEROFILL_FLAG = 64;
const BINARY_FLAG = 128;

export function toCell(value: unknown, field: FieldPacket, server: Server): Cell {
  if (value === null) return null;
  const type = field.columnType ?? -1;
  if (Buffer.isBuffer(value)) return type === BIT ? bitCell(value, field, server) : binaryCell(value, type === STRING);
  // The driver turns a geometry into its points, and a vector into its numbers.
  if (typeof value === 'object') return { type: 'text', text: JSON.stringify(value) };
  if (typeof value !== 'number' && !NUMBER_TYPES.has(type)) {
    return { type: DATE_TYPES.has(type) ? 'date' : 'text', text: String(value) };
  }
  const text = type === FLOAT || type === DOUBLE ? floatText(Number(value), field) : String(value);
  const padded = Number(field.flags) & ZEROFILL_FLAG && type !== YEAR;
  return { type: 'number', text: padded ? text.padStart(field.columnLength ?? 0, '0') : text };
}

/** Both servers send some computed BITs, such as `COALESCE(b)`, as decimal digits in place of bytes, and do not say so. */
function bitCell(bytes: Buffer, { columnLength: bits = 0, flags, name }: FieldPacket, server: Server): Cell {
  const fits = (number: bigint) => number < 1n << BigInt(bits);
  const raw = BigInt(`0x0${bytes.toString('hex')}`);
  const text = bytes.toString('latin1');
  const isStored = server.label === 'MariaDB' && !(Number(flags) & BINARY_FLAG);
  const isDigits = !isStored && /^(0|[1-9]\d*)$/.test(text) && fits(BigInt(text));
  if (isDigits && bytes.length === Math.ceil(bits / 8) && fits(raw)) {
    throw new QueryError('invalid', `The BIT column ${name} cannot be read exactly. Add + 0 to make it a number.`);
  }
  const number = isDigits ? BigInt(text) : raw;
  return bits === 1 ? { type: 'boolean', text: String(number !== 0n) } : { type: 'number', text: String(number) };
}

/** The fewest digits that give the stored value back. */
function floatText(value: number, { columnType, decimals }: FieldPacket): string {
  if (decimals < NOT_FIXED) return value.toFixed(decimals);
  if (columnType === DOUBLE) return String(value);
  let digits = 1;
  while (digits < 9 && Math.fround(Number(value.toPrecision(digits))) !== value) digits += 1;
  return String(Number(value.toPrecision(digits)));
}
