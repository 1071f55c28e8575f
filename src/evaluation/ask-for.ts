import type { Ask } from '../answer/answer-question.ts';
import { dateIn } from '../core/time.ts';
import type { DatabaseView } from '../database/database-view.ts';
import { readsClock } from '../knowledge/examples/dates.ts';
import { questionKey, sqlKey } from '../store/pair-keys.ts';
import type { GoldQuestion } from './question-set.ts';
import { withStandardStrings } from './score.ts';

/**
 * The question as of its own date, or else of `today`, without any example that has the wording or the SQL of one
 * of `withheld`.
 */
export function askFor(entry: GoldQuestion, today: string, view: DatabaseView, withheld = [entry]): Omit<Ask, 'grant'> {
  const { schema, timeZone } = view;
  const { dialect } = schema;
  const { question, notes } = entry;
  const written = withheld.flatMap((one) => one.gold).flatMap((sql) => [sql, withStandardStrings(sql, schema)]);
  const gold = new Set(written.map((sql) => sqlKey(sql, dialect)));
  const wordings = new Set(withheld.map((one) => questionKey(one.question)));
  // A gold query that reads the clock answers for now, whenever it was written.
  const ownDate = entry.gold.some((sql) => readsClock(sql, dialect)) ? undefined : entry.askedOn;
  return {
    question,
    notes,
    askedAt: momentOn(ownDate ?? today, timeZone),
    leaveOut: (example) => wordings.has(questionKey(example.question)) || gold.has(sqlKey(example.sql, dialect)),
  };
}

/** At noon in UTC it is already the next day from UTC+12 on. Swedish dates are written YYYY-MM-DD. */
function momentOn(date: string, timeZone: string): Date {
  const noon = new Date(`${date}T12:00Z`);
  return dateIn(timeZone, noon) === date ? noon : new Date(`${date}T00:00Z`);
}
