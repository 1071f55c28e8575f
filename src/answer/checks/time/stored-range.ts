import { type Period, periodAround, readWallTime } from '../../../core/calendar.ts';
import { typeNamed } from '../../../sql/bind/value-type.ts';
import { spellName } from '../../../sql/dialect.ts';
import type { TableColumn } from '../../../sql/keys.ts';
import type { Subject } from '../check.ts';
import { spelled } from '../probe-sql.ts';

const EDGE_ROWS = 100;

/** The whole days from one stored value to another. Undefined unless both are dates. */
export function daysBetween(texts: (string | undefined)[] | undefined): Period | undefined {
  const [first, last] = texts?.map((text) => (text?.includes('-') ? readWallTime(text) : undefined)) ?? [];
  const whole = (end: NonNullable<typeof first>) => periodAround(end.unit === 'month' ? 'month' : 'day', end.time);
  return first && last && { from: whole(first).from, until: whole(last).until };
}

/** SQL for the least and the greatest value of a column. Two subqueries can each use an index, and one scan is cheaper without. */
export function endsSql({ query, data }: Subject, stored: TableColumn): string {
  const { table, column } = spelled(query.schema, stored);
  const ends = [`min(${column})`, `max(${column})`];
  return data.isQuick
    ? `SELECT ${ends.map((end) => `(SELECT ${end} FROM ${table})`).join(', ')}`
    : `SELECT ${ends.join(', ')} FROM ${table}`;
}

/** The days over which a column's values run. */
export async function storedRange(subject: Subject, stored: TableColumn): Promise<Period | undefined> {
  const ends = await subject.data.fact(endsSql(subject, stored));
  return daysBetween(ends?.rows[0]?.map((cell) => cell?.text));
}

/**
 * Whether a part of a column's range that is cheap to find already passes a test. Rows mostly arrive in order of time,
 * so the first and the last by a numbered key nearly span it. So do the engine's statistics, as of when they were made.
 */
export async function isKnownToSpan(
  { query, data }: Subject,
  stored: TableColumn,
  test: (range: Period) => boolean,
): Promise<boolean> {
  const passes = (ends: (string | undefined)[] | undefined) => {
    const range = daysBetween(ends);
    return range !== undefined && test(range);
  };
  const { table, column } = spelled(query.schema, stored);
  const [name, second] = stored.table.primaryKey;
  const key = stored.table.columns.find((one) => one.name === name && !second && typeNamed(one.type) === 'integer');
  if (key) {
    const edge = (way: string) =>
      `SELECT askrows_time FROM (SELECT ${column} AS askrows_time FROM ${table} ORDER BY ${spellName(key.name, query.dialect)} ${way} LIMIT ${EDGE_ROWS}) AS edge`;
    const ends = await data.fact(
      `SELECT min(askrows_time), max(askrows_time) FROM (${edge('ASC')} UNION ALL ${edge('DESC')}) AS edges`,
      { isNeeded: false },
    );
    if (passes(ends?.rows[0]?.map((cell) => cell?.text))) return true;
  }
  return passes((await data.statistics(stored.table))?.ranges?.get(stored.column.name));
}
