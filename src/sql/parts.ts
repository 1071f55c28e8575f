import type { Dialect } from './dialect.ts';
import { commentsIn, keyword, tokenize } from './tokens.ts';

// A question in several parts has a query for each, and they are kept as one text. So it is saved, taught, corrected and
// scheduled like any other query. Each part runs by itself, through the guard.
//
//   -- part: How many orders came in May?
//   SELECT count(*) FROM orders WHERE …;
//   -- part: Which product sold best?
//   SELECT name FROM …

export interface Part {
  question: string;
  /** It has nothing but comments if the part cannot be answered. They then say why. */
  sql: string;
}

const MARK = /^[ \t]*--[ \t]*part(?: \d)?:[ \t]*(\S.*)$/gim;

/** The parts of a text, or undefined if it is one query. Comments before the first part belong to all of them. */
export function partsOf(sql: string, dialect: Dialect): Part[] | undefined {
  const found = [...sql.matchAll(MARK)];
  if (found.length < 2) return undefined;
  const tokens = tokenize(sql, dialect);
  // The same words inside a statement are an ordinary comment, or part of a text.
  const marks = found.filter(({ index }) => {
    const before = tokens.findLast(({ start }) => start < index);
    return !before || keyword(before) === ';';
  });
  const [first] = marks;
  if (!first || marks.length < 2 || tokens.some(({ start }) => start < first.index)) return undefined;
  const shared = sql.slice(0, first.index);
  return marks.map(({ index, 0: line, 1: question = '' }, at) => {
    const own = sql.slice(index + line.length, marks[at + 1]?.index).trim();
    const last = tokenize(own, dialect).at(-1);
    const text = last && keyword(last) === ';' ? own.slice(0, last.start) : own;
    return { question: question.trim(), sql: `${shared}${text}`.trim() };
  });
}

export function startsPart(sql: string): boolean {
  return sql.trimStart().search(MARK) === 0;
}

export function joinParts(parts: Part[], dialect: Dialect): string {
  const ended = (sql: string) => {
    const end = tokenize(sql, dialect).at(-1)?.end;
    return end === undefined ? sql : `${sql.slice(0, end)};${sql.slice(end)}`;
  };
  return parts
    .map(({ question, sql }, at) => `-- part: ${question}\n${at < parts.length - 1 ? ended(sql) : sql}`)
    .join('\n');
}

/** Why a part has no query. Undefined if it has one. */
export function excuseIn({ sql }: Part, dialect: Dialect): string | undefined {
  return tokenize(sql, dialect).length > 0 ? undefined : commentsIn(sql, dialect);
}

/** Each query in a text, which is usually just that text. */
export function queriesIn(sql: string, dialect: Dialect): string[] {
  const parts = partsOf(sql, dialect)?.filter((part) => excuseIn(part, dialect) === undefined);
  return parts?.length ? parts.map((part) => part.sql) : [sql];
}
