import { hash } from 'node:crypto';
import { Temporal } from 'temporal-polyfill';
import { UTC } from '../core/time.ts';
import { grantOf } from '../database/grant.ts';
import { isAboutAsker, speaksOfAsker } from '../knowledge/examples/own-question.ts';
import { alertOn } from '../present/alerts.ts';
import { type Answered, findingsOf, lastingWarnings } from '../store/outcome.ts';
import { isInDoubt, type Question } from '../store/questions/questions.ts';
import type { Recurrence, Schedule } from '../store/questions/schedules.ts';
import type { Alert, Timing } from '../store/requests.ts';
import type { Member, MemberParts, Refusal, Refused } from './access.ts';
import { findGrant, recheck } from './grants.ts';

// All of a person's schedules must fit in the 100 blocks of their Home tab in Slack.
const MAX_SCHEDULES = 15;
const USUAL_TIMING: Timing = { every: 'day', time: '09:00' };

type Draft = Pick<Schedule, 'userId' | 'channelId' | 'database' | 'only' | 'question' | 'repeats' | 'lastDigest'> &
  Pick<Recurrence, 'timeZone'>;

interface ScheduleRequest extends Timing, Pick<Schedule, 'postsWhen'> {
  alert?: Alert;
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
  const { store } = parts;
  const { userId } = member;
  const { channelId, database, only, askedOn, basisId, outcome } = question;
  if (!database || !askedOn || outcome?.status !== 'answered') return { refusal: { kind: 'unknown-question' } };
  if (isInDoubt(question)) return { refusal: { kind: 'marked-answer' } };
  const [refusal, timeZone, own] = await Promise.all([
    recheck(parts, { ...question, scheduleId }, member),
    scheduleZone(parts, userId, database),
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
  const { sql, warnings, fixes, chosenReadings, showAs } = outcome;
  return {
    userId,
    channelId,
    database,
    only,
    question: pair.question,
    repeats: { sql, warnings: lastingWarnings(warnings), fixes, chosenReadings, showAs, askedOn, basisId },
    lastDigest: resultDigest(outcome),
    timeZone,
  };
}

/** The zone of a person's new schedule: their own, or else the database's. */
export async function scheduleZone(
  { store, directory }: MemberParts,
  userId: string,
  database: string,
): Promise<string> {
  return (await directory.person(userId)).timeZone ?? (await store.options.get(database)).timeZone ?? UTC;
}

/** Has a question's answer repeated for the member, in the same conversation. */
export async function addSchedule(parts: MemberParts, member: Member, question: Question, request: ScheduleRequest) {
  const { id, postsWhen, alert = null, ...when } = request;
  const draft = await draftSchedule(parts, member, question, id);
  if ('refusal' in draft) return draft;
  const { timeZone, ...repeated } = draft;
  const recurrence = { ...when, timeZone };
  const schedule = { ...repeated, id, recurrence, postsWhen, alert, nextAt: nextRun(recurrence, Date.now()) };
  await parts.store.schedules.add(schedule);
  return schedule;
}

/** The schedule or alert that an answer's question asks for in words, or a sentence that says why it cannot be had. */
export function requestedSchedule(answer: Answered): Omit<ScheduleRequest, 'id'> | string | undefined {
  const { repeat, alert: threshold } = answer.requests ?? {};
  if (!threshold) return repeat && { ...repeat, postsWhen: 'always' };
  const alert = alertOn(answer, threshold);
  return typeof alert === 'string' ? alert : { ...(repeat ?? USUAL_TIMING), postsWhen: 'always', alert };
}

/** Sets up what a question asks for in words, for its asker. It takes the question's id, so it is made only once. */
export async function scheduleAsAsked(
  parts: MemberParts,
  member: Member,
  question: Question,
): Promise<Refusal | undefined> {
  const { id, userId, outcome } = question;
  if (member.userId !== userId) return { kind: 'only-asker-decides', askerId: userId };
  const request = outcome?.status === 'answered' && requestedSchedule(outcome);
  if (typeof request !== 'object') return { kind: 'request-too-old' };
  const added = await addSchedule(parts, member, question, { ...request, id });
  if ('refusal' in added) return added.refusal;
  const isReplaced = ({ recurrence }: Schedule) =>
    (outcome?.status === 'answered' && outcome.requests?.isInstead) || isSameTime(recurrence, added.recurrence);
  const replaced = twinsOf(added, await parts.store.schedules.listFor(userId)).filter(isReplaced);
  for (const old of replaced) await parts.store.schedules.remove(old.id);
  return undefined;
}

/** Those of a person's other schedules that post the same query's answer in the same place. Alerts are not among them. */
export function twinsOf(schedule: Omit<Schedule, 'fault'>, own: Schedule[]): Schedule[] {
  const keyOf = ({ channelId, database, repeats }: typeof schedule) =>
    JSON.stringify([channelId, database, repeats.sql]);
  return own.filter(
    (other) => other.id !== schedule.id && !other.alert && !schedule.alert && keyOf(other) === keyOf(schedule),
  );
}

function isSameTime(a: Recurrence, b: Recurrence): boolean {
  return a.every === b.every && a.day === b.day && a.time === b.time;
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
export function resultDigest(answer: Answered): string | null {
  const all = findingsOf(answer);
  if (answer.isExpired || all.some(({ result }) => result.truncated)) return null;
  const texts = all.map(({ sql, result }) => {
    const rows = result.rows.map((row) => JSON.stringify(row.map((cell) => cell?.text ?? null)));
    // Unless an order was asked for, a database may give the same rows in another order.
    return (/\border\s+by\b/i.test(sql) ? rows : rows.sort()).join('\n');
  });
  return hash('sha256', texts.join('\n\n'));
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
