import { dateIn, UTC } from '../core/time.ts';
import { isZoneName } from '../core/zone-shift.ts';
import { sqliteDialect } from '../engines/sqlite/dialect.ts';
import { asksRelativeTime, readsClock } from '../knowledge/examples/dates.ts';
import type { Reply, Warning } from '../store/outcome.ts';
import type { Question } from '../store/store.ts';
import { loggable } from './slack-errors.ts';
import type { SlackParts } from './slack-parts.ts';

const DAY_MS = 86_400_000;

/**
 * Has an answer say which day it took for today, where that matters and the asker's calendar showed another. It is
 * worked out whenever the message is drawn, so that a schedule or an example never carries it to another day.
 */
export async function withDayTaken(parts: SlackParts, question: Question, outcome: Reply): Promise<Reply> {
  const { askedAt, database, userId } = question;
  if (outcome.status !== 'answered' || !database) return outcome;
  if (!dependsOnDay(`${question.text}\n${question.standalone ?? ''}`, outcome.sql, askedAt)) return outcome;

  const { timeZone = UTC } = await parts.store.options.get(database);
  const inZone = dateIn(timeZone, askedAt);
  // When a message is drawn again, an admin may have changed the zone since.
  const askedOn = question.askedOn ?? inZone;
  const taken = { kind: 'day-taken', date: askedOn, ...(askedOn === inZone && { timeZone }) } as const;
  const warn = (warning: Warning) => ({ ...outcome, warnings: [warning, ...outcome.warnings] });
  let askerZone: string | undefined;
  try {
    askerZone = await parts.directory.timeZoneOf(userId);
  } catch (error) {
    parts.logger.warn({ questionId: question.id, error: loggable(error) }, "Could not look up the asker's time zone");
    return warn(taken);
  }
  if (!askerZone || !isZoneName(askerZone)) return outcome;
  const asker = { date: dateIn(askerZone, askedAt), timeZone: askerZone };
  return asker.date === askedOn ? outcome : warn({ ...taken, asker });
}

function dependsOnDay(question: string, sql: string, askedAt: Date): boolean {
  // In whatever language "today" or "yesterday" was asked for, the model may have written it as a date.
  const near = [-2, -1, 0, 1].map((days) => dateIn(UTC, new Date(askedAt.getTime() + days * DAY_MS)));
  const spellsToday = near.some((day) => sql.includes(day)) && !near.some((day) => question.includes(day));
  // The dialect only cuts the SQL into words, which SQLite's does well enough for any engine's.
  return asksRelativeTime(question) || spellsToday || readsClock(sql, sqliteDialect);
}
