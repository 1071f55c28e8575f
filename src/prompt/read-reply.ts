import type { Dialect } from '../sql/dialect.ts';
import { keyword, tokenize } from '../sql/tokens.ts';
import { CLARIFY_MARK, DECLINE_MARK } from './wording.ts';

export type Reply =
  | { kind: 'sql'; sql: string }
  | { kind: 'declined'; reason: string }
  | { kind: 'clarify'; readings: string[] }
  /** `problem` is for the model. */
  | { kind: 'unusable'; problem: string };

const STATEMENT = String.raw`\(*\s*(?:select\b|values\s*\(|with\s+(?:recursive\b|\S+(?:\s*\([^)]*\))?\s+as\b)|insert\s+(?:into|or)\b|update\s+\S+\s+set\b|delete\s+from\b|(?:drop|create|alter)\s+(?:table|view|index|database|schema)\b|(?:truncate|pragma|attach|vacuum|commit|grant)\b)`;
const STARTS_STATEMENT = new RegExp(`^\\s*${STATEMENT}`, 'i');
/** At the start of a line, or after a lead-in that ends in a colon. */
const BARE_START = new RegExp(`(?<=^[ \\t]*|:\\s*\`?)${STATEMENT}`, 'im');
const SENTENCE = /\n\s*\n(?=[*#]*(?<word>\p{Lu}\p{Ll}+)(?::| \p{Ll}+ ))/gu;
/** A fence, or something that a fence means nothing inside. */
const FENCE_OR_LITERAL = /```|'(?:[^']|'')*'|"[^"\n]*"|--[^\n`]*|\/\*.*?\*\//gs;

export function readReply(text: string, dialect: Dialect): Reply {
  const { blocks, prose } = splitFences(withoutThinking(text));
  const reason = marked(DECLINE_MARK, [prose, ...blocks]);
  if (reason !== undefined) return { kind: 'declined', reason };
  const readings = marked(CLARIFY_MARK, [prose])?.split('|') ?? [];
  if (readings.join('').trim()) return { kind: 'clarify', readings: readings.map((r) => r.trim()).filter(Boolean) };

  const isStatement = (block: string) => STARTS_STATEMENT.test(block.slice(tokenize(block, dialect)[0]?.start));
  const found = blocks.some(isStatement) ? blocks.filter(isStatement) : bareSql(prose, dialect);
  const queries = [...new Set(found.map((sql) => sql.trim().replace(/\s*;$/, '')))];
  if (queries.length > 1) return { kind: 'unusable', problem: 'The reply held several queries. Give only one.' };
  return queries[0] ? { kind: 'sql', sql: queries[0] } : { kind: 'unusable', problem: 'The reply held no query.' };
}

/** True once a reply that is still being written has all that `readReply` needs. */
export function isReplyComplete(text: string, dialect: Dialect): boolean {
  if (!/[`;\n]\s*$/.test(text)) return false;
  const { prose, isOpen } = splitFences(withoutThinking(text));
  if (isOpen) return false;
  const reply = readReply(text, dialect);
  if (reply.kind !== 'sql') return reply.kind !== 'unusable' && /\w\W*\n$/.test(text) && !text.trimEnd().endsWith(':');
  return !prose.includes(reply.sql) || keyword(tokenize(prose.slice(prose.indexOf(reply.sql)), dialect).at(-1)) === ';';
}

/** Some servers leave the opening tag in the prompt, so that only the closing one is in the reply. */
function withoutThinking(text: string): string {
  if (/^\s*<think(ing)?>/.test(text)) return /<\/think(?:ing)?>(.*)/s.exec(text)?.[1] ?? '';
  return /(?:^|\n)<\/think(?:ing)?>(.*)/s.exec(text)?.[1] ?? text;
}

function marked(mark: string, texts: string[]): string | undefined {
  const line = new RegExp(`^[ \\t*"]*${mark}[*\\s]*(.*)`, 'im');
  return texts
    .map((text, index) => line.exec(index === 0 ? text : (text.trim().split('\n')[0] ?? ''))?.[1])
    .find((rest) => rest !== undefined);
}

function splitFences(text: string): { blocks: string[]; prose: string; isOpen: boolean } {
  const blocks: string[] = [];
  let prose = '';
  let rest = text;
  // Bare SQL may hold three backticks in a string.
  while (!STARTS_STATEMENT.test(rest) || blocks.length > 0 || [...rest.matchAll(FENCE_OR_LITERAL)].some(isFence)) {
    const open = /```+(?:(?!select\b|with\b)[\w-]*[ \t]*\r?\n|sql\w*\b)?/i.exec(rest);
    if (!open) break;
    prose += `${rest.slice(0, open.index)}\n`;
    rest = rest.slice(open.index + open[0].length);
    const close = [...rest.matchAll(FENCE_OR_LITERAL)].find(isFence);
    blocks.push(rest.slice(0, close?.index));
    if (!close) return { blocks, prose, isOpen: true };
    rest = rest.slice(close.index).replace(/^`+/, '');
  }
  return { blocks, prose: prose + rest, isOpen: false };
}

function isFence(match: RegExpExecArray): boolean {
  return match[0] === '```';
}

/** The statement and no more. A second statement is kept, for the guard to refuse. */
function bareSql(prose: string, dialect: Dialect): string[] {
  const start = BARE_START.exec(prose)?.index;
  if (start === undefined) return [];
  const sql = prose[start - 1] === '`' ? prose.slice(start).replace(/`[^`]*$/, '') : prose.slice(start);
  const tokens = tokenize(sql, dialect);
  const semicolon = tokens.find((token) => keyword(token) === ';' && !STARTS_STATEMENT.test(sql.slice(token.end)));
  // Cutting at any blank line could drop a WHERE clause, and leave a query that still runs.
  const sentence = [...sql.matchAll(SENTENCE)].find(
    ({ index, groups }) =>
      !dialect.reservedWords.has(groups?.word?.toLowerCase() ?? '') &&
      !tokens.some((token) => token.start < index && index < token.end),
  );
  return [sql.slice(0, Math.min(semicolon?.start ?? sql.length, sentence?.index ?? sql.length))];
}
