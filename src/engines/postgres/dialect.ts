import { asciiLowerCase, type Dialect, doubleQuoted, singleQuoted } from '../../sql/dialect.ts';
import { isName, tokenKey } from '../../sql/tokens.ts';
import { zonedTime } from '../zoned-time.ts';
import { refusal, type ServerNames } from './refusal.ts';
import { FUNCTIONS, RESERVED_WORDS } from './words.ts';

/** Comments nest, which a pattern can follow only so far. A deeper one counts as unclosed. */
const COMMENT_DEPTH = 8;
const LINE_COMMENT = String.raw`--[^\n\r]*(?![^\n\r])`;
/** A string goes on, under the same rules of escape, after a gap that holds a line break. */
const GAP = String.raw`[ \t\f]*(?:${LINE_COMMENT})?[\n\r](?:[ \t\f\n\r]|${LINE_COMMENT})*`;
const DOLLAR_QUOTED = String.raw`\$([A-Za-z_\u0080-\uffff][\w\u0080-\uffff]*|)\$.*?\$\1\$`;

function blockComment(depth: number): string {
  const nested = depth > 1 ? `|${blockComment(depth - 1)}` : '';
  return String.raw`/\*(?:[^/*]|/(?!\*)|\*(?!/)${nested})*\*/`;
}

function quoted(prefix: string, character: string): string {
  return `${prefix}'(?:${character}|''|'${GAP}')*'`;
}

const STRING = [quoted('[Ee]', String.raw`[^'\\]|\\.`), quoted('(?:[BbNnXx]|[Uu]&)?', "[^']"), DOLLAR_QUOTED];

/** Enough to read and write SQL. The guard needs a server's own dialect, from `dialectFor`. */
export const baseDialect: Dialect = {
  label: 'PostgreSQL',
  grammar: 'postgresql',
  lexicon: {
    comment: new RegExp(`${LINE_COMMENT}|${blockComment(COMMENT_DEPTH)}`, 'y'),
    string: new RegExp(STRING.join('|'), 'sy'),
    quotedName: /"(?:[^"]|"")*"/y,
    parameter: /\$\d+/y,
  },
  functions: FUNCTIONS,
  reservedWords: RESERVED_WORDS,
  nameKey: (name, isQuoted) => (isQuoted ? name : asciiLowerCase(name)),
  ctesInScope: (ctes, index, recursive) => (recursive ? ctes : ctes.slice(0, index)),
  quoteName: doubleQuoted,
  // Exact because every query runs with standard_conforming_strings on.
  quoteText: singleQuoted,
  concat: (literals) => literals.join(' || '),
  exactText: (expression) => `CAST(${expression} AS text) COLLATE "C"`,
  bytesAsText: (expression) => `convert_from(${expression}, 'UTF8')`,
  time: { ...zonedTime, namesOutputs: true },
  isBuiltInCall: (qualifier) => isName(qualifier) && tokenKey(qualifier, baseDialect) === 'pg_catalog',
};

export function dialectFor(extensionFunctions: string[], names: ServerNames): Dialect {
  const dialect: Dialect = {
    ...baseDialect,
    functions: new Set([...FUNCTIONS, ...extensionFunctions]),
    refusal: (query) => refusal(query, names),
  };
  return dialect;
}
