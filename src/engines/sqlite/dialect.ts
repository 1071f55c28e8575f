import { asciiLowerCase, type Dialect, doubleQuoted, singleQuoted, wordSet } from '../../sql/dialect.ts';
import type { ParsedQuery } from '../../sql/parse.ts';
import { keyword, unquoted } from '../../sql/tokens.ts';
import { sqliteTime } from './time-syntax.ts';

const functions = wordSet(`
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
`);

const reservedWords = wordSet(`
  add all alter and as autoincrement between case cast check collate commit constraint create cross current_date
  current_time current_timestamp default deferrable delete distinct drop else escape except exists false foreign from
  full glob group having in index indexed inner insert intersect into is isnull join left like limit match natural not
  nothing notnull null on or order outer primary raise references regexp returning right select set table then to
  transaction true union unique update using values when where window with
`);

function refusal({ tokens, outline }: ParsedQuery): string | undefined {
  if (keyword(tokens[0]) === '(') {
    return 'SQLite cannot start a query with a bracket. Write each part of a UNION that needs one as SELECT * FROM (…).';
  }
  // SQLite lets a table be called like a function, so `x IN log()` would read a hidden table named `log`.
  const called = outline.tableFunctions.flatMap(({ name }) => tokens[name] ?? []).map(unquoted);
  const other = called.find((name) => !/^jsonb?_(each|tree)$/i.test(name));
  return other && `The function ${other} is not available as a table in SQLite here.`;
}

export const sqliteDialect: Dialect = {
  label: 'SQLite',
  grammar: 'sqlite',
  lexicon: {
    comment: /--[^\n]*|\/\*.*?\*\//sy,
    string: /x?'(?:[^']|'')*'/iy,
    quotedName: /"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^\]]*\]/y,
    parameter: /\?\d*|[:@$#][\w$\u0080-\uffff]+/y,
  },
  functions,
  reservedWords,
  nameKey: asciiLowerCase,
  ctesInScope: (ctes) => ctes,
  quoteName: doubleQuoted,
  quoteText: singleQuoted,
  concat: (literals) => literals.join(' || '),
  exactText: (expression) => `CAST(${expression} AS TEXT) COLLATE BINARY`,
  bytesAsText: (expression) => `CAST(${expression} AS TEXT)`,
  time: sqliteTime,
  readsTableAfterIn: true,
  refusal,
};
