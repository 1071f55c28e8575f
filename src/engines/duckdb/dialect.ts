import { asciiLowerCase, type Dialect, doubleQuoted, singleQuoted, wordSet } from '../../sql/dialect.ts';
import type { ParsedQuery } from '../../sql/parse.ts';
import { isName, keyword, keywords, type Token, unquoted } from '../../sql/tokens.ts';
import { zonedTime } from '../zoned-time.ts';
import { functions } from './functions.ts';
import type { Macro } from './macros.ts';

const reservedWords = wordSet(`
  all analyse analyze and anti any array as asc asof asymmetric at authorization binary both by case cast check collate
  collation column columns concurrently constraint create cross current_catalog current_date current_role
  current_schema current_time current_timestamp current_user default deferrable desc describe distinct do else end
  except false fetch for foreign freeze from full generated glob group having ilike in initially inner intersect into
  is isnull join lambda lateral leading left like limit localtime localtimestamp map natural not notnull null offset on
  only or order outer overlaps pivot pivot_longer pivot_wider placing positional primary qualify references returning
  right select semi session_user show similar some struct summarize symmetric table tablesample then to trailing true
  try_cast tuple union unique unpack unpivot user using variadic verbose when where window with
`);

/** Comments nest. One that is deeper than this counts as never closed, and the guard refuses it. */
const COMMENT_DEPTH = 8;
const blockComment = (depth: number): string =>
  String.raw`/\*(?:(?!/\*|\*/).${depth > 1 ? `|${blockComment(depth - 1)}` : ''})*\*/`;

/** DuckDB reads these as spaces, where other engines read letters or symbols. */
const UNUSUAL_SPACE = /[\s\u200b-\u200f\u2060]/;
const STATEMENTS = new Set(['summarize', 'describe', 'desc', 'show']);
/** A word that is harmless in an expression may not be in FROM, where `glob` lists files and `histogram` reads any table. */
const TABLE_FUNCTIONS = wordSet('generate_series json_each json_tree range repeat unnest values');

function syntaxRefusal({ tokens, outline }: ParsedQuery): string | undefined {
  const called = outline.tableFunctions.flatMap(({ name }) => tokens[name] ?? []).map(unquoted);
  const other = called.find((name) => !TABLE_FUNCTIONS.has(name.toLowerCase()));
  if (other) return `The function ${other} is not available in FROM here.`;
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

export const duckdbDialect: Dialect = {
  label: 'DuckDB',
  grammar: 'duckdb',
  lexicon: {
    comment: new RegExp(String.raw`--[^\n\r]*|${blockComment(COMMENT_DEPTH)}`, 'sy'),
    string:
      /[eE]'(?:[^'\\]|\\.|'')*'|[xXbBnN]?'(?:[^']|'')*'|(\$(?:[A-Za-z_\u0080-\uffff][\w\u0080-\uffff]*)?\$).*?\1/sy,
    quotedName: /"(?:[^"]|"")*"/y,
    parameter: /\?\d*|\$[\w\u0080-\uffff]*/y,
  },
  functions,
  reservedWords,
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
  refusal: syntaxRefusal,
  allowsTableFirst: true,
};

/**
 * A macro may be named like a word that the guard takes for syntax, or like a known function of another kind. One that
 * shadows a built-in function is reached only after a dot, as `name.upper()` may also mean a schema's `upper`.
 */
export function refusingMacros(macros: Pick<Macro, 'name' | 'shadows'>[]): Dialect {
  const isCall = (token: Token, index: number, tokens: Token[]) =>
    isName(token) &&
    keyword(tokens[index + 1]) === '(' &&
    macros.some(({ name, shadows }) => !shadows && name === unquoted(token).toLowerCase());
  return {
    ...duckdbDialect,
    isBuiltInCall: (_, called) => !macros.some(({ name }) => name === called),
    refusal(query) {
      const call = query.tokens.find(isCall);
      return call ? `The function ${unquoted(call)} is not available in DuckDB here.` : syntaxRefusal(query);
    },
  };
}
