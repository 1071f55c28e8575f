import type { ParsedQuery } from './parse.ts';
import type { Schema } from './schema.ts';
import type { TimeSyntax } from './time-syntax.ts';
import type { Token } from './tokens.ts';

/** What sets one engine's SQL apart. Each engine supplies its own. */
export interface Dialect {
  /** The engine's name as people and models know it. */
  label: string;
  /** The parser's name for this dialect. */
  grammar: 'sqlite' | 'postgresql' | 'mysql' | 'duckdb';
  /** Sticky patterns that must end each kind of token exactly where the engine ends it. */
  lexicon: { comment: RegExp; string: RegExp; quotedName: RegExp; parameter: RegExp };
  /** Lower-case names of the functions that only compute: no files, network, locks, settings or catalogs. */
  functions: ReadonlySet<string>;
  /** Lower-case words that need quotes to be used as names. */
  reservedWords: ReadonlySet<string>;
  /** Two spellings name the same thing when their keys are equal. A stored name counts as quoted. */
  nameKey(name: string, quoted: boolean): string;
  /** Which of a WITH clause's CTEs the one at `index` can read. */
  ctesInScope<T>(ctes: T[], index: number, recursive: boolean): T[];
  quoteName(name: string): string;
  quoteText(text: string): string;
  /** An expression that joins texts. */
  concat(parts: string[]): string;
  /** An expression's value as text that equals no other, whatever the collation of its column. */
  exactText(expression: string): string;
  /** The text that a binary value holds in UTF-8. */
  bytesAsText(expression: string): string;
  /** The function that takes a part of a binary value, where `substr` cannot. */
  sliceFunction?: string;
  time: TimeSyntax;
  /** A query may start with its table, as `FROM t` and `PIVOT t ON …` do. */
  allowsTableFirst?: boolean;
  /** In `x IN y`, the name is a table's. */
  readsTableAfterIn?: boolean;
  /** Whether `qualifier.name(…)` is sure to call the engine's own function of that lower-case name. */
  isBuiltInCall?(qualifier: Token | undefined, name: string): boolean;
  /** Why the guard must refuse a query, for a danger that only this engine has. */
  refusal?(query: ParsedQuery, schema: Schema): string | undefined;
}

export function wordSet(words: string): ReadonlySet<string> {
  return new Set(words.trim().split(/\s+/));
}

/** Databases fold only ASCII letters, so `É` and `é` are different names. */
export function asciiLowerCase(text: string): string {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

export function doubleQuoted(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function singleQuoted(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

/** A stored name as it must be written in SQL, quoted only where it needs to be. */
export function spellName(name: string, dialect: Dialect): string {
  const plain =
    /^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) &&
    !dialect.reservedWords.has(name.toLowerCase()) &&
    dialect.nameKey(name, false) === dialect.nameKey(name, true);
  return plain ? name : dialect.quoteName(name);
}
