import type Sqlite from 'better-sqlite3';
import { convertTimestamp } from '../../core/zone-shift.ts';
import { singleQuoted } from '../../sql/dialect.ts';
import type { Call, Span, Statement } from '../../sql/statement.ts';
import { LEAST_UNIX_TIME, type TimeSyntax, type UtcReading } from '../../sql/time-syntax.ts';

const CONVERT_FUNCTION = 'askrows_convert_tz';

/** SQLite knows no zones, so a query that converts times is given a function for that. */
export function provideZones(db: Sqlite.Database, sql: string): void {
  if (!sql.includes(CONVERT_FUNCTION)) return;
  db.function(CONVERT_FUNCTION, { deterministic: true, directOnly: true, safeIntegers: true }, (value, from, to) =>
    typeof value === 'string' ? (convertTimestamp(value, String(from), String(to)) ?? value) : value,
  );
}

/** SQLite has no type for times. Any column of ISO text may hold them, whatever it was declared as. */
export const sqliteTime: TimeSyntax = {
  hasZonedType: false,
  isText: true,
  columnKind: (type) => (/int|real|floa|doub|bool|dec/i.test(type) ? undefined : 'plain'),
  convert: (timestamp, from, to) =>
    `${CONVERT_FUNCTION}(${timestamp}, ${singleQuoted(from ?? 'UTC')}, ${singleQuoted(to ?? 'UTC')})`,
  // What is no date, such as `2026-01`, gives a bound that every text is within.
  widen: (time, direction) =>
    direction === 'earlier'
      ? `coalesce(date(${time}, '-2 days'), '')`
      : `coalesce(date(${time}, '+3 days'), char(1114111))`,
  utcReadings: (statement) => [...clockWords(statement), ...dateCalls(statement).flatMap(readingIn(statement))],
  unixTimeCalls: (statement) =>
    dateCalls(statement).flatMap(({ givesUnixTime, time, inside }) => {
      if (!givesUnixTime || !time[0]) return [];
      const argument = { from: time[0].from, to: inside.to };
      return { span: argument, argument, write: (convert, render) => convert(`datetime(${render(argument)})`) };
    }),
};

interface DateCall extends Call {
  /** The time and its modifiers, which follow the format in `strftime`. */
  time: Span[];
  givesUnixTime: boolean;
}

function dateCalls(statement: Statement): DateCall[] {
  return statement.calls('date', 'time', 'datetime', 'julianday', 'unixepoch', 'strftime', 'timediff').map((call) => ({
    ...call,
    time: call.parts.slice(call.name === 'strftime' ? 1 : 0),
    givesUnixTime: call.name === 'unixepoch' || (call.name === 'strftime' && statement.literal(call.parts[0]) === '%s'),
  }));
}

function clockWords(statement: Statement): UtcReading[] {
  return statement.tokens.flatMap((_, at) => {
    const [, part] = /^current_(date|time|timestamp)$/.exec(statement.word(at)) ?? [];
    if (!part) return [];
    const isPart = part !== 'timestamp';
    const write: UtcReading['write'] = (convert) => `${isPart ? part : ''}(${convert('current_timestamp')})`;
    return { span: { from: at, to: at + 1 }, isPart, write };
  });
}

function readingIn(statement: Statement): (call: DateCall) => UtcReading[] {
  return ({ name, span, parts, time, givesUnixTime }) => {
    const [value, modifier] = time;
    if (!value) {
      if (givesUnixTime) return [];
      const format = parts.map((part) => `${statement.text(part)}, `).join('');
      return [{ span, isPart: true, write: (convert) => `${name}(${format}${convert('current_timestamp')})` }];
    }
    if (modifier && /^(unixepoch|auto)$/i.test(statement.literal(modifier) ?? '')) {
      const both = { from: value.from, to: modifier.to };
      const write: UtcReading['write'] = (convert, render) => {
        const inUtc = `datetime(${render(value)}, ${statement.text(modifier)}, 'subsec')`;
        return `iif(abs(${render(value)}) < ${LEAST_UNIX_TIME}, ${inUtc}, ${convert(inUtc)})`;
      };
      return [{ span: both, write }];
    }
    return time
      .filter((part) => statement.literal(part)?.toLowerCase() === 'now')
      .map((part) => ({ span: part, write: (convert) => convert("datetime('now', 'subsec')") }));
  };
}
