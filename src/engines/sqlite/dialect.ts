import type { DateSyntax } from '../../sql/date-syntax.ts';
import { asciiLowerCase, doubleQuoted, singleQuoted, wordSet } from '../../sql/dialect.ts';
import type { ParsedQuery } from '../../sql/parse.ts';
import { functionNotAvailable, type QueryError } from '../../sql/query-error.ts';
import type { EngineDialect } from '../../sql/schema.ts';
import type { Statement } from '../../sql/statement.ts';
import { LEAST_UNIX_TIME, type TimeSyntax, type UtcReading } from '../../sql/time-syntax.ts';
import { keyword, unquoted } from '../../sql/tokens.ts';

/** A function of our own, which `provideZones` adds to the connection. */
export const CONVERT_FUNCTION = 'askrows_convert_tz';

const FUNCTIONS = wordSet(`
  abs char coalesce concat concat_ws format glob hex if ifnull iif instr length like likelihood likely lower ltrim max
  min nullif octet_length printf quote random randomblob replace round rtrim sign soundex substr substring trim typeof
  unhex unicode unistr unlikely upper zeroblob
  avg count group_concat median percentile percentile_cont percentile_disc string_agg sum total
  cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number
  date datetime julianday strftime time timediff unixepoch
  acos acosh asin asinh atan atan2 atanh ceil ceiling cos cosh degrees exp floor ln log log10 log2 mod pi pow power
  radians sin sinh sqrt tan tanh trunc
  json json_array json_array_length json_each json_error_position json_extract json_group_array json_group_object
  json_insert json_object json_patch json_pretty json_quote json_remove json_replace json_set json_tree json_type
  json_valid json_array_insert jsonb jsonb_array jsonb_array_insert jsonb_each jsonb_extract jsonb_group_array
  jsonb_group_object jsonb_insert jsonb_object jsonb_patch jsonb_remove jsonb_replace jsonb_set jsonb_tree unistr_quote
  bm25 highlight matchinfo offsets snippet
  md5
`);

const RESERVED_WORDS = wordSet(`
  add all alter and as autoincrement between case cast check collate commit constraint create cross current_date
  current_time current_timestamp default deferrable delete distinct drop else escape except exists false foreign from
  full glob group having in index indexed inner insert intersect into is isnull join left like limit match natural not
  nothing notnull null on or order outer primary raise references regexp returning right select set table then to
  transaction true union unique update using values when where window with
`);

function refusal({ tokens, outline }: ParsedQuery): string | QueryError | undefined {
  if (keyword(tokens[0]) === '(') {
    return 'SQLite cannot start a query with a bracket. Write each part of a UNION that needs one as SELECT * FROM (…).';
  }
  // SQLite lets a table be called like a function, so `x IN log()` would read a hidden table named `log`.
  const called = outline.tableFunctions.flatMap(({ name }) => tokens[name] ?? []).map(unquoted);
  const other = called.find((name) => !/^jsonb?_(each|tree)$/i.test(name));
  return other && functionNotAvailable(other, 'as a table in SQLite here.');
}

/** SQLite has no type for times. Any column of ISO text may hold them, whatever it was declared as. */
const sqliteTime: TimeSyntax = {
  hasZonedType: false,
  isText: true,
  columnKind: (type) => (/int|real|floa|doub|bool|dec/i.test(type) ? undefined : 'plain'),
  convert: (timestamp, from, to) =>
    `${CONVERT_FUNCTION}(${timestamp}, ${singleQuoted(from ?? 'UTC')}, ${singleQuoted(to ?? 'UTC')})`,
  // A value that is not a date, such as `2026-01`, gives a bound that lets every text through.
  widen: (time, direction) =>
    direction === 'earlier'
      ? `coalesce(date(${time}, '-2 days'), '')`
      : `coalesce(date(${time}, '+3 days'), char(1114111))`,
  utcReadings: (statement) => [...clockWords(statement), ...clockCalls(statement)],
  unixTimeCalls: (statement) =>
    dateCalls(statement).flatMap(({ givesUnixTime, time, inside }) => {
      if (!givesUnixTime || !time[0]) return [];
      const argument = { from: time[0].from, to: inside.to };
      return { span: argument, argument, write: (convert, render) => convert(`datetime(${render(argument)})`) };
    }),
};

const PART_FORMATS = { year: '%Y', month: '%m', day: '%d', dow: '%u', doy: '%j' };
const sqlitePart: DateSyntax['part'] = (part, time) =>
  part === 'quarter'
    ? `((${sqlitePart('month', time)} + 2) / 3)`
    : `CAST(strftime('${PART_FORMATS[part]}', ${time}) AS INTEGER)`;

const sqliteDates: DateSyntax = {
  startOf: (unit, time) =>
    ({
      second: `datetime(${time})`,
      minute: `strftime('%Y-%m-%d %H:%M:00', ${time})`,
      hour: `strftime('%Y-%m-%d %H:00:00', ${time})`,
      day: `date(${time})`,
      week: `date(${time}, '-6 days', 'weekday 1')`,
      month: `date(${time}, 'start of month')`,
      quarter: `date(${time}, 'start of month', -((${sqlitePart('month', time)} - 1) % 3) || ' months')`,
      year: `date(${time}, 'start of year')`,
    })[unit],
  add: (time, count, unit) => `datetime(${time}, (${count}) || ' ${unit}s', 'floor')`,
  part: sqlitePart,
};

export const sqliteDialect: EngineDialect = {
  label: 'SQLite',
  grammar: 'sqlite',
  lexicon: {
    comment: /--[^\n]*|\/\*.*?\*\//sy,
    string: /x?'(?:[^']|'')*'/iy,
    quotedName: /"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^\]]*\]/y,
    parameter: /\?\d*|[:@$#][\w$\u0080-\uffff]+/y,
  },
  functions: FUNCTIONS,
  reservedWords: RESERVED_WORDS,
  nameKey: asciiLowerCase,
  ctesInScope: (ctes) => ctes,
  quoteName: doubleQuoted,
  quoteText: singleQuoted,
  concat: (literals) => literals.join(' || '),
  exactText: (expression) => `CAST(${expression} AS TEXT) COLLATE BINARY`,
  bytesAsText: (expression) => `CAST(${expression} AS TEXT)`,
  time: sqliteTime,
  dates: sqliteDates,
  refusal,
  dayArithmetic: {
    between: (from, to) => `(julianday(${to}) - julianday(${from}))`,
    add: (date, days) => `date(${date}, '${days} days')`,
  },
  decimalType: 'NUMERIC',

  allowsTableFirst: false,
  readsTableAfterIn: true,
  hasQualify: false,
  pipesMayMeanOr: false,
  doubleQuotesMayBeText: true,
  hasLateralAliases: false,
  namesOutputs: false,
  hasBooleanType: false,
  hasDateType: false,
  hasStrictTypes: false,
  sumsInSinglePrecision: false,
  divisionIsInteger: true,
  ungroupedColumns: 'extreme-row',
  materializesLimits: false,
};

function dateCalls(statement: Statement) {
  return statement.calls('date', 'time', 'datetime', 'julianday', 'unixepoch', 'strftime', 'timediff').map((call) => ({
    ...call,
    // The time and its modifiers follow the format in `strftime`.
    time: call.parts.slice(call.name === 'strftime' ? 1 : 0),
    givesUnixTime: call.name === 'unixepoch' || (call.name === 'strftime' && statement.literal(call.parts[0]) === '%s'),
  }));
}

/** Finds `CURRENT_DATE`, `CURRENT_TIME` and `CURRENT_TIMESTAMP`. */
function clockWords(statement: Statement): UtcReading[] {
  return statement.tokens.flatMap((_, at) => {
    const [, part] = /^current_(date|time|timestamp)$/.exec(statement.word(at)) ?? [];
    if (!part) return [];
    const isPart = part !== 'timestamp';
    const write: UtcReading['write'] = (convert) => `${isPart ? part : ''}(${convert('current_timestamp')})`;
    return { span: { from: at, to: at + 1 }, isPart, write };
  });
}

/** Finds where a date function reads the UTC clock: `date()`, `date('now')` and `date(n, 'unixepoch')`. */
function clockCalls(statement: Statement): UtcReading[] {
  return dateCalls(statement).flatMap(({ name, span, parts, time, givesUnixTime }): UtcReading[] => {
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
  });
}
