import { isoDate, later, type Period, startOf } from '../../../core/calendar.ts';
import { DAY_MS } from '../../../core/time.ts';
import { grainOf } from '../../../sql/query/grain.ts';
import { inputsOf, originOf, originsOf } from '../../../sql/query/lineage.ts';
import { isClock, looksLikeTime, timeFormOf } from '../../../sql/query/times.ts';
import type { Expression, Field } from '../../../sql/query/tree.ts';
import { fieldSql, operandSql, type Replacement } from '../../../sql/query/write-sql.ts';
import { periodLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { addCondition } from '../probe-sql.ts';
import { periodsIn, type ScopePeriod } from './conditions.ts';
import { namedPeriods, wholePeriodAsked } from './named-periods.ts';

/** Compares the period that the question names with the one that the query sets, if it sets any. */
export function* askedPeriod(subject: Subject): Iterable<Finding> {
  const { question, now } = subject;
  const named = namedPeriods(question, now);
  const [first] = named;
  if (!first) return;
  const asked = wholePeriodAsked(question, named);
  if (
    picksByTime(
      subject,
      named.map(({ start, end }) => question.slice(start, end)),
    )
  ) {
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

function testsTime(part: Expression): boolean {
  return part.kind === 'comparison' && part.operator !== 'is' && inputsOf(part).some(isTime);
}

/** Whether anything in the query may stand for a period: a test of a time, the clock, or a name with the year in it. */
function picksByTime({ query }: Subject, named: string[]): boolean {
  const stored = query.expressions.flatMap((part) =>
    part.kind === 'literal' ? (part.value ?? []) : (originOf(part)?.column.name ?? []),
  );
  const texts = [...stored, ...query.scopes.flatMap(({ sources }) => sources.flatMap(({ table }) => table?.name ?? []))]
    .join(' ')
    .toLowerCase();
  const words = named.flatMap(
    (text) =>
      text
        .toLowerCase()
        .match(/\d{4}|\b(q[1-4]|[ymq]td)\b|\p{L}{3}/gu)
        ?.slice(-1) ?? [],
  );
  const isLatest = query.scopes.some(
    ({ limit, order }) => limit && order.some(({ expression }) => inputsOf(expression).some(isTime)),
  );
  return (
    query.expressions.some(testsTime) ||
    isLatest ||
    query.expressions.some(isClock) ||
    words.some((word) => texts.includes(word))
  );
}

/** The one date of the rows that are added up or listed, if they have just one that the query reads or could. */
function onlyTimeField({ query }: Subject): Field | undefined {
  const isTime = ({ type }: Field) => type === 'date' || type === 'timestamp';
  const read = new Set(
    query.expressions.flatMap((part) => (part.impliedSql ? [] : (originOf(part)?.field ?? []))).filter(isTime),
  );
  const summed = query.scopes.flatMap(({ aggregates }) => aggregates.flatMap(originsOf)).map(({ source }) => source);
  const finest = query.scopes.filter(({ isGrouped }) => isGrouped).flatMap((scope) => grainOf(scope));
  const candidates = [...new Set([...summed, ...finest])].flatMap(({ fields }) =>
    fields.filter((field) => field.column && isTime(field)),
  );
  const [only, another] =
    read.size > 0 ? read : candidates.filter(({ name }) => !/update|modif|load|delet|birth/i.test(name));
  return another ? undefined : only;
}

function within({ query }: Subject, value: string, { from, until }: Period): string {
  const [start, end] = [from, until].map((time) => query.dialect.quoteText(isoDate(time)));
  return `${value} >= ${start} AND ${value} < ${end}`;
}

/** Whether a query may cut a longer period down in some other way, or need all of it for a window. */
function narrowsLater({ query }: Subject, periods: ScopePeriod[]): boolean {
  const known = new Set<Expression>(periods.flatMap(({ conditions }) => conditions));
  return query.expressions.some(
    (part) => (part.kind === 'call' && part.window) || (testsTime(part) && !known.has(part)),
  );
}

/** Finds a period that is not the one asked for. "Last month" may be the last thirty days, so that may differ more. */
function* otherPeriod(subject: Subject, asked: Period, isRelative: boolean): Iterable<Finding> {
  const periods = periodsIn(subject);
  const [set] = periods;
  if (
    !set ||
    !Number.isFinite(set.until - set.from) ||
    periods.some(({ from, until }) => from !== set.from || until !== set.until)
  )
    return;
  // A last day that is cut off after its first second is for `cutLastDay`.
  const isCut = set.until - startOf('day', set.until) === 1000;
  const until = isCut
    ? asked.until === startOf('day', set.until)
      ? asked.until
      : later(startOf('day', set.until), 1, 'day')
    : set.until;
  if (startOf('day', set.from) !== set.from || startOf('day', until) !== until || until - set.from <= DAY_MS) return;
  const isToDate = asked.until > subject.now && until >= startOf('day', subject.now) && until < asked.until;
  const [early, late] = [(asked.from - set.from) / DAY_MS, isToDate ? 0 : (until - asked.until) / DAY_MS];
  const isOneDayOut = (early === 0 && Math.abs(late) === 1) || (early === -1 && Math.abs(late) <= 1);
  const isComparing =
    /\b(previous|prior|before|earlier|follow|after|next|growth|compar|first|last|final|early|late|end of|start of)/i.test(
      subject.question,
    );
  const isLonger = early >= 0 && late >= 0;
  if (
    !isOneDayOut &&
    (isRelative || isComparing || (isLonger && (early + late === 0 || narrowsLater(subject, periods))))
  )
    return;

  const replacements = periods.flatMap(({ subject: value, conditions }) =>
    conditions.map(({ span, scope }, at): Replacement | undefined =>
      value.scope === scope ? [span, at === 0 ? `(${within(subject, operandSql(value), asked)})` : '1 = 1'] : undefined,
    ),
  );
  const covered = periodLabel({ from: set.from, until });
  yield {
    kind: 'other-period',
    warning: `This covers the time ${covered}, but the question asks for the time ${periodLabel(asked)}.`,
    advice: `The query covers the time ${covered}, and the question asks for the time ${periodLabel(asked)}.`,
    other: replacements.every((one) => one !== undefined)
      ? { label: 'Use the period asked for', replacements }
      : undefined,
  };
}
