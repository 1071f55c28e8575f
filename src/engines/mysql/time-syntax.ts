import { singleQuoted } from '../../sql/dialect.ts';
import type { Statement } from '../../sql/statement.ts';
import { LEAST_UNIX_TIME, type TimeSyntax, type UtcReading } from '../../sql/time-syntax.ts';

const NOW = /^(now|sysdate|current_timestamp|localtime|localtimestamp)$/;
const PART_OF_NOW = /^cur(?:rent_)?(date|time)$/;
const NEEDS_BRACKETS = /^(now|sysdate|curdate|curtime)$/;

/** Every session runs in UTC, since a server without zone tables can be given no other zone that has summer time. */
export const mysqlTime: TimeSyntax = {
  hasZonedType: false,
  columnKind: (type) => (/^timestamp/i.test(type) ? 'utc' : /^datetime/i.test(type) ? 'plain' : undefined),
  // The engine works this out by itself: see convert-tz.ts.
  convert: (timestamp, from, to) =>
    from === to ? timestamp : `CONVERT_TZ(${timestamp}, ${singleQuoted(from ?? 'UTC')}, ${singleQuoted(to ?? 'UTC')})`,
  widen: (time, direction) => `COALESCE((${time}) ${direction === 'earlier' ? '-' : '+'} INTERVAL 2 DAY, ${time})`,
  utcReadings: (statement) => [...clocks(statement), ...unixTimes(statement)],
  unixTimeCalls: (statement) =>
    statement
      .calls('unix_timestamp')
      .flatMap(({ parts: [argument] }) =>
        argument ? { span: argument, argument, write: (convert, render) => convert(render(argument)) } : [],
      ),
};

function clocks(statement: Statement): UtcReading[] {
  return statement.tokens.flatMap((_, at) => {
    const word = statement.word(at);
    const [, part] = PART_OF_NOW.exec(word) ?? [];
    const hasBrackets = statement.word(at + 1) === '(';
    if (!(part || NOW.test(word)) || (NEEDS_BRACKETS.test(word) && !hasBrackets)) return [];
    const span = { from: at, to: (hasBrackets ? statement.partner(at + 1) : at) + 1 };
    const write: UtcReading['write'] = (convert) =>
      part ? `${part}(${convert('NOW()')})` : convert(statement.text(span));
    return { span, isPart: part !== undefined, write };
  });
}

function unixTimes(statement: Statement): UtcReading[] {
  return statement.calls('from_unixtime').flatMap(({ span, parts: [seconds, format] }) => {
    if (!seconds) return [];
    const write: UtcReading['write'] = (convert, render) => {
      const inUtc = `FROM_UNIXTIME(${render(seconds)})`;
      const time = `IF((${render(seconds)}) < ${LEAST_UNIX_TIME}, ${inUtc}, ${convert(inUtc)})`;
      return format ? `DATE_FORMAT(${time}, ${render(format)})` : time;
    };
    return { span, isPart: format !== undefined, write };
  });
}
