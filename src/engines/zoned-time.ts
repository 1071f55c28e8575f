import { END_YEAR, FIRST_YEAR } from '../core/zone-shift.ts';
import { singleQuoted } from '../sql/dialect.ts';
import type { Statement } from '../sql/statement.ts';
import type { TimeSyntax, UnixTimeCall } from '../sql/time-syntax.ts';

/** PostgreSQL and DuckDB share this. Both have `timestamptz`, and their clock follows the session's zone. */
export const zonedTime: TimeSyntax = {
  hasZonedType: true,
  columnKind(type) {
    if (/^timestamp(tz(_ns)?|(\(\d\))? with time zone)$/i.test(type)) return 'zoned';
    return /^timestamp(_[mn]?s|(\(\d\))? without time zone)?$/i.test(type) ? 'plain' : undefined;
  },
  convert(timestamp, from, to) {
    if (from === to) return timestamp;
    const zoned = from === null ? timestamp : withZone(timestamp, from);
    return to === null ? zoned : `timezone(${singleQuoted(to)}, ${zoned})`;
  },
  widen: (time, direction) => `CAST(${time} AS timestamp) ${direction === 'earlier' ? '-' : '+'} INTERVAL '2 days'`,
  // These functions of DuckDB make a Unix time into a timestamp without a zone. `epoch_ms` also does the reverse.
  utcReadings: (statement, isNumber) =>
    statement
      .calls('epoch_ms', 'make_timestamp', 'make_timestamp_ms', 'make_timestamp_ns')
      .filter(({ name, parts, inside }) => parts.length === 1 && (name !== 'epoch_ms' || isNumber?.(inside)))
      .map(({ name, span, inside }) => ({ span, write: (convert, render) => convert(`${name}(${render(inside)})`) })),
  unixTimeCalls,
};

/**
 * SQL that makes a plain timestamp in `zone` into a `timestamptz`. The cast to `timestamp` is for DuckDB, whose
 * timestamps of other precisions do not mix with `timestamptz`.
 */
function withZone(timestamp: string, zone: string): string {
  const plain = `CAST(${timestamp} AS timestamp)`;
  const isMoved = `${timestamp} >= '${FIRST_YEAR}-01-01' AND ${timestamp} < '${END_YEAR}-01-01'`;
  return `(CASE WHEN ${isMoved} THEN timezone(${singleQuoted(zone)}, ${plain}) ELSE CAST(${plain} AS timestamptz) END)`;
}

/**
 * Finds calls such as `epoch(current_date)`. The engine would take the date's midnight in UTC, whatever the session's
 * zone, so the call becomes `epoch(CAST(current_date AS timestamptz))`.
 */
function unixTimeCalls(statement: Statement): UnixTimeCall[] {
  return statement.calls('extract', 'date_part', 'epoch', 'epoch_ms').flatMap(({ name, inside }) => {
    const hasField = !name.startsWith('epoch');
    if (hasField && !/^'?epoch'?$/i.test(statement.tokens[inside.from]?.text ?? '')) return [];
    const argument = { from: inside.from + (hasField ? 2 : 0), to: inside.to };
    const isDate = (at: number) =>
      /^(current_date|today)$/.test(statement.word(at)) || /^'\d{4}-/.test(statement.tokens[at]?.text ?? '');
    const makesInterval = (at: number) =>
      statement.word(at) === 'age' || (statement.word(at) === '-' && statement.word(at + 1) !== 'interval');
    if (!statement.some(argument, isDate) || statement.some(argument, makesInterval)) return [];
    // The cast reads the date in the session's zone, so no conversion is needed.
    return { span: argument, argument, write: (_, render) => `CAST(${render(argument)} AS timestamptz)` };
  });
}
