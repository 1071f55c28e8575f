import { asciiLowerCase, doubleQuoted, nestedComment, singleQuoted, wordSet } from '../../sql/dialect.ts';
import type { ParsedQuery } from '../../sql/parse.ts';
import { functionNotAvailable, type QueryError } from '../../sql/query-error.ts';
import type { EngineDialect } from '../../sql/schema.ts';
import { isName, keyword, type Token, tokenKey } from '../../sql/tokens.ts';
import { standardDates, standardPercentile } from '../standard-syntax.ts';
import { zonedTime } from '../zoned-time.ts';

/** The functions that a query may call. The last two lines are types and syntax that take a bracket. */
export const FUNCTIONS = wordSet(`
  any_value array_agg avg bit_and bit_or bit_xor bool_and bool_or count every grouping max min mode percentile_cont
  percentile_disc range_agg range_intersect_agg string_agg sum
  corr covar_pop covar_samp regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy
  stddev stddev_pop stddev_samp var_pop var_samp variance
  cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number
  coalesce greatest least nullif num_nonnulls num_nulls gen_random_uuid uuid_extract_timestamp uuid_extract_version
  pg_input_is_valid pg_size_bytes pg_size_pretty pg_typeof
  abs acos acosd acosh asin asind asinh atan atan2 atan2d atand atanh cbrt ceil ceiling cos cosd cosh cot cotd degrees
  div erf erfc exp factorial floor gamma gcd lcm lgamma ln log log10 min_scale mod pi pow power radians random
  random_normal round scale sign sin sind sinh sqrt tan tand tanh trim_scale trunc width_bucket
  ascii bit_count bit_length btrim casefold char_length character_length chr concat concat_ws convert convert_from
  convert_to crc32 decode encode format get_bit get_byte initcap left length lower lpad ltrim md5 normalize octet_length
  overlay position quote_ident quote_literal quote_nullable repeat replace reverse right rpad rtrim set_bit set_byte
  sha224 sha256 sha384 sha512 split_part starts_with string_to_array string_to_table strpos substr substring to_ascii
  to_bin to_hex to_oct translate trim unistr upper hashtext
  regexp_count regexp_instr regexp_like regexp_match regexp_matches regexp_replace regexp_split_to_array
  regexp_split_to_table regexp_substr
  age clock_timestamp current_time current_timestamp date_add date_bin date_part date_subtract date_trunc extract
  isfinite justify_days justify_hours justify_interval localtime localtimestamp make_date make_interval make_time
  make_timestamp make_timestamptz now overlaps statement_timestamp timezone to_char to_date to_number to_timestamp
  transaction_timestamp
  array_append array_cat array_dims array_fill array_length array_lower array_ndims array_position array_positions
  array_prepend array_remove array_replace array_reverse array_sample array_shuffle array_sort array_to_string
  array_upper cardinality generate_series generate_subscripts trim_array unnest enum_first enum_last enum_range
  daterange int4range int8range numrange tsrange tstzrange datemultirange int4multirange int8multirange multirange
  nummultirange tsmultirange tstzmultirange isempty lower_inc lower_inf range_merge upper_inc upper_inf
  array_to_json json_agg json_array json_array_elements json_array_elements_text json_array_length json_arrayagg
  json_build_array json_build_object json_each json_each_text json_exists json_extract_path json_extract_path_text
  json_object json_object_agg json_object_keys json_objectagg json_populate_record json_populate_recordset json_query
  json_scalar json_serialize json_strip_nulls json_to_record json_to_recordset json_typeof json_value row_to_json to_json
  jsonb_agg jsonb_array_elements jsonb_array_elements_text jsonb_array_length jsonb_build_array jsonb_build_object
  jsonb_each jsonb_each_text jsonb_exists jsonb_exists_all jsonb_exists_any jsonb_extract_path jsonb_extract_path_text
  jsonb_insert jsonb_object jsonb_object_agg jsonb_object_keys jsonb_path_exists jsonb_path_match jsonb_path_query
  jsonb_path_query_array jsonb_path_query_first jsonb_populate_record jsonb_populate_recordset jsonb_pretty jsonb_set
  jsonb_set_lax jsonb_strip_nulls jsonb_to_record jsonb_to_recordset jsonb_typeof to_jsonb
  json_agg_strict json_object_agg_strict json_object_agg_unique json_table jsonb_agg_strict jsonb_object_agg_strict
  jsonb_object_agg_unique jsonb_path_exists_tz jsonb_path_match_tz jsonb_path_query_array_tz jsonb_path_query_first_tz
  jsonb_path_query_tz json_to_tsvector jsonb_to_tsvector ts_delete ts_filter tsquery_phrase
  xml_is_well_formed xmlagg xmlattributes xmlconcat xmlelement xmlexists xmlforest xmlparse xmlserialize
  array_to_tsvector numnode phraseto_tsquery plainto_tsquery querytree setweight strip to_tsquery to_tsvector
  ts_headline ts_rank ts_rank_cd tsvector_to_array websearch_to_tsquery xpath xpath_exists
  abbrev broadcast family host hostmask inet_merge inet_same_family masklen netmask network set_masklen
  area box center circle diagonal diameter height isclosed isopen line lseg npoints path point polygon radius slope width
  bool bpchar cidr date float4 float8 inet int2 int4 int8 json jsonb macaddr money name oid text timetz varbit xid xml
  interval numeric time timestamp timestamptz varchar bernoulli columns repeatable second system
`);

/** Objects below this id come with the server. */
export const FIRST_ADDED_ID = 16384;

/** Extensions whose functions only compute, apart from those marked volatile. */
export const COMPUTING_EXTENSIONS = [
  ...wordSet('citext cube earthdistance fuzzystrmatch hstore intarray isn ltree pg_trgm seg unaccent vector'),
];

const RESERVED_WORDS = wordSet(`
  all analyse analyze and any array as asc asymmetric authorization binary both case cast check collate collation column
  concurrently constraint create cross current_catalog current_date current_role current_schema current_time
  current_timestamp current_user default deferrable desc distinct do else end except false fetch for foreign freeze from
  full grant group having ilike in initially inner intersect into is isnull join lateral leading left like limit
  localtime localtimestamp natural not notnull null offset on only or order outer overlaps placing primary references
  returning right select session_user similar some symmetric system_user table tablesample then to trailing true union
  unique user using variadic verbose when where window with
`);

const LINE_COMMENT = String.raw`--[^\n\r]*(?![^\n\r])`;
/** The gap between two quoted parts that make one string. It must hold a line break. */
const GAP = String.raw`[ \t\f]*(?:${LINE_COMMENT})?[\n\r](?:[ \t\f\n\r]|${LINE_COMMENT})*`;
const DOLLAR_QUOTED = String.raw`\$([A-Za-z_\u0080-\uffff][\w\u0080-\uffff]*|)\$.*?\$\1\$`;

function quoted(prefix: string, character: string): string {
  return `${prefix}'(?:${character}|''|'${GAP}')*'`;
}

const STRING = [quoted('[Ee]', String.raw`[^'\\]|\\.`), quoted('(?:[BbNnXx]|[Uu]&)?', "[^']"), DOLLAR_QUOTED];

/** The dialect that is enough to read and write SQL. The guard needs a server's own dialect, from `dialectFor`. */
export const baseDialect: EngineDialect = {
  label: 'PostgreSQL',
  grammar: 'postgresql',
  lexicon: {
    comment: new RegExp(`${LINE_COMMENT}|${nestedComment()}`, 'y'),
    string: new RegExp(STRING.join('|'), 'sy'),
    quotedName: /"(?:[^"]|"")*"/y,
    parameter: /\$\d+/y,
  },
  functions: FUNCTIONS,
  reservedWords: RESERVED_WORDS,
  nameKey: (name, isQuoted) => (isQuoted ? name : asciiLowerCase(name)),
  ctesInScope: (ctes, index, recursive) => (recursive ? ctes : ctes.slice(0, index)),
  quoteName: doubleQuoted,
  // This is exact because every query runs with standard_conforming_strings on.
  quoteText: singleQuoted,
  concat: (literals) => literals.join(' || '),
  exactText: (expression) => `CAST(${expression} AS text) COLLATE "C"`,
  bytesAsText: (expression) => `convert_from(${expression}, 'UTF8')`,
  time: zonedTime,
  dates: standardDates,
  percentile: standardPercentile,
  isBuiltInCall: (qualifier) => isName(qualifier) && tokenKey(qualifier, baseDialect) === 'pg_catalog',
  decimalType: 'DECIMAL(38, 10)',

  allowsTableFirst: false,
  readsTableAfterIn: false,
  hasQualify: false,
  pipesMayMeanOr: false,
  doubleQuotesMayBeText: false,
  hasLateralAliases: false,
  namesOutputs: true,
  hasBooleanType: true,
  hasDateType: true,
  hasStrictTypes: true,
  sumsInSinglePrecision: true,
  divisionIsInteger: true,
  ungroupedColumns: 'by-primary-key',
  materializesLimits: false,
};

export function dialectFor(extensionFunctions: string[], names: ServerNames): EngineDialect {
  const functions = new Set([...FUNCTIONS, ...extensionFunctions]);
  return { ...baseDialect, functions, refusal: (query) => refusal(query, names) };
}

interface ServerNames {
  /** Built-in functions that can take one argument, and so can be called as `argument.name`. */
  unaryFunctions: ReadonlySet<string>;
  tables: ReadonlySet<string>;
  columns: ReadonlySet<string>;
}

/** A cast to one of these looks a name up in the catalogs. */
const CATALOG_TYPE =
  /^_?(aclitem|reg(class|collation|config|database|dictionary|namespace|oper|operator|proc|procedure|role|type))$/;
/** Functions that are called without brackets. */
const SESSION_WORDS = wordSet('current_catalog current_role current_schema current_user session_user system_user user');

function refusal(query: ParsedQuery, names: ServerNames): string | QueryError | undefined {
  const { tokens, dialect } = query;
  const spelling = unclearSpelling(tokens);
  if (spelling) return spelling;
  for (const [index, token] of tokens.entries()) {
    if (!isName(token)) continue;
    const name = tokenKey(token, dialect);
    const before = keyword(tokens[index - 1]);
    const isBarredFunction = names.unaryFunctions.has(name) && !dialect.functions.has(name);
    if (isBarredFunction && before === '.' && followsValue(query, index)) {
      return functionNotAvailable(name, 'in PostgreSQL here. Write a column of that name without its table.');
    }
    if (SESSION_WORDS.has(keyword(token)) && before !== '.' && before !== 'as') {
      return `${token.text} describes the login, and is not available. Write a table or column of that name as "${name}".`;
    }
    // `_users` is the type of an array of a table's rows, whose fields include the hidden ones.
    const isBarredType = CATALOG_TYPE.test(name) || (name.startsWith('_') && names.tables.has(name.slice(1)));
    if (isBarredType && (before === ':' || !(names.columns.has(name) || names.tables.has(name)))) {
      return `The type ${name} is not available in PostgreSQL here.`;
    }
  }
  return undefined;
}

/**
 * Whether the name after a dot may be applied to a plain value, as in `('x').pg_read_file`. In `c.timestamp`, `c` is a
 * row unless it is the alias of a function, and the built-in functions that take a row only compute.
 */
function followsValue({ tokens, dialect, outline }: ParsedQuery, index: number): boolean {
  let first = index;
  while (keyword(tokens[first - 1]) === '.') first -= 2;
  const key = (at: number) => (isName(tokens[at]) ? tokenKey(tokens[at], dialect) : '');
  // The server cuts a long name short, so two names may mean the same if they start alike.
  const start = (at: number) => key(at).slice(0, 15).toLowerCase();
  return (
    !isName(tokens[first]) ||
    outline.tableFunctions.some(
      ({ alias, columns }) =>
        alias === undefined || (start(alias) === start(index - 2) && !columns.some((at) => key(at) === key(index))),
    )
  );
}

/** Why to refuse text that disguises a name, or that some version of the server cuts into other tokens than we do. */
export function unclearSpelling(tokens: Token[]): string | undefined {
  for (const [index, token] of tokens.entries()) {
    const next = tokens[index + 1];
    const touching = next?.start === token.end ? next : undefined;
    if (token.kind === 'symbol' && !/[-+*/<>=~!@#%^&|?()[\],.:;]/.test(token.text)) {
      return `The query holds ${JSON.stringify(token.text)} outside quotes, which PostgreSQL cannot read.`;
    }
    if (keyword(token) === 'u' && keyword(touching) === '&' && tokens[index + 2]?.kind === 'quotedName') {
      return 'Names cannot be written with U& here. Write the characters themselves.';
    }
    if (token.kind === 'number' && (touching?.kind === 'word' || touching?.kind === 'string')) {
      return `Put a space after the number ${token.text}, or double quotes round a name that starts with a digit.`;
    }
    if ((token.kind === 'string' ? next : keyword(token) === 'e' ? touching : undefined)?.kind === 'string') {
      return 'The query has a quote that is never closed, or two strings with nothing between them.';
    }
  }
  return undefined;
}
