import { isShorterThanDay } from '../core/calendar.ts';
import type { DateSyntax } from '../sql/date-syntax.ts';

// PostgreSQL and DuckDB share these.

export const standardDates: DateSyntax = {
  startOf(unit, time) {
    if (unit === 'day') return `CAST(${time} AS date)`;
    const start = `date_trunc('${unit}', CAST(${time} AS timestamp))`;
    return isShorterThanDay(unit) ? start : `CAST(${start} AS date)`;
  },
  add: (time, count, unit) => `(CAST(${time} AS timestamp) + (${count}) * INTERVAL '1 ${unit}')`,
  part: (part, time) => `CAST(extract(${part === 'dow' ? 'isodow' : part} FROM ${time}) AS integer)`,
};

export function standardPercentile(value: string, share: number, isDiscrete: boolean): string {
  // DuckDB would round a value between two decimals to their number of places.
  const key = isDiscrete ? value : `${value} * 1e0`;
  return `percentile_${isDiscrete ? 'disc' : 'cont'}(${share}) WITHIN GROUP (ORDER BY ${key})`;
}
