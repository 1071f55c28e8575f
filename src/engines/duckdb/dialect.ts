import { asciiLowerCase, doubleQuoted, nestedComment, singleQuoted, wordSet } from '../../sql/dialect.ts';
import type { ParsedQuery } from '../../sql/parse.ts';
import { functionNotAvailable, type QueryError } from '../../sql/query-error.ts';
import type { EngineDialect } from '../../sql/schema.ts';
import { isName, keyword, keywords, type Token, unquoted } from '../../sql/tokens.ts';
import { standardDates, standardPercentile } from '../standard-syntax.ts';
import { zonedTime } from '../zoned-time.ts';

/**
 * The functions that a query may call. Left out on purpose are all that read files, catalogs, settings or statistics
 * (`stats` gives a column's extremes), `query` and `query_table`, which take a table by name, and `enum_range`, which
 * lists the values of any enum type, even a hidden column's.
 */
const FUNCTIONS = wordSet(`
  abs acos acosh add asin asinh atan atan2 atanh binom bit_count cbrt ceil ceiling cos cosh cot degrees divide even exp
  factorial fdiv floor fmod gamma gcd greatest greatest_common_divisor isfinite isinf isnan lcm least
  least_common_multiple lgamma ln log log10 log2 mod multiply nextafter pi pow power radians random round round_even
  roundbankers sign signbit sin sinh sqrt subtract tan tanh trunc xor

  any_value approx_count_distinct approx_quantile approx_top_k arbitrary arg_max arg_max_null arg_min arg_min_null
  argmax argmin array_agg avg bit_and bit_or bit_xor bitstring_agg bool_and bool_or corr count count_if count_star
  countif covar_pop covar_samp entropy favg first fsum geomean geometric_mean group_concat grouping grouping_id
  histogram_exact kahan_sum kurtosis kurtosis_pop last list listagg mad max max_by mean median min min_by
  mode percentile_cont percentile_disc product quantile quantile_cont quantile_disc regr_avgx regr_avgy regr_count
  regr_intercept regr_r2 regr_slope regr_sxx regr_sxy regr_syy reservoir_quantile sem skewness stddev stddev_pop
  stddev_samp string_agg sum sumkahan var_pop var_samp variance wavg weighted_avg equi_width_bins
  arg_max_nulls_last arg_min_nulls_last histogram is_histogram_other_bin

  cume_dist dense_rank fill first_value lag last_value lead nth_value ntile percent_rank rank rank_dense row_number

  age ago century current_date current_localtime current_localtimestamp date date_add date_diff date_part date_sub
  date_trunc datediff datepart datesub datetrunc day dayname dayofmonth dayofweek dayofyear days_in_month decade epoch
  epoch_ms epoch_ns epoch_us era extract get_current_time get_current_timestamp hour isodow isoyear julian last_day
  make_date make_time make_timestamp make_timestamp_ms make_timestamp_ns make_timestamptz microsecond millennium
  millisecond minute month monthname nanosecond now quarter second strftime strptime time_bucket timezone timezone_hour
  timezone_minute to_centuries to_days to_decades to_hours to_microseconds to_millennia to_milliseconds to_minutes
  to_months to_quarters to_seconds to_timestamp to_weeks to_years today transaction_timestamp try_strptime week weekday
  weekofyear year yearweek

  ascii bar base64 bin bit_length char_length character_length chr concat concat_ws contains damerau_levenshtein decode
  editdist3 encode ends_with format format_bytes formatreadabledecimalsize formatreadablesize from_base64 from_binary
  from_hex get_bit hamming hash hex ilike_escape instr jaccard jaro_similarity jaro_winkler_similarity lcase left
  left_grapheme len length length_grapheme levenshtein like_escape lower lpad ltrim md5 md5_number mismatches
  nfc_normalize not_ilike_escape not_like_escape octet_length ord overlay parse_dirname parse_dirpath parse_filename
  parse_path position prefix printf regexp_escape regexp_extract regexp_extract_all regexp_full_match regexp_matches
  regexp_replace regexp_split_to_array regexp_split_to_table repeat replace reverse right right_grapheme rpad rtrim
  sha1 sha256 split split_part starts_with str_split str_split_regex string_split string_split_regex string_to_array
  strip_accents strlen strpos substr substring substring_grapheme suffix to_base to_base64 to_binary to_hex translate
  trim ucase unbin unhex unicode upper url_decode url_encode
  bit_position bitstring md5_number_lower md5_number_upper parse_formatted_bytes path_join set_bit

  aggregate apply array_aggr array_aggregate array_append array_apply array_cat array_concat array_contains
  array_cosine_distance array_cosine_similarity array_cross_product array_distance array_distinct array_dot_product
  array_extract array_filter array_grade_up array_has array_has_all array_has_any array_indexof array_inner_product
  array_intersect array_length array_pop_back array_pop_front array_position array_prepend array_push_back
  array_push_front array_reduce array_resize array_reverse array_reverse_sort array_select array_slice array_sort
  array_to_json array_to_string array_transform array_unique array_value array_where array_zip flatten generate_series
  generate_subscripts grade_up list_aggr list_aggregate list_any_value list_append list_apply
  list_approx_count_distinct list_avg list_bit_and list_bit_or list_bit_xor list_bool_and list_bool_or list_cat
  list_concat list_contains list_cosine_distance list_cosine_similarity list_count list_distance list_distinct
  list_dot_product list_element list_entropy list_extract list_filter list_first list_grade_up list_has list_has_all
  list_has_any list_histogram list_indexof list_inner_product list_intersect list_kurtosis list_last list_mad list_max
  list_median list_min list_mode list_pack list_position list_prepend list_product list_reduce list_resize list_reverse
  list_reverse_sort list_select list_sem list_skewness list_slice list_sort list_stddev_pop list_stddev_samp
  list_string_agg list_sum list_transform list_unique list_value list_var_pop list_var_samp list_where list_zip reduce
  unnest array_negative_inner_product list_kurtosis_pop list_negative_inner_product

  cardinality element_at enum_code map map_concat map_contains map_contains_entry map_contains_value map_entries
  map_extract map_extract_value map_from_entries map_keys map_values struct struct_concat struct_contains
  struct_extract struct_extract_at struct_insert struct_keys struct_pack struct_update struct_values union_extract
  union_tag union_value variant_extract variant_typeof struct_has struct_indexof struct_position variant_array_length
  variant_contains variant_exists variant_extract_string variant_keys variant_type

  from_json from_json_strict json json_array json_array_length json_contains json_each json_exists json_extract
  json_extract_path json_extract_path_text json_extract_string json_group_array json_group_object json_group_structure
  json_keys json_merge_patch json_object json_pretty json_quote json_structure json_transform json_transform_strict
  json_tree json_type json_valid json_value row_to_json to_json json_deep_merge json_insert json_normalize json_remove
  json_replace json_set json_strip_nulls

  coalesce gen_random_uuid if ifnull nullif pg_typeof try try_cast typeof uuid uuid_extract_timestamp
  cast_to_type switch uuid_extract_version uuidv4 uuidv7

  bernoulli columns enum exclude name nulls pivot rename repeatable reservoir sample system tablesample unpack unpivot
`);

const RESERVED_WORDS = wordSet(`
  all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast check collate
  collation column columns concurrently constraint create cross current_catalog current_date current_role
  current_schema current_time current_timestamp current_user default deferrable desc describe distinct do else end
  except false fetch for foreign freeze from full generated glob group having ilike in initially inner intersect into
  is isnull join lambda lateral leading left like limit localtime localtimestamp map natural not notnull null offset on
  only or order outer overlaps pivot pivot_longer pivot_wider placing positional primary qualify references returning
  right select semi session_user show similar some struct summarize symmetric table tablesample then to trailing true
  try_cast tuple union unique unpack unpivot user using variadic verbose when where window with
`);

/** DuckDB reads these as spaces, where other engines read letters or symbols. */
const UNUSUAL_SPACE = /[\s\u200b-\u200f\u2060]/;
const STATEMENTS = new Set(['summarize', 'describe', 'desc', 'show']);
/**
 * The functions allowed in FROM. Others that are harmless in an expression are not harmless there: `glob` lists files,
 * and `histogram` reads any table.
 */
const TABLE_FUNCTIONS = wordSet('generate_series json_each json_tree range repeat unnest values');

function syntaxRefusal({ tokens, outline }: ParsedQuery): string | QueryError | undefined {
  const called = outline.tableFunctions.flatMap(({ name }) => tokens[name] ?? []).map(unquoted);
  const other = called.find((name) => !TABLE_FUNCTIONS.has(name.toLowerCase()));
  if (other) return functionNotAvailable(other, 'in FROM here.');
  const words = keywords(tokens);
  for (const [index, token] of tokens.entries()) {
    const [word = '', next] = [words[index], tokens[index + 1]];
    if (UNUSUAL_SPACE.test(keyword(token))) return 'The query holds an unusual space character. Use plain spaces.';
    if (token.kind === 'number' && (/^0x/i.test(token.text) || (next?.kind === 'word' && next.start === token.end))) {
      return 'Write numbers in decimal digits, with a space before the next word.';
    }
    if (token.kind === 'string' && next?.kind === 'string') return 'Join two strings with ||.';
    if (STATEMENTS.has(word) && (word !== 'desc' || words[index - 1] === '(')) {
      return `${word.toUpperCase()} is not available here. Use a SELECT.`;
    }
  }
  return undefined;
}

export const duckdbDialect: EngineDialect = {
  label: 'DuckDB',
  grammar: 'duckdb',
  lexicon: {
    comment: new RegExp(String.raw`--[^\n\r]*|${nestedComment()}`, 'sy'),
    string:
      /[eE]'(?:[^'\\]|\\.|'')*'|[xXbBnN]?'(?:[^']|'')*'|(\$(?:[A-Za-z_\u0080-\uffff][\w\u0080-\uffff]*)?\$).*?\1/sy,
    quotedName: /"(?:[^"]|"")*"/y,
    parameter: /\?\d*|\$[\w\u0080-\uffff]*/y,
  },
  functions: FUNCTIONS,
  reservedWords: RESERVED_WORDS,
  nameKey: asciiLowerCase,
  ctesInScope: (ctes, index, recursive) => ctes.slice(0, recursive ? index + 1 : index),
  quoteName: doubleQuoted,
  // The engine stops reading a statement at a NUL.
  quoteText: (text) =>
    text.includes('\0') ? `(${text.split('\0').map(singleQuoted).join(' || chr(0) || ')})` : singleQuoted(text),
  concat: (literals) => literals.join(' || '),
  exactText: (expression) => `CAST(${expression} AS VARCHAR) COLLATE "binary"`,
  bytesAsText: (expression) => `decode(${expression})`,
  sliceFunction: 'array_slice',
  time: zonedTime,
  dates: standardDates,
  percentile: standardPercentile,
  refusal: syntaxRefusal,
  decimalType: 'DECIMAL(38, 10)',

  allowsTableFirst: true,
  readsTableAfterIn: false,
  hasQualify: true,
  pipesMayMeanOr: false,
  doubleQuotesMayBeText: false,
  hasLateralAliases: true,
  namesOutputs: false,
  hasBooleanType: true,
  hasDateType: true,
  hasStrictTypes: true,
  sumsInSinglePrecision: false,
  divisionIsInteger: false,
  ungroupedColumns: 'refused',
  materializesLimits: false,
};

/**
 * The dialect for a file that has these macros, which refuses every call of one. The list of functions is not enough,
 * since a macro may be named like a word of syntax or like a built-in function of another kind. A macro that shadows a
 * built-in function is reached only after a dot, as `name.upper()` may also mean a schema's `upper`.
 */
export function refusingMacros(macros: { name: string; shadows: boolean }[]): EngineDialect {
  const isCall = (token: Token, index: number, tokens: Token[]) =>
    isName(token) &&
    keyword(tokens[index + 1]) === '(' &&
    macros.some(({ name, shadows }) => !shadows && name === unquoted(token).toLowerCase());
  return {
    ...duckdbDialect,
    isBuiltInCall: (_, called) => !macros.some(({ name }) => name === called),
    refusal(query) {
      const call = query.tokens.find(isCall);
      return call ? functionNotAvailable(unquoted(call), 'in DuckDB here.') : syntaxRefusal(query);
    },
  };
}
