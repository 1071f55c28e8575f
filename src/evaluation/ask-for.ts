import type { DatabaseView } from '../database/database-view.ts';
import type { Ask } from '../learning/answerer.ts';
import { readsClock } from '../learning/example-dates.ts';
import type { Dialect } from '../sql/dialect.ts';
import { isName, tokenize, unquoted } from '../sql/tokens.ts';
import { questionKey } from '../store/pair-keys.ts';
import type { GoldQuestion } from './question-set.ts';

/** The question as of its own date, or else of `today`, without any example that gives its answer away. */
export function askFor(entry: GoldQuestion, today: string, { schema: { dialect }, timeZone }: DatabaseView): Ask {
  const { question, notes } = entry;
  const gold = new Set(entry.gold.map((sql) => sqlKey(sql, dialect)));
  // A gold query that reads the clock answers for now, whenever it was written.
  const ownDate = entry.gold.some((sql) => readsClock(sql, dialect)) ? undefined : entry.askedOn;
  return {
    question,
    notes,
    askedAt: momentOn(ownDate ?? today, timeZone),
    leaveOut: (example) =>
      questionKey(example.question) === questionKey(question) || gold.has(sqlKey(example.sql, dialect)),
  };
}

/** The same for queries that differ only in spacing, comments, a last semicolon, or the case and quoting of names. */
export function sqlKey(sql: string, dialect: Dialect): string {
  const tokens = tokenize(sql, dialect).filter(({ text }) => text !== ';');
  return JSON.stringify(tokens.map((token) => (isName(token) ? unquoted(token).toLowerCase() : token.text)));
}

/** At noon in UTC it is already the next day from UTC+12 on. Swedish dates are written YYYY-MM-DD. */
function momentOn(date: string, timeZone: string): Date {
  const noon = new Date(`${date}T12:00Z`);
  return noon.toLocaleDateString('sv', { timeZone }) === date ? noon : new Date(`${date}T00:00Z`);
}
