import { hash } from 'node:crypto';
import type { Dialect } from '../sql/dialect.ts';
import { isName, tokenize, unquoted } from '../sql/tokens.ts';

const CLOSING = /[\s?.!。…؟।]+$/u;
const SPACE_IN_UNSPACED =
  / (?=[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])|(?<=[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]) /gu;

/** A key that is equal for questions that differ only in case, spacing, Unicode form and closing punctuation. */
export function questionKey(question: string): string {
  return (
    question
      // Only the wide and narrow forms are folded, as NFKC on the rest would turn 10² into 102.
      .replace(/[\uff01-\uffee]+/g, (run) => run.normalize('NFKC'))
      .toLowerCase()
      .normalize()
      .replace(/\s+/g, ' ')
      .replace(SPACE_IN_UNSPACED, '')
      .replace(CLOSING, '')
      .replace(/^[ ¿¡]+/, '')
  );
}

/** The marks at the end of a question that its key leaves out. */
export function closingMarks(question: string): string[] {
  return [...(CLOSING.exec(question)?.[0].replace(/\s/g, '') ?? '')];
}

/**
 * A key that is equal for queries that differ only in layout, and in case outside quotes. Given a dialect, it also
 * ignores comments and the quoting of names. Keys that are stored are made without a dialect.
 */
export function sqlKey(sql: string, dialect?: Dialect): string {
  const words = dialect && tokenize(sql, dialect).map((token) => (isName(token) ? unquoted(token) : token.text));
  const parts = (words?.join(' ') ?? sql).match(/'[^']*'|"[^"]*"|[\p{L}\p{N}_]+|[^\s;]/gu) ?? [];
  return parts.map((part) => (/^['"]/.test(part) ? part : part.toLowerCase())).join(' ');
}

export function sqlHash(sql: string): string {
  return digest(sqlKey(sql));
}

export function questionHash(question: string): string {
  return digest(questionKey(question));
}

/** A hash that is equal for every spelling of a question with its SQL. */
export function pairHash(database: string, { question, sql }: { question: string; sql: string }): string {
  return digest(JSON.stringify([database, questionKey(question), sqlKey(sql)]));
}

/** Keys are stored as hashes, because PostgreSQL cannot index a long text. */
function digest(key: string): string {
  return hash('sha256', key).slice(0, 32);
}
