import { asciiLowerCase, type Dialect, doubleQuoted, singleQuoted, wordSet } from '../../sql/dialect.ts';
import { isName, keyword, type Token, unquoted } from '../../sql/tokens.ts';
import { zonedTime } from '../zoned-time.ts';
import { functions } from './functions.ts';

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
const RESHAPES = new Set(['pivot', 'unpivot', 'pivot_wider', 'pivot_longer']);
const BEFORE_A_QUERY = new Set(['(', 'union', 'intersect', 'except']);

function refusalAt(token: Token, index: number, tokens: Token[]): string | undefined {
  const [previous, next] = [tokens[index - 1], tokens[index + 1]];
  const [before, word, after] = [keyword(previous), keyword(token), keyword(next)];
  if (word && UNUSUAL_SPACE.test(word)) return 'The query holds an unusual space character. Use plain spaces.';
  if (token.kind === 'number' && (/^0x/i.test(token.text) || (next?.kind === 'word' && next.start === token.end))) {
    return 'Write numbers in decimal digits, with a space before the next word.';
  }
  if (token.kind === 'string' && next?.kind === 'string') return 'Join two strings with ||.';
  if (before === '.') return undefined;
  if (STATEMENTS.has(word) && (word !== 'desc' || before === '(')) {
    return `${word.toUpperCase()} is not available here. Use a SELECT.`;
  }
  if (RESHAPES.has(word) && (before === '(' || !['(', 'include', 'exclude'].includes(after))) {
    return `Write ${word.toUpperCase()} after a table, with its values listed: FROM t PIVOT (sum(x) FOR y IN ('a', 'b')).`;
  }
  if (word === 'from' && BEFORE_A_QUERY.has(before) && keyword(tokens[index - 2]) !== 'trim') {
    return 'Start each query with SELECT.';
  }
  return undefined;
}

function syntaxRefusal(tokens: Token[]): string | undefined {
  return tokens.map(refusalAt).find(Boolean);
}

function parserText(tokens: Token[], index: number): string | undefined {
  const [word, after] = [keyword(tokens[index]), keyword(tokens[index + 1])];
  const touchesNext = tokens[index]?.end === tokens[index + 1]?.start;
  if (word === 'in' && after === '[') return 'LIKE';
  // DuckDB's joins are lateral without the word, and with it the parser loses the alias's columns.
  if (word === 'lateral' && keyword(tokens[index - 1]) !== '.') return '';
  // Integer division.
  if (word === '/' && after === '/' && touchesNext) return '';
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
  time: zonedTime,
  refusal: syntaxRefusal,
  parserText,
};

/** A macro may be named like a word that the guard takes for syntax, or like a known function of another kind. */
export function refusingMacros(names: string[]): Dialect {
  const isCall = (token: Token, index: number, tokens: Token[]) =>
    isName(token) && keyword(tokens[index + 1]) === '(' && names.includes(unquoted(token).toLowerCase());
  function refusal(tokens: Token[]): string | undefined {
    const call = tokens.find(isCall);
    return call ? `The function ${unquoted(call)} is not available in DuckDB here.` : syntaxRefusal(tokens);
  }
  return { ...duckdbDialect, refusal };
}
