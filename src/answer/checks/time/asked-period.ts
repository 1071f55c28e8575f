import { isoDate, later, type Period, startOf } from '../../../core/calendar.ts';
import { DAY_MS } from '../../../core/time.ts';
import { isCall, partsOf } from '../../../sql/query/expression.ts';
import { grainOf } from '../../../sql/query/grain.ts';
import { inputsOf, isSameValue, originOf, originsOf } from '../../../sql/query/lineage.ts';
import { isClock, looksLikeTime, timeFormOf } from '../../../sql/query/times.ts';
import type { Expression, Field } from '../../../sql/query/tree.ts';
import { fieldSql, operandSql, type Replacement } from '../../../sql/query/write-sql.ts';
import { periodLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { addCondition } from '../probe-sql.ts';
import { expressionsUsedBy, textsUsedBy } from '../wording.ts';
import { periodsIn, type ScopePeriod } from './conditions.ts';
import { type NamedPeriod, namedPeriods, wholePeriodAsked } from './named-periods.ts';

/** Compares the period that the question names with the one that the query sets, if it sets any. */
export function* askedPeriod(subject: Subject): Iterable<Finding> {
  const { question, now } = subject;
  const named = namedPeriods(question, now);
  const [first] = named;
  // "Against last year" may be met by a window that looks back from each row.
  if (!first || (first.isRelative && subject.query.expressions.some((part) => isCall(part, 'lag', 'lead')))) return;
  const asked = wholePeriodAsked(question, named);
  if (picksByTime(subject, named)) {
    if (asked) yield* otherPeriod(subject, asked, first.isRelative === true);
    return;
  }
  const words = question.slice(first.start, (asked ? named.at(-1) : first)?.end);
  const field = asked && onlyTimeField(subject);
  const replacements = field && addCondition(field.source.scope, within(subject, fieldSql(field), asked));
  yield {
    kind: 'unused-period',
    warning: `The question says "${words}", but the query is not limited to any period.`,
    advice: `The question says ${JSON.stringify(words)}, and the query has no condition on a date.`,
    other: replacements && { label: `Only ${words}`, replacements },
  };
}

function isTime(value: Expression): boolean {
  const isNamedSo = value.kind === 'column' && /year|month|quarter|week|period|season|yr|fy/i.test(value.name);
  return isNamedSo || looksLikeTime(value) || timeFormOf(value) !== undefined;
}

/** Whether a comparison sets a time against a constant or a latest one, and not just against another of the same row. */
function limitsTime(part: Expression): boolean {
  if (part.kind !== 'comparison' || part.operator === 'is' || !inputsOf(part).some(isTime)) return false;
  const isFixed = (side: Expression) =>
    originsOf(side).length === 0 ||
    inputsOf(side).some((input) => input.kind === 'call' && /^(min|max)$/.test(input.name));
  return part.operands.some(isFixed);
}

/** Whether anything in the query may stand for a period: a test of a time, the clock, or a text with the year in it. */
function picksByTime({ query, question }: Subject, named: NamedPeriod[]): boolean {
  const used = textsUsedBy(query).join(' ').toLowerCase();
  const marks = named.flatMap(
    ({ start, end }) =>
      /\d{4}|\b(q[1-4]|[ymq]td)\b|^\p{L}{3}/u.exec(question.slice(start, end).toLowerCase())?.[0] ?? [],
  );
  const years = named.flatMap(({ period }) => (period ? isoDate(period.from).slice(0, 4) : []));
  const isLatest = query.scopes.some(
    ({ limit, order }) => limit && order.some(({ expression }) => inputsOf(expression).some(isTime)),
  );
  return (
    isLatest ||
    query.expressions.some((part) => limitsTime(part) || isClock(part)) ||
    [...marks, ...years].some((mark) => used.includes(mark))
  );
}

/** The one date that the query reads, or else the one date of the rows that it adds up. */
function onlyTimeField({ query }: Subject): Field | undefined {
  const isDate = ({ type, column }: Field) => column !== undefined && (type === 'date' || type === 'timestamp');
  const read = new Set(
    expressionsUsedBy(query)
      .flatMap((part) => originOf(part)?.field ?? [])
      .filter(isDate),
  );
  const grouped = query.scopes.filter(({ isGrouped }) => isGrouped);
  const summed = grouped.flatMap((scope) => [
    ...scope.aggregates.flatMap(originsOf).map(({ source }) => source),
    ...grainOf(scope),
  ]);
  const recorded = [...new Set(summed)].flatMap(({ fields }) => fields.filter(isDate));
  const [only, another] =
    read.size > 0 ? read : recorded.filter(({ name }) => !/update|modif|load|delet|birth/i.test(name));
  return another ? undefined : only;
}

function within({ query }: Subject, value: string, { from, until }: Period): string {
  const [start, end] = [from, until].map((time) => query.dialect.quoteText(isoDate(time)));
  return `${value} >= ${start} AND ${value} < ${end}`;
}

/** With these words, the query may rightly cover another period than the one that is named. */
const MOVES_PERIOD =
  /\b(previous|prior|before|earlier|follow|after|next|growth|compar|(first|last|final) (?!quarter|half)|early|late|end of|start of)/i;

/** Finds a period that is not the one asked for. "Last month" may be the last thirty days, so that may differ more. */
function* otherPeriod(subject: Subject, asked: Period, isRelative: boolean): Iterable<Finding> {
  const { question, now } = subject;
  const periods = periodsIn(subject);
  const covered = wholeDaysOf(periods, asked);
  if (!covered) return;
  const isToDate = startOf('day', now) <= covered.until && covered.until < asked.until && now < asked.until;
  const daysBefore = (asked.from - covered.from) / DAY_MS;
  const daysAfter = isToDate ? 0 : (covered.until - asked.until) / DAY_MS;
  if (daysBefore === 0 && daysAfter === 0) return;
  const isOneDayOut = (daysBefore === 0 || daysBefore === -1) && Math.abs(daysAfter) <= 1;
  const isCutLater = daysBefore >= 0 && daysAfter >= 0 && narrowsLater(subject, periods);
  if (!isOneDayOut && (isRelative || isCutLater || MOVES_PERIOD.test(question))) return;

  const [was, wanted] = [periodLabel(covered), periodLabel(asked)];
  yield {
    kind: 'other-period',
    warning: `This covers the time ${was}, but the question asks for the time ${wanted}.`,
    advice: `The query covers the time ${was}, and the question asks for the time ${wanted}.`,
    other: {
      label: 'Use the period asked for',
      replacements: periods.flatMap((period) => replacing(subject, period, asked)),
    },
  };
}

/** The query's one period, if it is made of several whole days. A last day that is cut off is for `cutLastDay`. */
function wholeDaysOf([period, ...others]: ScopePeriod[], asked: Period): Period | undefined {
  if (!period || others.some(({ from, until }) => from !== period.from || until !== period.until)) return undefined;
  const { from } = period;
  const lastDay = startOf('day', period.until);
  const isCut = period.until === later(lastDay, 1, 'second');
  const until = !isCut ? period.until : lastDay === asked.until ? lastDay : later(lastDay, 1, 'day');
  const isWhole = [from, until].every((end) => Number.isFinite(end) && startOf('day', end) === end);
  return isWhole && until - from > DAY_MS ? { from, until } : undefined;
}

/** Whether a query may cut a longer period down in some other way, or need all of it for a window. */
function narrowsLater({ query }: Subject, periods: ScopePeriod[]): boolean {
  const known = new Set<Expression>(periods.flatMap(({ conditions }) => conditions));
  return query.expressions.some(
    (part) => (part.kind === 'call' && part.window) || (limitsTime(part) && !known.has(part)),
  );
}

function replacing(subject: Subject, { subject: time, conditions }: ScopePeriod, asked: Period): Replacement[] {
  return conditions.map(({ span, left }, at) => {
    const value = partsOf(left).find((part) => isSameValue(part, time)) ?? left;
    return [span, at === 0 ? `(${within(subject, operandSql(value), asked)})` : '1 = 1'];
  });
}
