import type { DateSyntax } from '../../sql/date-syntax.ts';
import { singleQuoted, wordSet } from '../../sql/dialect.ts';
import type { EngineDialect, Schema } from '../../sql/schema.ts';
import type { Statement } from '../../sql/statement.ts';
import { LEAST_UNIX_TIME, type TimeSyntax, type UtcReading } from '../../sql/time-syntax.ts';
import { foldedText, isName, keyword, type Token, unquoted } from '../../sql/tokens.ts';

/** The functions of MySQL and MariaDB that a query may call. The last line is syntax and types that take a bracket. */
const FUNCTIONS = wordSet(`
  any_value avg bit_and bit_or bit_xor count group_concat grouping max median min percentile_cont percentile_disc std
  stddev stddev_pop stddev_samp sum var_pop var_samp variance
  cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number
  coalesce convert decode_oracle greatest if ifnull isnull least nullif nvl nvl2
  abs acos asin atan atan2 bit_count ceil ceiling conv cos cot crc32 crc32c degrees exp floor ln log log10 log2 pi pow
  power radians rand round sign sin sqrt tan truncate
  add_months adddate addtime convert_tz curdate current_date current_time current_timestamp curtime date date_add
  date_format date_sub datediff day dayname dayofmonth dayofweek dayofyear extract from_days from_unixtime get_format
  hour last_day localtime localtimestamp makedate maketime microsecond minute month monthname now period_add
  period_diff quarter sec_to_time second str_to_date subdate subtime sysdate time_format time_to_sec timediff
  timestampadd timestampdiff to_char to_days to_seconds unix_timestamp utc_date utc_time utc_timestamp week weekday
  weekofyear year yearweek
  ascii bin bit_length char_length character_length chr concat concat_ws elt export_set field find_in_set format
  from_base64 hex insert instr lcase left length lengthb locate lower lpad ltrim make_set mid natural_sort_key oct
  octet_length ord position quote regexp_instr regexp_like regexp_replace regexp_substr repeat replace reverse right
  rpad rtrim sformat soundex space strcmp substr substring substring_index to_base64 trim ucase unhex upper
  bin_to_uuid extractvalue inet6_aton inet6_ntoa inet_aton inet_ntoa is_ipv4 is_ipv4_compat is_ipv4_mapped is_ipv6
  is_uuid md5 sha sha1 sha2 uncompress uncompressed_length uuid uuid_to_bin weight_string
  json_array json_array_append json_array_insert json_arrayagg json_compact json_contains json_contains_path json_depth
  json_detailed json_equals json_exists json_extract json_insert json_keys json_length json_loose json_merge
  json_merge_patch json_merge_preserve json_normalize json_object json_objectagg json_overlaps json_pretty json_query
  json_quote json_remove json_replace json_search json_set json_table json_type json_unquote json_valid json_value
  linestring mbrcontains mbrintersects mbrwithin point polygon st_area st_asgeojson st_astext st_aswkt st_buffer
  st_centroid st_contains st_crosses st_disjoint st_distance st_distance_sphere st_envelope st_equals st_geometrytype
  st_geomfromgeojson st_geomfromtext st_intersection st_intersects st_latitude st_length st_longitude st_overlaps
  st_pointfromtext st_srid st_touches st_union st_within st_x st_y
  against bigint columns distinctrow mediumint of smallint straight_join tinyint
`);

/** The words that MySQL or MariaDB reserves. */
const RESERVED_WORDS = wordSet(`
  accessible add all alter analyze and as asc asensitive before between bigint binary blob both by call cascade case
  change char character check collate column condition constraint continue convert create cross cube cume_dist
  current_date current_role current_time current_timestamp current_user cursor database databases day_hour
  day_microsecond day_minute day_second dec decimal declare default delayed delete delete_domain_id dense_rank desc
  describe deterministic distinct distinctrow div do_domain_ids double drop dual each else elseif empty enclosed escaped
  except exists exit explain external false fetch first_value float float4 float8 for force foreign from fulltext
  function generated get grant group grouping groups having high_priority hour_microsecond hour_minute hour_second if
  ignore ignore_domain_ids in index infile inner inout insensitive insert int int1 int2 int3 int4 int8 integer intersect
  interval into io_after_gtids io_before_gtids is iterate join json_table key keys kill lag last_value lateral lead
  leading leave left library like limit linear lines load localtime localtimestamp lock long longblob longtext loop
  low_priority manual master_bind master_ssl_verify_server_cert match maxvalue mediumblob mediumint mediumtext middleint
  minute_microsecond minute_second mod modifies natural no_write_to_binlog not nth_value ntile null numeric of offset on
  optimize optimizer_costs option optionally or order out outer outfile over page_checksum parallel parse_vcol_expr
  partition percent_rank portion precision primary procedure purge qualify range rank read read_write reads real
  recursive ref_system_id references regexp release rename repeat replace require resignal restrict return returning
  revoke right rlike row row_number rows schema schemas second_microsecond select sensitive separator set show signal
  smallint spatial specific sql sql_big_result sql_calc_found_rows sql_small_result sqlexception sqlstate sqlwarning ssl
  starting stats_auto_recalc stats_persistent stats_sample_pages stored straight_join system table tablesample
  terminated then tinyblob tinyint tinytext to trailing trigger true undo union unique unlock unsigned update usage use
  using utc_date utc_time utc_timestamp values varbinary varchar varcharacter varying vector virtual when where while
  window with write xor year_month zerofill
`);

export interface Server {
  label: 'MySQL' | 'MariaDB';
  /** True where `lower_case_table_names` is not 0. */
  foldsTableNames: boolean;
}

const ESCAPES: Record<string, string> = { "'": "''", '\\': '\\\\', '\0': '\\0' };

/** Makes an `exactText` for a collation. `utf8mb4_bin` would not do, as it ignores trailing spaces. */
const inCollation = (name: string) => (expression: string) => `CAST(${expression} AS CHAR) COLLATE ${name}`;

/** Every session runs in UTC, since a server without zone tables can be given no other zone that has summer time. */
const mysqlTime: TimeSyntax = {
  hasZonedType: false,
  columnKind: (type) => (/^timestamp/i.test(type) ? 'utc' : /^datetime/i.test(type) ? 'plain' : undefined),
  // The server may have no zone tables, so `withoutZoneTables` rewrites this call before it is run.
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

const mysqlDates: DateSyntax = {
  startOf(unit, time) {
    const formatted = (format: string, type: string) => `CAST(DATE_FORMAT(${time}, '${format}') AS ${type})`;
    return {
      second: formatted('%Y-%m-%d %H:%i:%s', 'DATETIME'),
      minute: formatted('%Y-%m-%d %H:%i:00', 'DATETIME'),
      hour: formatted('%Y-%m-%d %H:00:00', 'DATETIME'),
      day: `DATE(${time})`,
      week: `DATE_SUB(DATE(${time}), INTERVAL WEEKDAY(${time}) DAY)`,
      month: formatted('%Y-%m-01', 'DATE'),
      quarter: `DATE_ADD(MAKEDATE(YEAR(${time}), 1), INTERVAL (QUARTER(${time}) - 1) QUARTER)`,
      year: `MAKEDATE(YEAR(${time}), 1)`,
    }[unit];
  },
  add: (time, count, unit) => `DATE_ADD(${time}, INTERVAL (${count}) ${unit.toUpperCase()})`,
  part: (part, time) =>
    part === 'dow' ? `(WEEKDAY(${time}) + 1)` : `${part === 'doy' ? 'DAYOFYEAR' : part.toUpperCase()}(${time})`,
};

/** The dialect under the `sql_mode` and character set that every session is given. The guard needs `serverDialect`. */
export const baseDialect: EngineDialect = {
  label: 'MySQL',
  grammar: 'mysql',
  lexicon: {
    comment: /(?:#|--(?![!-~\u0080-\uffff]))[^\n]*|\/\*(?!M?!|\+).*?\*\//sy,
    // A comment that the server would run is kept as a token, so that it can be refused.
    string: /[xXbB]'[\da-fA-F]*'|0b[01]+\b|[nN]?'(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*"|\/\*(?:M?!|\+).*?\*\//sy,
    quotedName: /`(?:[^`]|``)*`/y,
    parameter: /\?/y,
  },
  functions: FUNCTIONS,
  reservedWords: RESERVED_WORDS,
  nameKey: (name) => name,
  ctesInScope: (ctes, index, recursive) => ctes.slice(0, recursive ? index + 1 : index),
  quoteName: (name) => `\`${name.replaceAll('`', '``')}\``,
  quoteText: (text) => `'${text.replace(/['\\\0]/g, (character) => ESCAPES[character] ?? character)}'`,
  concat: (literals) => `CONCAT(${literals.join(', ')})`,
  exactText: inCollation('utf8mb4_0900_bin'),
  bytesAsText: (expression) => `CAST(${expression} AS CHAR)`,
  time: mysqlTime,
  dates: mysqlDates,
  dayArithmetic: {
    between: (from, to) => `DATEDIFF(${to}, ${from})`,
    add: (date, days) => `DATE_ADD(${date}, INTERVAL ${days} DAY)`,
  },
  decimalType: 'DECIMAL(38, 10)',

  allowsTableFirst: false,
  readsTableAfterIn: false,
  hasQualify: false,
  pipesMayMeanOr: true,
  doubleQuotesMayBeText: false,
  hasLateralAliases: false,
  namesOutputs: false,
  hasBooleanType: false,
  hasDateType: true,
  hasStrictTypes: true,
  sumsInSinglePrecision: false,
  divisionIsInteger: false,
  ungroupedColumns: 'any-row',
  materializesLimits: true,
};

/** `names` are those of the schemas and tables. `routines` are the stored functions' names, in lower case. */
export function serverDialect(server: Server, names: string[], routines: ReadonlySet<string>): EngineDialect {
  const dialect: EngineDialect = { ...baseDialect, label: server.label };
  dialect.refusal = ({ tokens }, schema) => refusal(tokens, routines, schema);
  if (server.label === 'MySQL') return server.foldsTableNames ? { ...dialect, nameKey: caseless([]) } : dialect;
  return {
    ...dialect,
    exactText: inCollation('utf8mb4_nopad_bin'),
    // MariaDB's CTEs ignore case even where its tables do not, so `WITH Film` must capture `FROM film`.
    nameKey: caseless(server.foldsTableNames ? [] : names),
    ctesInScope: (ctes, index, recursive) => (recursive ? ctes : ctes.slice(0, index)),
  };
}

/** Makes a `nameKey` that ignores letter case, except between two of `names` that differ in nothing else. */
function caseless(names: string[]): EngineDialect['nameKey'] {
  const spellings = Map.groupBy(new Set(names), (name) => name.toLowerCase());
  return (name) => ((spellings.get(name.toLowerCase())?.length ?? 0) > 1 ? name : name.toLowerCase());
}

const SYMBOLS = new Set('(),.;+-*/%=<>!&|^~');
const LOCKS = ['for update', 'for share', 'lock in'];
const SEQUENCES = ['next value for', 'previous value for'];
/** `ROWS EXAMINED` ends a query early with part of its result. */
const UNAVAILABLE = ['procedure', 'rows examined', 'current_user', 'current_role'];
const BEFORE_TEXT = wordSet('= < > as like regexp rlike escape separator then else');

export function isExecutableComment(token: Token): boolean {
  return token.kind === 'string' && token.text.startsWith('/*');
}

/** True where a query would lock rows, move a sequence, or write to a file or a variable. */
export function hasEffect(tokens: Token[]): boolean {
  return findPhrase(tokens, ['into', ...LOCKS, ...SEQUENCES]) !== undefined;
}

function refusal(tokens: Token[], routines: ReadonlySet<string>, schema: Schema): string | undefined {
  if (tokens.some(isExecutableComment)) return 'Hints and comments that the server would run are not allowed.';
  const phrase = findPhrase(tokens, [...LOCKS, ...SEQUENCES, ...UNAVAILABLE]);
  if (phrase) return `${phrase.toUpperCase()} is not allowed. Use a plain SELECT.`;
  for (const [index, token] of tokens.entries()) {
    const next = tokens[index + 1];
    // A stored function that is named like an allowed function would be called in its place.
    if (isName(token) && keyword(next) === '(' && routines.has(foldedText(token))) {
      return `The stored function ${unquoted(token)} is not available here.`;
    }
    const reason = misreading(token, next?.start === token.end ? next : undefined);
    if (reason) return reason;
  }
  return textForColumn(tokens, schema);
}

/** The first of the phrases that the query holds. A word after a dot does not count, since it is a column's name. */
function findPhrase(tokens: Token[], phrases: string[]): string | undefined {
  const words = tokens.map(keyword);
  return phrases.find((phrase) => {
    const parts = phrase.split(' ');
    return words.some((_, at) => words[at - 1] !== '.' && parts.every((part, index) => words[at + index] === part));
  });
}

/** Why to refuse text that the server would read differently from the guard, or from what its author meant. */
function misreading(token: Token, touching: Token | undefined): string | undefined {
  const pair = token.text + (touching?.text ?? '');
  if (token.text === '@') return 'Variables are not allowed. Use a window function or a CTE.';
  if (token.kind === 'symbol' && !SYMBOLS.has(token.text)) return `${token.text} is not allowed outside quotes.`;
  // Taking the comment out of `--/**/` would start another.
  if (pair === '--') return 'A comment needs a space after --, and two minus signs need one between them.';
  if (pair === '||') return '|| does not join text here. Use CONCAT(), or write OR.';
  // A name may start with digits: the server takes `1from`, `1_000` and the `2` of `t.2` for names.
  const isNameWithDigits =
    token.kind === 'number'
      ? touching?.kind === 'word' || /[_X]/.test(token.text)
      : isName(token) && touching?.kind === 'number';
  return isNameWithDigits ? `Write a name that starts with a digit in backticks, near: ${pair}` : undefined;
}

/** Why to refuse `SELECT "title"`, which runs without complaint and gives the word "title" in every row. */
function textForColumn(tokens: Token[], schema: Schema): string | undefined {
  const doubtful = tokens.filter((token, index) => token.text[0] === '"' && !isPlainlyText(tokens, index));
  if (doubtful.length === 0) return undefined;
  const names = new Set(schema.tables.flatMap(({ columns }) => columns.map(({ name }) => name.toLowerCase())));
  for (const [index, token] of tokens.entries()) {
    if (keyword(tokens[index - 1]) === 'as') names.add(foldedText(token));
  }
  const found = doubtful.find((token) => names.has(foldedText(token)));
  return found && `${found.text} is text here, not a column. Write a name in backticks, and text in single quotes.`;
}

/** Whether a double-quoted word is an alias, the right side of a comparison or an item of an IN list. */
function isPlainlyText(tokens: Token[], index: number): boolean {
  let first = index;
  while (keyword(tokens[first - 1]) === ',' && tokens[first - 2]?.kind === 'string') first -= 2;
  const inList = keyword(tokens[first - 1]) === '(' && keyword(tokens[first - 2]) === 'in';
  return inList || BEFORE_TEXT.has(keyword(tokens[index - 1])) || keyword(tokens[index - 1]) === ')';
}

const NOW = /^(now|sysdate|current_timestamp|localtime|localtimestamp)$/;
const PART_OF_NOW = /^cur(?:rent_)?(date|time)$/;
const NEEDS_BRACKETS = /^(now|sysdate|curdate|curtime)$/;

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
