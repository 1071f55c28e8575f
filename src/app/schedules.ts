import { hash } from 'node:crypto';
import { Temporal } from 'temporal-polyfill';
import { UTC } from '../core/time.ts';
import { grantOf } from '../database/grant.ts';
import { isAboutAsker, speaksOfAsker } from '../knowledge/examples/own-question.ts';
import { type Answered, lastingWarnings } from '../store/outcome.ts';
import { isInDoubt, type Question } from '../store/questions/questions.ts';
import type { Recurrence, Schedule } from '../store/questions/schedules.ts';
import type { Member, MemberParts, Refusal, Refused } from './access.ts';
import { findGrant, recheck } from './grants.ts';

// All of a person's schedules must fit in the 100 blocks of their Home tab in Slack.
const MAX_SCHEDULES = 15;

type Draft = Pick<Schedule, 'userId' | 'channelId' | 'database' | 'only' | 'question' | 'repeats' | 'lastDigest'> &
  Pick<Recurrence, 'timeZone'>;

interface ScheduleRequest extends Omit<Recurrence, 'timeZone'>, Pick<Schedule, 'postsWhen'> {
  /** Chosen by the front end, so that a request that arrives twice makes one schedule. */
  id: string;
}

/** Checks that the member may have this answer repeated, and returns what a schedule takes from it. Saves nothing. */
export async function draftSchedule(
  parts: MemberParts,
  member: Member,
  question: Question,
  scheduleId: string | null = null,
): Promise<Draft | Refused> {
  const { store, directory } = parts;
  const { userId } = member;
  const { channelId, database, only, askedOn, basisId, outcome } = question;
  if (!database || !askedOn || outcome?.status !== 'answered') return { refusal: { kind: 'unknown-question' } };
  if (isInDoubt(question)) return { refusal: { kind: 'marked-answer' } };
  const [refusal, { timeZone }, own] = await Promise.all([
    recheck(parts, { ...question, scheduleId }, member),
    directory.person(userId),
    store.schedules.listFor(userId),
  ]);
  if (refusal) return { refusal };
  const pair = { question: question.standalone ?? question.text, sql: outcome.sql };
  if (question.userId !== userId && speaksOfAsker(pair.question)) {
    const { schema } = await parts.databases.get(database).view(grantOf({ database, only }));
    if (isAboutAsker(pair, schema.dialect)) return { refusal: { kind: 'about-its-asker' } };
  }
  if (own.filter(({ id }) => id !== scheduleId).length >= MAX_SCHEDULES) {
    return { refusal: { kind: 'too-many-schedules', limit: MAX_SCHEDULES } };
  }
  const { sql, warnings, fixes, chosenReadings } = outcome;
  return {
    userId,
    channelId,
    database,
    only,
    question: pair.question,
    repeats: { sql, warnings: lastingWarnings(warnings), fixes, chosenReadings, askedOn, basisId },
    lastDigest: resultDigest(outcome),
    timeZone: timeZone ?? (await store.options.get(database)).timeZone ?? UTC,
  };
}

/** Has a question's answer repeated for the member, in the same conversation. */
export async function addSchedule(parts: MemberParts, member: Member, question: Question, request: ScheduleRequest) {
  const { id, postsWhen, ...when } = request;
  const draft = await draftSchedule(parts, member, question, id);
  if ('refusal' in draft) return draft;
  const { timeZone, ...repeated } = draft;
  const recurrence = { ...when, timeZone };
  const schedule = { ...repeated, id, recurrence, postsWhen, nextAt: nextRun(recurrence, Date.now()) };
  await parts.store.schedules.add(schedule);
  return schedule;
}

/** Only its owner can change a schedule, and they can resume it only while they still have access to its database. */
export async function changeSchedule(
  parts: MemberParts,
  member: Member,
  id: string,
  change: 'pause' | 'resume' | 'delete',
): Promise<Refusal | undefined> {
  const { schedules } = parts.store;
  const schedule = await schedules.find(id);
  if (schedule?.userId !== member.userId) return { kind: 'unknown-schedule' };
  if (change === 'pause') await schedules.pause(id);
  else if (change === 'delete') await schedules.remove(id);
  else {
    const found = await findGrant(parts, member, { channelId: schedule.channelId, scheduleId: id }, grantOf(schedule));
    if ('refusal' in found) return found.refusal;
    if ('choices' in found) return { kind: 'no-longer-open', database: schedule.database };
    await schedules.resume(id, nextRun(schedule.recurrence, Date.now()));
  }
  return undefined;
}

/** A hash of a result's values. Null for a result that was cut or has expired, since its unseen rows may differ. */
export function resultDigest({ sql, result, isExpired }: Answered): string | null {
  if (result.truncated || isExpired) return null;
  const rows = result.rows.map((row) => JSON.stringify(row.map((cell) => cell?.text ?? null)));
  // Unless an order was asked for, a database may give the same rows in another order.
  return hash('sha256', (/\border\s+by\b/i.test(sql) ? rows : rows.sort()).join('\n'));
}

/**
 * The first time after `afterMs` at which a schedule is due. If the clocks skip its time, it runs that much later. If
 * they pass its time twice, it runs the first time.
 */
export function nextRun(recurrence: Recurrence, afterMs: number): number {
  const { time, timeZone } = recurrence;
  const today = Temporal.Instant.fromEpochMilliseconds(afterMs).toZonedDateTimeISO(timeZone).toPlainDate();
  // Yesterday's run may have been pushed past midnight by the clocks.
  for (let date = today.subtract({ days: 1 }); ; date = date.add({ days: 1 })) {
    if (!fallsOn(recurrence, date)) continue;
    const { epochMilliseconds } = date.toZonedDateTime({ timeZone, plainTime: time });
    if (epochMilliseconds > afterMs) return epochMilliseconds;
  }
}

function fallsOn({ every, day = 1 }: Recurrence, date: Temporal.PlainDate): boolean {
  switch (every) {
    case 'day':
      return true;
    case 'weekday':
      return date.dayOfWeek <= 5;
    case 'week':
      return date.dayOfWeek === day;
    case 'month':
      return date.day === Math.min(day, date.daysInMonth);
  }
}
