import type { DatabaseView } from '../database/database-view.ts';
import type { Ask } from '../learning/answerer.ts';
import type { Dialect } from '../sql/dialect.ts';
import { isName, tokenize, unquoted } from '../sql/tokens.ts';
import type { GoldQuestion } from './question-set.ts';

/** The question as of its own date, or else of `today`, without any example that gives its answer away. */
export function askFor(entry: GoldQuestion, today: string, { schema: { dialect }, timeZone }: DatabaseView): Ask {
  const { question, notes } = entry;
  const gold = new Set(entry.gold.map((sql) => sqlKey(sql, dialect)));
  return {
    question,
    notes,
    askedAt: momentOn(entry.askedOn ?? today, timeZone),
    leaveOut: (example) => wording(example.question) === wording(question) || gold.has(sqlKey(example.sql, dialect)),
  };
}

/** The same for queries that differ only in spacing, comments, a last semicolon, or the case and quoting of names. */
export function sqlKey(sql: string, dialect: Dialect): string {
  const tokens = tokenize(sql, dialect).filter(({ text }) => text !== ';');
  return JSON.stringify(tokens.map((token) => (isName(token) ? unquoted(token).toLowerCase() : token.text)));
}

function wording(question: string): string {
  return question.trim().toLowerCase().replace(/\s+/g, ' ');
}

/** At noon in UTC it is already the next day from UTC+12 on. Swedish dates are written YYYY-MM-DD. */
function momentOn(date: string, timeZone: string): Date {
  const noon = new Date(`${date}T12:00Z`);
  return noon.toLocaleDateString('sv', { timeZone }) === date ? noon : new Date(`${date}T00:00Z`);
}
