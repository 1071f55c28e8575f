import { type Period, periodAround, readWallTime } from '../../../core/calendar.ts';
import type { TableColumn } from '../../../sql/keys.ts';
import type { Subject } from '../check.ts';
import { spelled } from '../probe-sql.ts';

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
