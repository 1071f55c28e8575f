import { isoDate, later, type Period, startOf, type WallTime, yearOf } from '../../../core/calendar.ts';
import { DAY_MS } from '../../../core/time.ts';
import { isOperation, partsOf } from '../../../sql/query/expression.ts';
import { inputsOf, isSameValue, originsOf } from '../../../sql/query/lineage.ts';
import { timeFormOf, withoutConversions } from '../../../sql/query/times.ts';
import type { Expression } from '../../../sql/query/tree.ts';
import { operandSql, type Replacement } from '../../../sql/query/write-sql.ts';
import { periodLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { textsUsedBy } from '../query-uses.ts';
import { isTime, limitsTime, periodsIn, type ScopePeriod } from './conditions.ts';
import { type NamedPeriod, namedPeriods } from './named-periods.ts';
import { BEFORE_END, OTHER_CALENDAR, wholePeriodAsked } from './whole-period.ts';

/** With these words, the query may rightly cover another period than the one that is named. */
const MOVES_PERIOD =
  /\b(previous|prior|before|earlier|follow|after|next|growth|compar|chang|vs\b|versus|ago\b|same|this time|yoy|\w+[- ]o(n|ver)[- ](year|month)|first|last|final|early|mid\b|late|week(end)? (of|in)|end of|start of|(year|quarter|month) (that|which|in which|containing)\b)/i;

/** The one period that a query sets, beside the times that its question names. */
interface Compared {
  subject: Subject;
  /** The places where the query sets it. */
  periods: ScopePeriod[];
  covered: Period;
  named: NamedPeriod[];
}

/** Finds a query whose one period is not the one that the question asks for. */
export function otherPeriod(subject: Subject): Finding | undefined {
  const { question, now } = subject;
  const periods = periodsIn(subject);
  const [set] = periods;
  if (!set || periods.some(({ from, until }) => from !== set.from || until !== set.until)) return undefined;
  // "In March" may be any March, so it is taken to be that of the query's year.
  const named = namedPeriods(question, now, yearOf(Number.isFinite(set.from) ? set.from : set.until - 1));
  const whole = wholePeriodAsked(question, named);
  const compared = { subject, periods, named, covered: inWholeDays(set, whole) };
  if (whole) return missesWhole(compared, whole) ? mismatch(compared, whole) : undefined;
  if (narrowsLater(compared)) return undefined;
  if (named.length > 1) {
    const leftOut = named.find((one) => isLeftOut(compared, one));
    return leftOut && !countsFromTime(subject) ? unmet(compared, leftOut) : undefined;
  }

  const [only] = named;
  if (!only || isMoved(compared)) return undefined;
  const open = openPeriodMissed(question, only, compared.covered);
  if (open) return mismatch(compared, open);
  return missesLength(only, compared.covered, now) ? unmet(compared, only) : undefined;
}

function missesWhole(compared: Compared, asked: Period): boolean {
  const { subject, covered } = compared;
  const fit = fitOf(covered, asked, subject.now);
  if (fit !== 'different') return fit === 'one day out';
  const isLonger = covered.from <= asked.from && covered.until >= asked.until;
  return !(isMoved(compared) || isAnotherSense(compared, asked) || (isLonger && narrowsLater(compared)));
}

/** Whether the words around the named times may point to another time. */
function isMoved({ subject: { question }, named }: Compared): boolean {
  const before = question.slice(0, named[0]?.start).replace(/(before|after) $/i, '');
  return MOVES_PERIOD.test(before + question.slice(named.at(-1)?.end));
}

/** Whether one of several periods with a written year, as in "2025 against 2026", is wholly outside the query's. */
function isLeftOut({ subject, covered }: Compared, { text, start, period }: NamedPeriod): boolean {
  const { query, question } = subject;
  const isWhole = /\d{4}/.test(text) && !BEFORE_END.test(question.slice(0, start)) && !OTHER_CALENDAR.test(question);
  // It may be an id, or a part of a name.
  const isUsedOtherwise = textsUsedBy(query).some((used) => used.includes(text) && !/^\d{4}-/.test(used));
  const isBounded = Number.isFinite(covered.from) && Number.isFinite(covered.until);
  return isWhole && isBounded && !isUsedOtherwise && period !== undefined && !overlap(period, covered);
}

const overlap = (a: Period, b: Period) => a.from < b.until && b.from < a.until;

/** Whether a query reaches one time from another, as `b.year = a.year + 1` does. */
function countsFromTime({ query }: Subject): boolean {
  return query.expressions.some(
    (part) => isOperation(part, '+', '-') && originsOf(part).length > 0 && inputsOf(part).some(isTime),
  );
}

function unmet({ covered }: Compared, { text }: NamedPeriod): Finding {
  return {
    kind: 'other-period',
    warning: `This covers the time ${periodLabel(covered)}, but the question says "${text}".`,
    advice: `The query covers the time ${periodLabel(covered)}, and the question says "${text}".`,
  };
}

function mismatch({ subject, periods, covered }: Compared, asked: Period): Finding {
  const [was, wanted] = [periodLabel(covered), periodLabel(asked)];
  const changes = periods.map((period) => replacing(subject, period, asked));
  const replacements = changes.every((change) => change !== undefined) ? changes.flat() : undefined;
  return {
    kind: 'other-period',
    warning: `This covers the time ${was}, but the question asks for the time ${wanted}.`,
    advice: `The query covers the time ${was}, and the question asks for the time ${wanted}.`,
    other: replacements && { label: 'Use the period asked for', replacements },
  };
}

/** A period whose last day is cut off is for `cutLastDay`, so here it ends where it was meant to. */
function inWholeDays({ from, until }: Period, asked: Period | undefined): Period {
  const lastDay = startOf('day', until);
  if (until !== later(lastDay, 1, 'second')) return { from, until };
  return { from, until: lastDay === asked?.until ? lastDay : later(lastDay, 1, 'day') };
}

/** `unclear` is for a period with no start, as when the query takes all that had begun by some date, or with hours. */
function fitOf(covered: Period, asked: Period, now: WallTime): 'same' | 'one day out' | 'different' | 'unclear' {
  const isWholeDays = [covered.from, covered.until].every((end) => startOf('day', end) === end);
  if (!isWholeDays || !Number.isFinite(covered.from)) return 'unclear';
  // A period that is under way may be ended today, or not at all.
  const isToDate = now < asked.until && startOf('day', now) <= covered.until;
  const endsAlike = isToDate && (covered.until < asked.until || !Number.isFinite(covered.until));
  const daysLate = (covered.from - asked.from) / DAY_MS;
  const daysOver = endsAlike ? 0 : (covered.until - asked.until) / DAY_MS;
  if (daysLate === 0 && daysOver === 0) return 'same';
  if ((daysLate === 0 || daysLate === 1) && Math.abs(daysOver) <= 1) return 'one day out';
  // One day within a period is often its last snapshot.
  const isOneDayOfIt =
    covered.until - covered.from === DAY_MS && asked.from <= covered.from && covered.from <= asked.until;
  return isOneDayOfIt ? 'unclear' : 'different';
}

/** Whether the question's words may stand for the period that the query covers, as well as for the one asked. */
function isAnotherSense({ subject, covered, named: [named] }: Compared, asked: Period): boolean {
  const { question, now } = subject;
  // "Last month" may be the thirty days up to now, and then the query's period starts on another day each day.
  const startOn = (day: WallTime) => periodsIn({ ...subject, now: day })[0]?.from;
  if (named?.isRelative) return [-1, 1].every((days) => startOn(later(now, days, 'day')) !== covered.from);
  if (!named || !overlap(covered, asked)) return false;
  // Words that are not known here may pick a part of a period or start from it, as in "spring 2026" and "seit April".
  const isPlain = /(^|\b(in|for|during|on|between|from|the|our|was|were) )$/i.test(question.slice(0, named.start));
  // A year has many parts with names of their own, which may stand anywhere in the question.
  return !isPlain || (/^\d{4}$/.test(named.text) && covered.from !== asked.from);
}

/** The period of "since March" or "before March", if the query's starts or ends at neither end of March. */
function openPeriodMissed(question: string, { start, period }: NamedPeriod, covered: Period): Period | undefined {
  const [, word] = /(?<!\b(?:day|week|month|year)s? )\b(since|after|before) $/i.exec(question.slice(0, start)) ?? [];
  if (!word || !period || OTHER_CALENDAR.test(question)) return undefined;
  const isEnd = /before/i.test(word);
  const [bound, openEnd] = isEnd ? [covered.until, covered.from] : [covered.from, covered.until];
  if (Number.isFinite(openEnd) || (period.from - DAY_MS <= bound && bound <= period.until)) return undefined;
  if (isEnd) return { ...covered, until: period.from };
  return { ...covered, from: /since/i.test(word) ? period.from : period.until };
}

/** Whether a period that runs up to now is far from the length of "the last 30 days". It may keep to whole units. */
function missesLength({ length }: NamedPeriod, covered: Period, now: WallTime): boolean {
  if (!length || !Number.isFinite(covered.from) || covered.until < startOf('day', now)) return false;
  const start = later(now, -length.count, length.unit);
  const slack = later(now, 1, length.unit) - now + 3 * DAY_MS + (now - start) / 20;
  return Math.abs(covered.from - start) > slack;
}

/** Whether a query may cut a longer period down in some other way, or need all of it for a window. */
function narrowsLater({ subject: { query }, periods }: Compared): boolean {
  const known = new Set<Expression>(periods.flatMap(({ conditions }) => conditions));
  const isAlternative = [...known].some(({ parent }) => parent?.kind === 'or');
  const hasWindow = query.expressions.some((part) => part.kind === 'call' && part.window);
  return isAlternative || hasWindow || query.expressions.some((part) => limitsTime(part) && !known.has(part));
}

/** A condition that limits a value to a period of whole days. */
export function within({ query }: Subject, value: string, { from, until }: Period): string {
  const bound = (sign: string, time: WallTime) =>
    Number.isFinite(time) ? [`${value} ${sign} ${query.dialect.quoteText(isoDate(time))}`] : [];
  return [...bound('>=', from), ...bound('<', until)].join(' AND ');
}

/**
 * Puts the asked period in place of the first of a period's conditions, and makes the others always true. That cannot
 * be done where they test a year or a month that a CTE has worked out.
 */
function replacing(subject: Subject, { subject: time, conditions }: ScopePeriod, asked: Period) {
  const [first, ...others] = conditions;
  // The time keeps its change of zone, if it has one.
  const isWholeTime = (part: Expression) => !timeFormOf(part) && isSameValue(withoutConversions(part), time);
  const value = first && (partsOf(first.left).find(isWholeTime) ?? dayIn(first.left));
  if (!value) return undefined;
  const dropped = others.map(({ span }): Replacement => [span, '1 = 1']);
  return [[first.span, `(${within(subject, operandSql(value), asked)})`] satisfies Replacement, ...dropped];
}

/** A time that is cut to its day still serves for a period of whole days. */
const dayIn = (value: Expression) => (timeFormOf(value)?.unit === 'day' ? value : undefined);
