import type { Dialect } from '../sql/dialect.ts';
import { withSameMarks } from '../sql/lifting-comment.ts';
import { partsOf, startsPart } from '../sql/parts.ts';
import { commentsIn } from '../sql/tokens.ts';
import { findSql } from './find-sql.ts';
import { CLARIFY_MARK, DECLINE_MARK, REPLY_MARK } from './wording.ts';

type ModelReply =
  /** `asked` is set where the model has told what is to be done with the answer from the question itself. */
  | { kind: 'sql'; sql: string; asked?: { question?: string; requests: string[] } }
  | { kind: 'words'; text: string }
  | { kind: 'declined'; reason: string; suggestion?: string }
  | { kind: 'clarify'; readings: string[] }
  /** `problem` is what the model is told when it is asked to reply again. */
  | { kind: 'unusable'; problem: string };

const LIST_ITEM = /^\s*(?:[-*•]|\d+[.)])\s+/;

/** A line that goes with the reply, as in `DO: pie chart`. In any other case, these words may start a sentence. */
const ASIDE = /^[ \t>*`-]*(?:\d[.)] )?[*`]*(DO|QUESTION|TRY)\**:\**[ \t]*([^`\n]*)`?.*$/gm;
const IN_WORDS = new RegExp(`^\\W*${REPLY_MARK}\\**\\s*(?!\\s|SELECT\\s|WITH\\s)([^]+)`, 'm');

const OPENING = /^\s*(?:<think(?:ing)?>|\[THINK\])/;
const CLOSING = /<\/think(?:ing)?>|\[\/THINK\]/g;

export function readReply(text: string, dialect: Dialect): ModelReply {
  const whole = withoutThinking(text);
  const asides = (mark: string) =>
    [...whole.matchAll(ASIDE)].flatMap((line) => (line[1] === mark && line[2]?.trim()) || []);
  const body = whole.replace(ASIDE, '');
  const words = IN_WORDS.exec(body)?.[1]?.trim();
  if (words && !words.includes('```')) return { kind: 'words', text: words };

  const { queries: found, prose } = findSql(body, dialect);
  // A model may give each part a block of its own.
  const queries = found.length > 1 && found.every(startsPart) ? [found.map(withSemicolon).join('\n')] : found;
  // A model that declines may still offer the nearest query, and may say so in a comment. That is no answer.
  const comments = queries.map((sql) => (partsOf(sql, dialect) ? '' : commentsIn(sql, dialect)));
  const remarks = [prose, ...comments].join('\n').replace(/<\/[\w-]+>/g, '');
  const reason = afterMark(DECLINE_MARK, remarks)?.[0];
  if (reason !== undefined && !queries.some((sql) => partsOf(sql, dialect))) {
    const [before = '', inLine] = reason.split(/\bTRY: */);
    return { kind: 'declined', reason: before.trim(), suggestion: asides('TRY')[0] ?? inLine };
  }
  const [first = '', ...more] = afterMark(CLARIFY_MARK, remarks) ?? [];
  const lines = [first, ...more.filter((line) => LIST_ITEM.test(line))].map((line) => line.replace(LIST_ITEM, ''));
  const readings = lines.flatMap((line) => line.split('|')).flatMap((reading) => reading.trim() || []);
  if (readings.length > 0) return { kind: 'clarify', readings };

  const [sql, another] = new Set(queries.map((query) => query.trim().replace(/\s*;$/, '')));
  if (another) return { kind: 'unusable', problem: 'The reply held several queries. Give only one.' };
  // A comment on the line before a bare query is not found as part of it.
  const before = prose.match(/^[ \t]*--.*/gm)?.join('\n') ?? '';
  if (!sql) return { kind: 'unusable', problem: 'The reply held no query.' };
  const requests = asides('DO');
  const asked = requests.length > 0 ? { question: asides('QUESTION')[0], requests } : undefined;
  return { kind: 'sql', sql: withSameMarks(sql, before, dialect), asked };
}

function withSemicolon(sql: string): string {
  return /;\s*$/.test(sql) ? sql.trim() : `${sql.trim()}\n;`;
}

/** True once a reply that is still being written has all that `readReply` needs. */
export function isReplyComplete(text: string, dialect: Dialect): boolean {
  const { queries, prose, isClosed } = findSql(withoutThinking(text), dialect);
  if (queries.length > 0) return isClosed;
  const hasVerdict = afterMark(DECLINE_MARK, prose)?.[0] || afterMark(CLARIFY_MARK, prose)?.[0]?.includes('|');
  return text.endsWith('\n') && Boolean(hasVerdict);
}

/** The lines after a mark such as `CLARIFY:`, which counts in capitals anywhere, and in any case at a line's start. */
function afterMark(mark: string, text: string): string[] | undefined {
  const pattern = `${mark.slice(0, -1)}\\**:\\**\\s*([^]*)`;
  return (new RegExp(pattern).exec(text) ?? new RegExp(`^\\W*${pattern}`, 'im').exec(text))?.[1]?.split('\n');
}

/**
 * The text after a reasoning model's thoughts, which is empty while they are unfinished. Some servers leave the opening
 * tag in the prompt, so a closing tag counts by itself, unless it stands in quotes.
 */
export function withoutThinking(text: string): string {
  const last = [...text.matchAll(CLOSING)].findLast(({ index, 0: tag }) => !isQuoted(text, index, tag.length));
  const rest = last ? text.slice(last.index + last[0].length) : text;
  return OPENING.test(rest) ? '' : rest;
}

function isQuoted(text: string, index: number, length: number): boolean {
  return (
    /(^|[\s(=,])'[^'\n]*$/.test(text.slice(0, index)) &&
    /^[^'\n]*'(?!\w)/.test(text.slice(index + length)) &&
    text.slice(text.lastIndexOf('\n', index) + 1, index).split("'").length % 2 === 0
  );
}
