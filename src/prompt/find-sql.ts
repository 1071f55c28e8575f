import type { Dialect } from '../sql/dialect.ts';
import { keyword, tokenize } from '../sql/tokens.ts';
import { quotedSql, wrapperStart } from './wrappers.ts';

export interface FoundSql {
  queries: string[];
  /** The rest of the text, with blocks that hold no SQL. */
  prose: string;
  /** The last query's closing fence or semicolon has been seen. */
  isClosed: boolean;
}

/** Writes count too, so that they are refused as writes. */
const STATEMENT = `\\(*\\s*(?:${[
  /select\b(?! (?:the|those|only) \w)|values\s*\(/,
  /with\s+(?:recursive\b|\S+(?:\s*\([^)]*\))?\s+as\b)/,
  /insert\s+(?:into|or)\b|update\s+\S+\s+set\b|delete\s+from\b/,
  /(?:drop|create|alter)\s+(?:table|view|index|database|schema)\b/,
  /(?:truncate|pragma|attach|vacuum|commit|grant)\b/,
]
  .map((pattern) => pattern.source)
  .join('|')})`;
const STARTS_STATEMENT = new RegExp(`^\\s*${STATEMENT}`, 'i');
/** DuckDB's queries may start with these words, but so may a sentence or a fragment of another query. */
const RARE_START = /^[ \t]*(?:FROM|PIVOT|UNPIVOT)\s/m;
const LEAD_IN = /^[ \t]*(?:\d[.)] |\[(?=['"]))?|:\**\s*|<[\w|][^<>\n]*>\s*|\[[A-Z_]+[[\]]\s*|\bis /.source;
const OPENING_QUOTE = /(?<quote>"{3}|'{3}|\*\*|["'“‘«„「])\s*/.source;
/** At the start of a line or a list item, after a colon or a tag, in quotes at such a place, or as inline code. */
const BARE_START = new RegExp(
  `(?=\\S)(?:(?<=${LEAD_IN})${OPENING_QUOTE}|(?<=(?:${LEAD_IN})(?<!\\bis )|\`))(?=${STATEMENT})`,
  'gim',
);
/** Part of a query that got separated from the rest. Dropping it would leave a query that runs, and is wrong. */
const LOOSE_CLAUSE = new RegExp(
  [
    /(?<=^|[>\]])[ \t]*(?:WHERE|AND|OR|GROUP BY|HAVING|ORDER BY|LIMIT|(?:LEFT |INNER )?JOIN|UNION)\s.*/,
    // In lower case the same words may start a sentence, so more must follow that looks like SQL.
    /(?<=^|[>\]])[ \t]*(?:(?:where|and|or|having) \S+ ?(?:[=<>!]|in \(|like ')|(?:group|order) by |limit \d|union\s).*/,
    /\b(?:UNION(?: ALL)?|EXCEPT|INTERSECT)[ \t]*$|^.*\bselect\b.*\b(?:union(?: all)?|except|intersect)[ \t]*$/,
  ]
    .map((pattern) => pattern.source)
    .join('|'),
  'm',
);
const SENTENCE = /\n(?:\s*\n(?=[*#]*(?<word>\p{Lu}\p{Ll}+)(?::| \p{Ll}+ ))|(?=(?:This|The|It|Here|Note)[ :]))/gu;
const OPENING_FENCE = /```+(?:(?!select\b|with\b)[\w-]*[ \t]*\r?\n|sql\w*\b)?/i;
/** A fence, or something that a fence means nothing inside. */
const FENCE_OR_LITERAL = /```|'(?:[^']|'')*'|"[^"\n]*"|--[^\n`]*|\/\*.*?\*\//gs;

/** The SQL in a reply: its fenced blocks, or else a statement that stands bare. */
export function findSql(reply: string, dialect: Dialect): FoundSql {
  // Only a reply that is quoted on every line loses its marks: a line of SQL may start with `>` too.
  const isBlockQuote = !/^[ \t]*[^>\s]/m.test(reply);
  const text = (isBlockQuote ? reply.replace(/^[ \t]*> ?/gm, '') : reply).replace(/^~~~/gm, '```');
  const first = bareStart(text, dialect);
  const bareAt = first?.quoted ? undefined : first?.start;
  const fenceIsInBareSql = bareAt !== undefined && bareAt < text.indexOf('```') && nextFence(text.slice(bareAt)) < 0;
  const fenced = fenceIsInBareSql ? { queries: [], prose: text, isClosed: true } : fencedSql(text, dialect);
  const found = fenced.queries.length > 0 ? fenced : bareSql(fenced.prose, dialect);
  const loose = found.queries.length > 0 ? LOOSE_CLAUSE.exec(found.prose) : null;
  return loose ? { ...found, queries: [...found.queries, loose[0]] } : found;
}

function nextFence(sql: string): number {
  return [...sql.matchAll(FENCE_OR_LITERAL)].find(([match]) => match === '```')?.index ?? -1;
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
  for (const { index: start, 0: opening, groups } of text.matchAll(BARE_START)) {
    if (rareAt !== undefined && rareAt < start) break;
    if (!groups?.quote) return { start };
    const quoted = quotedSql(text.slice(0, start), groups.quote, text.slice(start + opening.length), dialect);
    if (quoted) return { start, quoted };
  }
  return rareAt === undefined ? undefined : { start: rareAt };
}

/** The statement and no more. A second statement is kept, for the guard to refuse. */
function bareSql(text: string, dialect: Dialect): FoundSql {
  const { start, quoted } = bareStart(text, dialect) ?? {};
  if (start === undefined) return { queries: [], prose: text, isClosed: false };
  if (quoted) {
    const rest = bareSql(quoted.after, dialect);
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
  // The model may go on to correct itself.
  const rest = bareSql(sql.slice(end).replace(/^;/, '\n'), dialect);
  return {
    queries: [sql.slice(0, end), ...rest.queries],
    prose: text.slice(0, start) + rest.prose,
    isClosed: end < sql.length,
  };
}
