import type { DatabaseView } from '../database/database-view.ts';
import { isSensitiveValue, namesCredential } from '../database/hiding/sensitive-values.ts';
import type { Cell } from '../sql/result.ts';
import { type Column, qualifiedName, type Table } from '../sql/schema.ts';
import type { Cache } from '../store/cache.ts';
import { distinctQuery, SCAN_ROWS } from './distinct-query.ts';
import { readInTime } from './read-in-time.ts';
import { TableCache } from './table-cache.ts';

export type Value = NonNullable<Cell>;

export interface ColumnProfile {
  name: string;
  values: Value[];
  /** `complete`: no other value occurs. `sampled`: all those in part of the rows. `examples`: a few of many. */
  list: 'complete' | 'sampled' | 'examples';
}

interface ProfileLimits {
  /** A column with this many values or fewer has them all listed. */
  lowCardinality: number;
  /** When to stop, on the clock of `performance.now()`. */
  deadline: number;
}

const SAMPLE_ROWS = 1000;
const EXAMPLES = 3;
/** Longer values are cut anyway, and would swell the cache. */
const KEPT_CHARS = 200;
const KEY_NAME = /key|name|setting|option|param|prop|attr|var|^k$/i;
const BINARY_TYPE = /blob|binary|bytea|geometry|tsvector/i;

export function profileCache(cache: Cache, lowCardinality: number): TableCache<ColumnProfile[]> {
  return new TableCache(cache, `profile ${lowCardinality}`, (view, table, deadline) =>
    profileTable(view, table, { lowCardinality, deadline }),
  );
}

/** Whether a profile would show this column's values. In doubt, it would not. */
export async function mayShowValues(view: DatabaseView, table: Table, column: Column): Promise<boolean> {
  if (view.sharing === 'schema' || view.personal.has(column)) return false;
  const profiles = await profileTable(view, table, { lowCardinality: 0, deadline: performance.now() + 1000 });
  return profiles.some(({ name }) => name === column.name);
}

/** Example values for a table's columns. A table that is too slow or cannot be read gets what was found in time. */
async function profileTable(view: DatabaseView, table: Table, limits: ProfileLimits): Promise<ColumnProfile[]> {
  const { dialect } = view.schema;
  const from = qualifiedName(table, dialect);
  const columns = table.columns.filter((column) => !view.personal.has(column) && !BINARY_TYPE.test(column.type));

  const read = (sql: string, maxRows: number) => readInTime(view, sql, maxRows, limits.deadline);

  const names = columns.map((column) => dialect.quoteName(column.name)).join(', ');
  const sample = names && (await read(`SELECT ${names} FROM ${from} LIMIT ${SAMPLE_ROWS + 1}`, SAMPLE_ROWS));
  if (!sample) return [];

  const holdsKeys = (index: number) =>
    sample.rows.some((row) => row[index]?.type === 'text' && namesCredential(row[index].text));
  const hasSecrets = columns.some((column, index) => KEY_NAME.test(column.name) && holdsKeys(index));
  const statistics = sample.truncated ? await view.statistics(table) : undefined;
  const isSmall = async () =>
    (statistics?.rows ?? 0) <= SCAN_ROWS &&
    (await read(`SELECT 1 FROM ${from} LIMIT 1 OFFSET ${SCAN_ROWS}`, 1))?.rows.length === 0;
  let scanIsWhole: boolean | undefined;

  /** Looks further for the values of a column that has few in the sample. */
  async function scan(column: Column, seen: Value[]): Promise<{ values: Value[]; whole: boolean }> {
    scanIsWhole ??= await isSmall();
    const most = limits.lowCardinality + 1;
    const result = await read(distinctQuery(table, column.name, most, dialect), most);
    const whole = scanIsWhole && result?.truncated === false;
    const common = whole ? [] : (statistics?.commonValues.get(column.name) ?? []);
    return { values: distinct([...common, ...seen, ...(result?.rows.flat() ?? [])]), whole };
  }

  const profiles: ColumnProfile[] = [];
  for (const [index, column] of columns.entries()) {
    if (hasSecrets && !holdsKeys(index)) continue;
    const seen = distinct(sample.rows.map((row) => row[index] ?? null));
    const few = (values: Value[]) => values.length <= limits.lowCardinality;
    let found = { values: seen, whole: !sample.truncated };
    if (column.choices) found = { values: column.choices.map((text) => ({ type: 'text', text })), whole: true };
    else if (sample.truncated && few(seen)) found = await scan(column, seen);
    if (found.values.length === 0 || found.values.some(isUnfit)) continue;

    const list = few(found.values) || column.choices ? (found.whole ? 'complete' : 'sampled') : 'examples';
    const kept = list === 'examples' ? spreadOut(found.values) : found.values.toSorted(byValue);
    profiles.push({ name: column.name, list, values: kept.map((v) => ({ ...v, text: v.text.slice(0, KEPT_CHARS) })) });
  }
  return profiles;
}

function distinct(cells: Cell[]): Value[] {
  return [...new Map(cells.flatMap((cell) => (cell ? [[`${cell.type}:${cell.text}`, cell] as const] : []))).values()];
}

function isUnfit({ type, text }: Value): boolean {
  // A PostgreSQL record does not name its fields, so there is no telling what they hold.
  return (
    type === 'binary' || /^(\{")?\([^ ,()]*,\S.*\)("\})?$/.test(text) || (type === 'text' && isSensitiveValue(text))
  );
}

function byValue(a: Value, b: Value): number {
  return a.type === 'number' && b.type === 'number' ? Number(a.text) - Number(b.text) : a.text < b.text ? -1 : 1;
}

/** The first, the middle and the last, which differ more than three neighbours do. */
function spreadOut(values: Value[]): Value[] {
  const step = (values.length - 1) / (EXAMPLES - 1);
  return [...new Set(Array.from({ length: EXAMPLES }, (_, index) => values[Math.round(index * step)] ?? []).flat())];
}
