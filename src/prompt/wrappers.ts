import type { Dialect } from '../sql/dialect.ts';
import { keyword, tokenize } from '../sql/tokens.ts';

// Models put tags, quotes and labels round a query. One is removed only where it stands outside the query's strings,
// names and comments, and could not be SQL there, so removing it never changes what the query means.

/** `</sql>`, `[/SQL]`, the end of a CDATA section, or a token that a server should have removed, as `<|im_end|>`. */
const CLOSING_TAG = /^(?:<\/[\w-]+>|\[\/\w+\]|\]\]>\s*(?=<\/|$)|<[|｜][^\s<>]+[|｜]>|<end_of_turn>)/;
/** `SQLResult:` or `**Final answer:**`, but not `total::int`. */
const LABEL = /^(?:#+ |\*\*)?(?<word>\p{L}[\p{L}_]*)(?: \p{L}+){0,2}\**:(?![:=\w])/u;
/** A heading such as `## Explanation`, or the first two lines of a table of made-up results. */
const MARKDOWN = /^(?:##+ \p{L}|\|.*\|\s*\n\| ?:?---)/u;
/** After these, DuckDB reads `name:` as an alias. */
const BEFORE_ALIAS = new Set([',', 'select', 'distinct', 'all', 'from', 'join']);
const CLOSING_QUOTES: Record<string, string> = { '“': '”', '‘': '’', '«': '»', '„': '“', '「': '」' };

/** Where a closing tag or a label ends the query that `text` starts with. Without one, that is the text's end. */
export function wrapperStart(text: string, dialect: Dialect): number {
  const tokens = tokenize(text, dialect);
  let depth = 0;
  let followsDistinctOn = false;
  for (const [at, token] of tokens.entries()) {
    const rest = text.slice(token.start, token.start + 300);
    if (CLOSING_TAG.test(rest)) return token.start;
    const before = tokens[at - 1];
    const word = LABEL.exec(rest)?.groups?.word?.toLowerCase();
    const startsLine = text.slice(before?.end, token.start).includes('\n');
    if (startsLine && MARKDOWN.test(rest)) return token.start;
    const mayBeSql = depth > 0 || followsDistinctOn || BEFORE_ALIAS.has(keyword(before));
    if (word && (startsLine || word === 'sqlresult') && !mayBeSql && !dialect.reservedWords.has(word)) {
      return token.start;
    }
    if (keyword(before) === 'distinct' && keyword(token) === 'on') followsDistinctOn = true;
    if (keyword(token) === 'from') followsDistinctOn = false;
    depth += Number(/^[([{]$/.test(token.text)) - Number(/^[)\]}]$/.test(token.text));
  }
  return text.length;
}

/**
 * The query that `text` starts with, where `text` follows an opening `quote`, and the text after its closing quote.
 * Undefined if that quote is missing, or if the words are only a sentence such as "Select all customers".
 */
export function quotedSql(before: string, quote: string, text: string, dialect: Dialect) {
  if (/^\p{Lu}\p{Ll}[\p{L}\d ,.?]*(?:["'”’»]|\*\*)/u.test(text)) return undefined;
  const json = quote === '"' ? /^((?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*)"/u.exec(text) : null;
  if (json) {
    // The escapes are JSON's if the string is a field's value, or if it has a backslash where SQL allows none.
    const isEscaped = /"\s*:\s*$/.test(before) || tokenize(json[0], dialect).some((token) => token.text === '\\');
    const after = text.slice(json[0].length);
    if (isEscaped && /^[ \t]*(?:[,}]|$)/m.exec(after)?.index === 0) {
      return { sql: String(JSON.parse(`"${json[0]}`)), after };
    }
  }
  const closing = CLOSING_QUOTES[quote] ?? quote;
  // Models do not escape the query's own quotes, so the closing one is the first that ends a line outside of them.
  let read = 0;
  for (let end = text.indexOf(closing); end >= 0; end = text.indexOf(closing, end + 1)) {
    const after = text.slice(end + closing.length);
    if (!/^[.;\]} \t]*(?:<\/[\w-]+>)*(?:\r?\n|$)/.test(after)) continue;
    // The added semicolon is a token of its own unless a string or a comment is still open.
    read += tokenize(`${text.slice(read, end)} ;`, dialect).at(-1)?.start ?? 0;
    if (read === end + 1) return { sql: text.slice(0, end), after };
  }
  return undefined;
}
