import type { Dialect } from '../sql/dialect.ts';
import { keyword, tokenize } from '../sql/tokens.ts';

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
/** At the start of a line or a list item, after a lead-in that ends in a colon, or as inline code. */
const BARE_START = new RegExp(`(?<=^[ \\t]*(?:\\d[.)] )?|:\\s*|\`)${STATEMENT}`, 'im');
/** Part of a query that got separated from the rest. Dropping it would leave a query that runs, and is wrong. */
const LOOSE_CLAUSE = /^[ \t]*(?:WHERE|AND|OR|GROUP BY|HAVING|ORDER BY|LIMIT|(?:LEFT |INNER )?JOIN|UNION)\s.*/m;
const SENTENCE = /\n(?:\s*\n(?=[*#]*(?<word>\p{Lu}\p{Ll}+)(?::| \p{Ll}+ ))|(?=(?:This|The|It|Here|Note)[ :]))/gu;
const OPENING_FENCE = /```+(?:(?!select\b|with\b)[\w-]*[ \t]*\r?\n|sql\w*\b)?/i;
/** A fence, or something that a fence means nothing inside. */
const FENCE_OR_LITERAL = /```|'(?:[^']|'')*'|"[^"\n]*"|--[^\n`]*|\/\*.*?\*\//gs;

/** The SQL in a reply: its fenced blocks, or else a statement that stands bare. */
export function findSql(reply: string, dialect: Dialect): FoundSql {
  const text = reply.replace(/^~~~/gm, '```');
  const bareAt = BARE_START.exec(text)?.index;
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
  let rest = text;
  for (let open = OPENING_FENCE.exec(rest); open; open = OPENING_FENCE.exec(rest)) {
    found.prose += `${rest.slice(0, open.index)}\n`;
    rest = rest.slice(open.index + open[0].length);
    const close = nextFence(rest);
    const block = close < 0 ? rest : rest.slice(0, close);
    if (STARTS_STATEMENT.test(block.slice(tokenize(block, dialect)[0]?.start))) found.queries.push(block);
    else found.prose += block;
    found.isClosed = close >= 0;
    rest = rest.slice(block.length).replace(/^`+/, '');
  }
  return { ...found, prose: found.prose + rest };
}

/** The statement and no more. A second statement is kept, for the guard to refuse. */
function bareSql(text: string, dialect: Dialect): FoundSql {
  const start = BARE_START.exec(text)?.index;
  if (start === undefined) return { queries: [], prose: text, isClosed: false };
  const sql = text[start - 1] === '`' ? text.slice(start).replace(/`[^`]*$/s, '') : text.slice(start);
  const tokens = tokenize(sql, dialect);
  const semicolon = tokens.find((token) => keyword(token) === ';' && !STARTS_STATEMENT.test(sql.slice(token.end)));
  // Cutting at any blank line could drop a WHERE clause, and leave a query that still runs.
  const sentence = [...sql.matchAll(SENTENCE)].find(
    ({ index, groups }) =>
      !dialect.reservedWords.has(groups?.word?.toLowerCase() ?? '') &&
      !tokens.some((token) => token.start < index && index < token.end),
  );
  const end = Math.min(semicolon?.start ?? sql.length, sentence?.index ?? sql.length);
  // The model may go on to correct itself.
  const rest = bareSql(sql.slice(end).replace(/^;/, '\n'), dialect);
  return {
    queries: [sql.slice(0, end), ...rest.queries],
    prose: text.slice(0, start) + rest.prose,
    isClosed: end < sql.length,
  };
}
