import type { Dialect } from '../sql/dialect.ts';
import { keyword, tokenize } from '../sql/tokens.ts';

interface FoundSql {
  queries: string[];
  /** The rest of the text, with blocks that hold no SQL. */
  prose: string;
  /** The last query's closing fence or semicolon has been seen. */
  isClosed: boolean;
}

const anyOf = (...patterns: RegExp[]) => patterns.map(({ source }) => source).join('|');

/** Matches the start of a statement. Writes are matched too, so that the guard can refuse them as writes. */
const STATEMENT = `\\(*\\s*(?:${anyOf(
  /select\b(?! (?:the|those|only) \w)|values\s*\(/,
  /with\s+(?:recursive\b|(?:"[^"]+"|`[^`]+`|\S+)(?:\s*\([^)]*\))?\s+as\b)/,
  /insert\s+(?:into|or)\b|update\s+\S+\s+set\b|delete\s+from\b/,
  /(?:drop|create|alter)\s+(?:table|view|index|database|schema)\b/,
  /(?:truncate|pragma|attach|vacuum|commit|grant)\b/,
)})`;
const STARTS_STATEMENT = new RegExp(`^\\s*${STATEMENT}`, 'i');
/** DuckDB's queries may start with FROM or PIVOT. So may a sentence, so in lower case a clause must follow the table. */
const RARE_START = new RegExp(
  /(?=[FPUf])(?<=^[ \t]*|<\w+>\s*|(?:[Qq]uery|SQL)(?: is)?:\**\s*)/.source +
    /(?:(?:FROM|PIVOT|UNPIVOT)\s|from [\w."]+(?: as)?(?: \w+)?\s+(?:select|where|join)\s)/.source,
  'm',
);
/** After this many statements or quoted phrases, a model is repeating itself, and the rest is not searched. */
const MAX_STARTS = 20;
const LEAD_IN = /^[ \t]*(?:\d[.)] |\[(?=['"]))?|:\**\s*|<[\w|][^<>\n]*>\s*|\[[A-Z_]+[[\]]\s*|\bis /.source;
const OPENING_QUOTE = /(?<quote>"{3}|'{3}|\*\*|["'“‘«„「])\s*/.source;
/**
 * Matches where a statement outside a fence may start: at the start of a line or a list item, after a colon or a tag,
 * in quotes at such a place, or as inline code.
 */
const BARE_START = new RegExp(
  `(?=\\S)(?:(?<=${LEAD_IN})${OPENING_QUOTE}|(?<=(?:${LEAD_IN})(?<!\\bis )|\`))(?=${STATEMENT})`,
  'gim',
);
/** Matches a clause that got separated from its query. Dropping it would leave a query that runs, and is wrong. */
const LOOSE_CLAUSE = new RegExp(
  anyOf(
    /(?<=^|[>\]])[ \t]*(?:WHERE|AND|OR|GROUP BY|HAVING|ORDER BY|LIMIT|(?:LEFT |INNER )?JOIN|UNION|EXCEPT|INTERSECT|QUALIFY|OFFSET)\s.*/,
    // In lower case the same words may start a sentence, so more must follow that looks like SQL.
    /(?<=^|[>\]])[ \t]*(?:(?:group|order) by |limit \d|union\s|(?:left |inner )?join \S+(?: \w+)? on \S+ ?=).*/,
    /(?<=^|[>\]])[ \t]*(?:where|and|or|having) (?:not \S+$|\S+ ?(?:[=<>!]|(?:not )?(?:in \(|like ')|is (?:not )?null)).*/,
    /\b(?:UNION(?: ALL)?|EXCEPT|INTERSECT)[ \t]*$|^.*\bselect\b.*\b(?:union(?: all)?|except|intersect)[ \t]*$/,
  ),
  'm',
);
/** Matches a condition in quotes or after a label of its own, and captures its column and operator. */
const WRAPPED_CONDITION = /(?:^|[:"'“*>\]])[ \t]*(?:where|and|or|having) (?:\w+\.)?(\w+ ?(?:[=<>!]|in \(|like ')).*/gim;
const SENTENCE = /\n(?:\s*\n(?=[*#]*(?<word>\p{Lu}\p{Ll}+)(?::| \p{Ll}+ ))|(?=(?:This|The|It|Here|Note)[ :]))/gu;
const OPENING_FENCE = /```+(?:(?!select\b|with\b)[\w-]*[ \t]*\r?\n|sql\w*\b)?/i;
/** Matches a fence, and also the strings and comments inside which three backticks are not a fence. */
const FENCE_OR_LITERAL = /```|'(?:[^']|'')*'|"[^"\n]*"|--[^\n`]*|\/\*.*?\*\//gs;

/** The SQL in a reply: its fenced blocks, or else a statement that stands bare. */
export function findSql(reply: string, dialect: Dialect): FoundSql {
  // A line of SQL may start with `>` too, so a block quote's marks are removed only if every line has one.
  const isBlockQuote = !/^[ \t]*[^>\s]/m.test(reply);
  const plain = isBlockQuote ? reply.replace(/^[ \t]*> ?/gm, '') : reply;
  const text = plain.includes('```') ? plain : plain.replace(/^~~~/gm, '```');
  const first = bareStart(text, dialect);
  const bareAt = first?.quoted ? undefined : first?.start;
  const fenceIsInBareSql = bareAt !== undefined && bareAt < text.indexOf('```') && nextFence(text.slice(bareAt)) < 0;
  const fenced = fenceIsInBareSql ? { queries: [], prose: plain, isClosed: true } : fencedSql(text, dialect);
  const found = fenced.queries.length > 0 ? fenced : bareSql(fenced.prose, dialect);
  if (found.queries.length === 0) return found;
  const loose = LOOSE_CLAUSE.exec(found.prose)?.[0] ?? (found === fenced ? undefined : conditionLeftOut(found));
  return loose ? { ...found, queries: [...found.queries, loose] } : found;
}

/** Finds a condition in the prose that the query lacks. One that the query has is only being explained. */
function conditionLeftOut({ queries, prose }: FoundSql): string | undefined {
  const compact = (text: string) => text.toLowerCase().replace(/[\s"`]/g, '');
  const sql = compact(queries.join(''));
  return [...prose.matchAll(WRAPPED_CONDITION)].find(([, test = '']) => !sql.includes(compact(test)))?.[0];
}

function nextFence(sql: string): number {
  for (const { 0: match, index } of sql.matchAll(FENCE_OR_LITERAL)) if (match === '```') return index;
  return -1;
}

function fencedSql(text: string, dialect: Dialect): FoundSql {
  const found: FoundSql = { queries: [], prose: '', isClosed: true };
  const rare: string[] = [];
  let rest = text;
  for (let open = OPENING_FENCE.exec(rest); open; open = OPENING_FENCE.exec(rest)) {
    found.prose += `${rest.slice(0, open.index)}\n`;
    rest = rest.slice(open.index + open[0].length);
    const close = nextFence(rest);
    const block = close < 0 ? rest : rest.slice(0, close);
    const code = block.slice(tokenize(block, dialect)[0]?.start);
    const end = STARTS_STATEMENT.test(code) ? wrapperStart(block, dialect) : 0;
    if (end > 0) found.queries.push(block.slice(0, end));
    else if (RARE_START.exec(code.toUpperCase())?.index === 0) rare.push(block);
    found.prose += block.slice(end);
    found.isClosed = close >= 0;
    rest = rest.slice(block.length).replace(/^`+/, '');
  }
  const prose = found.prose + rest;
  if (found.queries.length > 0) return { ...found, prose };
  return { ...found, queries: rare, prose: rare.reduce((left, block) => left.replace(block, ''), prose) };
}

/** Where the first statement outside a fence starts, and what it is if it stands in quotes. */
function bareStart(text: string, dialect: Dialect) {
  const rareAt = RARE_START.exec(text)?.index;
  let tries = 0;
  for (const { index: start, 0: opening, groups } of text.matchAll(BARE_START)) {
    if (rareAt !== undefined && rareAt < start) break;
    if (!groups?.quote) return { start };
    tries += 1;
    if (tries > MAX_STARTS) continue;
    const quoted = quotedSql(text.slice(0, start), groups.quote, text.slice(start + opening.length), dialect);
    if (quoted) return { start, quoted };
  }
  return rareAt === undefined ? undefined : { start: rareAt };
}

/** Finds the statements outside fences. A second one is kept, so that the reply is refused and not half run. */
function bareSql(text: string, dialect: Dialect, earlier = 0): FoundSql {
  const { start, quoted } = bareStart(text, dialect) ?? {};
  if (start === undefined) return { queries: [], prose: text, isClosed: false };
  if (earlier === MAX_STARTS) return { queries: [text], prose: '', isClosed: true };
  if (quoted) {
    const rest = bareSql(quoted.after, dialect, earlier + 1);
    return { queries: [quoted.sql, ...rest.queries], prose: text.slice(0, start) + rest.prose, isClosed: true };
  }
  const sql = text[start - 1] === '`' ? text.slice(start).replace(/`[^`]*$/s, '') : text.slice(start);
  const tokens = tokenize(sql, dialect);
  const semicolon = tokens.find((token) => keyword(token) === ';' && !STARTS_STATEMENT.test(sql.slice(token.end)));
  // Cutting at any blank line could drop a WHERE clause, and leave a query that still runs.
  const sentence = [...sql.matchAll(SENTENCE)].find(
    ({ index, groups }) =>
      !dialect.reservedWords.has(groups?.word?.toLowerCase() ?? '') &&
      !tokens.some((token) => token.start < index && index < token.end),
  );
  const end = Math.min(semicolon?.start ?? sql.length, sentence?.index ?? sql.length, wrapperStart(sql, dialect));
  // The rest is searched too, because the model may go on to correct itself.
  const rest = bareSql(sql.slice(end).replace(/^;/, '\n'), dialect, earlier + 1);
  const queries = [sql.slice(0, end), ...rest.queries];
  return { queries, prose: text.slice(0, start) + rest.prose, isClosed: end < sql.length };
}

// Models put tags, quotes and labels round a query. One is removed only where it stands outside the query's strings,
// names and comments, and could not be SQL there, so removing it never changes what the query means.

/** Matches `</sql>`, `[/SQL]`, the end of a CDATA section, or a leaked control token such as `<|im_end|>`. */
const CLOSING_TAG = /^(?:<\/[\w-]+>|\[\/\w+\]|\]\]>\s*(?=<\/|$)|<[|｜][^\s<>]+[|｜]>|<end_of_turn>)/;
/** Matches a label such as `SQLResult:` or `**Final answer:**`, but not the cast in `total::int`. */
const LABEL = /^(?:#+ |\*\*)?(?<word>\p{L}[\p{L}_]*)(?: \p{L}+){0,2}\**:(?![:=\w])/u;
/** A heading such as `## Explanation`, or the first two lines of a table of made-up results. */
const MARKDOWN = /^(?:##+ \p{L}|\|.*\|\s*\n\| ?:?---)/u;
/** After these, DuckDB reads `name:` as an alias. */
const BEFORE_ALIAS = new Set([',', 'select', 'distinct', 'all', 'from', 'join']);
const CLOSING_QUOTES: Record<string, string> = { '“': '”', '‘': '’', '«': '»', '„': '“', '「': '」' };

/** Where a closing tag or a label ends the query that `text` starts with. Without one, that is the text's end. */
function wrapperStart(text: string, dialect: Dialect): number {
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
function quotedSql(before: string, quote: string, text: string, dialect: Dialect) {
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
