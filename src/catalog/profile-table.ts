import type { DatabaseView } from '../database/database.ts';
import { QueryError } from '../sql/query-error.ts';
import type { Cell } from '../sql/result.ts';
import { type Column, qualifiedName, type Table } from '../sql/schema.ts';

export type Value = NonNullable<Cell>;

export interface ColumnProfile {
  name: string;
  values: Value[];
  /** True only when every row was read, and no other value occurs. */
  complete: boolean;
}

export interface ProfileLimits {
  /** A column with this many values or fewer has them all listed. */
  lowCardinality: number;
  /** When to stop, on the clock of `performance.now()`. */
  deadline: number;
}

const SAMPLE_ROWS = 1000;
const SAMPLE_BYTES = 2_000_000;
/** No more rows than this are ever read to prove a list complete: about 30 ms for a column. */
const SCAN_ROWS = 200_000;
const EXAMPLES = 3;
/** Longer values are cut anyway, and would swell the cache. */
const KEPT_CHARS = 200;
const BINARY_TYPE = /blob|binary|bytea|geometry|tsvector/i;
/** An email address, a phone number, a social-security or card number, or a password's hash, whatever its column. */
const PERSONAL_VALUE =
  /[\w.+-]@[\w-]+\.\w|^\+\d[\d ()./-]{7,}$|\b\d{3}\)?[ .-]\d{2,3}[ .-]\d{4}\b|^(\d{4}[ -]){3}\d{4}$|^\$(2[aby]|argon2)/;

/** Example values for a table's columns. A table that is too slow or cannot be read gets what was found in time. */
export async function profileTable(view: DatabaseView, table: Table, limits: ProfileLimits): Promise<ColumnProfile[]> {
  const { dialect } = view.schema;
  const from = qualifiedName(table, dialect);
  const columns = table.columns.filter((column) => !view.personal.has(column) && !BINARY_TYPE.test(column.type));

  async function read(sql: string, maxRows: number) {
    const timeoutMs = Math.ceil(limits.deadline - performance.now());
    if (timeoutMs <= 0) return undefined;
    return view.run(sql, { limits: { timeoutMs, maxRows, maxBytes: SAMPLE_BYTES } }).catch((error) => {
      if (!(error instanceof QueryError)) throw error;
      return undefined;
    });
  }

  const list = columns.map((column) => dialect.quoteName(column.name)).join(', ');
  const sample = list && (await read(`SELECT ${list} FROM ${from} LIMIT ${SAMPLE_ROWS + 1}`, SAMPLE_ROWS));
  if (!sample) return [];

  let isSmall: boolean | undefined;
  async function everyValue(column: Column): Promise<Value[] | undefined> {
    isSmall ??= (await read(`SELECT 1 FROM ${from} LIMIT 1 OFFSET ${SCAN_ROWS}`, 1))?.rows.length === 0;
    if (!isSmall) return undefined;
    const name = dialect.quoteName(column.name);
    const sql = `SELECT DISTINCT ${name} FROM ${from} WHERE ${name} IS NOT NULL LIMIT ${limits.lowCardinality + 1}`;
    const result = await read(sql, limits.lowCardinality + 1);
    return result && !result.truncated ? distinct(result.rows.flat()) : undefined;
  }

  const profiles: ColumnProfile[] = [];
  for (const [index, column] of columns.entries()) {
    const seen = distinct(sample.rows.map((row) => row[index] ?? null));
    const few = seen.length <= limits.lowCardinality;
    const all = sample.truncated ? (few ? await everyValue(column) : undefined) : seen;
    const values = all ?? seen;
    if (values.length === 0 || values.some(isUnfit)) continue;
    const complete = all !== undefined && all.length <= limits.lowCardinality;
    const kept = complete ? values.toSorted(byValue) : few ? values : spreadOut(values);
    profiles.push({
      name: column.name,
      complete,
      values: kept.map((v) => ({ ...v, text: v.text.slice(0, KEPT_CHARS) })),
    });
  }
  return profiles;
}

function distinct(cells: Cell[]): Value[] {
  return [...new Map(cells.flatMap((cell) => (cell ? [[`${cell.type}:${cell.text}`, cell] as const] : []))).values()];
}

function isUnfit({ type, text }: Value): boolean {
  return type === 'binary' || (type === 'text' && PERSONAL_VALUE.test(text));
}

function byValue(a: Value, b: Value): number {
  return a.type === 'number' && b.type === 'number' ? Number(a.text) - Number(b.text) : a.text < b.text ? -1 : 1;
}

/** The first, the middle and the last, which differ more than three neighbours do. */
function spreadOut(values: Value[]): Value[] {
  const step = (values.length - 1) / (EXAMPLES - 1);
  return [...new Set(Array.from({ length: EXAMPLES }, (_, index) => values[Math.round(index * step)] ?? []).flat())];
}
