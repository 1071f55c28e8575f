import { isoDate, later, startOf, type WallTime, yearOf } from '../../../core/calendar.ts';
import { ancestorsOf, isCall, isOperation, literalOf, textOf } from '../../../sql/query/expression.ts';
import { requiredOf } from '../../../sql/query/grain.ts';
import { inputsOf, type Origin, originOf, resolved } from '../../../sql/query/lineage.ts';
import { constantTime, timeFormOf, withoutConversions } from '../../../sql/query/times.ts';
import type { Comparison, Expression } from '../../../sql/query/tree.ts';
import { operandSql, type Replacement, sqlOf } from '../../../sql/query/write-sql.ts';
import { columnLabel, dayLabel } from '../../labels.ts';
import { type Finding, foundRows, type Subject } from '../check.ts';
import { rowsWith } from '../effect.ts';
import { addCondition, spelled } from '../probe-sql.ts';
import { namedPeriods } from './named-periods.ts';

const SAMPLE_ROWS = 200;

/** Finds `t <= '2026-04-30'` and `t = '2026-04-30'` on a time, which take only the midnight at which that day starts. */
export async function* cutLastDay(subject: Subject): AsyncIterable<Finding> {
  yield* cutByConstant(subject);
  yield* cutByColumn(subject);
}

/** A comparison of a stored time with the midnight at which a day starts. */
interface Midnight {
  comparison: Comparison;
  origin: Origin;
  bound: Expression;
  day: WallTime;
}

async function* cutByConstant(subject: Subject): AsyncIterable<Finding> {
  const midnights = subject.query.expressions.flatMap((part) => midnightOf(subject, part) ?? []);
  for (const cut of midnights.filter(({ comparison }) => /^(<=|between|=)$/.test(comparison.operator))) {
    const { comparison, origin, bound, day } = cut;
    const intent = intentOf(subject, cut, midnights);
    if (intent === 'exclusive') continue;

    const value = operandSql(comparison.left);
    const isLate = `(${value} > ${operandSql(bound)} AND ${value} < ${dateSql(subject, later(day, 1, 'day'))})`;
    const isRequired = requiredOf(comparison.scope).includes(comparison);
    const onlyLate: Replacement[] = isRequired ? [[comparison.span, isLate]] : addCondition(comparison.scope, isLate);
    const rows = await rowsWith(subject, comparison.scope, onlyLate, () => hasTimesOfDay(subject, origin));
    if (!rows) continue;

    // What starts at the same midnight has to move with it, or the rows of that day would be on both sides.
    const starts = midnights.filter((one) => one.day === day && one.comparison.operator === '>');
    const isAsOf = starts.some((one) => one.origin.column !== origin.column);
    const isExcluding = comparison.isNegated || ancestorsOf(comparison).some(({ kind }) => kind === 'not');
    const date = dayLabel(day);
    const fix = `As first written, the query stopped at the very start of ${date}, and left out ${rows}. The whole day was included.`;
    yield {
      kind: 'cut-last-day',
      warning: isExcluding
        ? `The period to leave out stops at the very start of ${date}, so this keeps ${rows} from that day.`
        : `This stops at the very start of ${date}, and so leaves out ${rows} from that day.`,
      other: {
        label: `${isExcluding ? 'Leave out' : 'Include'} all of ${date}`,
        replacements: [cut, ...starts].map((one) => [one.comparison.span, withWholeDay(subject, one)]),
        fix: intent === 'whole-day' && !isAsOf && !isExcluding ? fix : undefined,
      },
    };
  }
}

function midnightOf({ query, now }: Subject, comparison: Expression): Midnight | undefined {
  if (comparison.kind !== 'comparison' || comparison.impliedSql || comparison.quantifier) return undefined;
  const { left, right } = comparison;
  const bound = right.at(-1);
  const origin = originOf(withoutConversions(left));
  const mayHaveHours =
    /^(timestamp|text|unknown)$/.test(left.type) || (left.type === 'date' && !query.dialect.hasDateType);
  if (!bound || !origin || !mayHaveHours || timeFormOf(left)) return undefined;
  // A bound in a zone of its own is an instant that was chosen with care, and a bare year or month is no day.
  const hasZone = inputsOf(bound).some((part) => isOperation(part, 'at time zone') || isCall(part, 'convert_tz'));
  const text = literalOf(resolved(bound))?.value;
  if (hasZone || (text && !/^\d{4}-\d\d-\d\d[ T0:.]*$/.test(text))) return undefined;
  const day = constantTime(bound, now);
  return day !== undefined && startOf('day', day) === day ? { comparison, origin, bound, day } : undefined;
}

/** The same with a date of each row, as in `delivered_at <= promised_date`, by which noon on that day is too late. */
async function* cutByColumn(subject: Subject): AsyncIterable<Finding> {
  for (const comparison of subject.query.expressions.filter((part) => part.kind === 'comparison')) {
    const [time, date] = timeAndLastDate(comparison);
    const [origin, limit] = [originOf(time), originOf(date)];
    if (!origin || !limit || time?.type !== 'timestamp' || date?.type !== 'date' || time.impliedSql) continue;
    if (!(await hasTimesOfDay(subject, origin))) continue;
    yield {
      kind: 'cut-last-day',
      warning: `The ${columnLabel(origin)} has a time of day, so any time on the ${columnLabel(limit)} itself counts as after it.`,
      other: { label: 'Compare whole days', replacements: [[time.span, dateOf(subject, time)]] },
    };
  }
}

/** The sides of `time <= date`, or of `date >= time`, or of another comparison that parts the rows at the same place. */
function timeAndLastDate({ operator, left, right }: Comparison): (Expression | undefined)[] {
  if (left.type === 'timestamp') return /^(<=|>|between|=)$/.test(operator) ? [left, right.at(-1)] : [];
  return /^(>=|<|=)$/.test(operator) ? [right[0], left] : [];
}

const dateSql = ({ query }: Subject, day: WallTime) => query.dialect.quoteText(isoDate(day));

function dateOf({ query }: Subject, time: Expression): string {
  return query.dialect.hasDateType ? `CAST(${sqlOf(time)} AS DATE)` : `date(${sqlOf(time)})`;
}

const BEFORE_EXCLUDED = /\b(before|prior to|earlier than|(start|beginning|morning) of)( the)? $/i;

/** Whether the bound's day was meant to be in the period. */
function intentOf(subject: Subject, cut: Midnight, all: Midnight[]): 'whole-day' | 'exclusive' | 'unclear' {
  const { question, now } = subject;
  const { comparison, origin, bound, day } = cut;
  if (/\b(midnight|00:00)/i.test(question)) return 'exclusive';
  if (comparison.operator === '=') {
    if (comparison.isNegated) return 'unclear';
    if (textOf(resolved(bound))?.includes(':')) return 'exclusive';
    // Rows at that very midnight may be the ones that were wanted, such as the first of the day's snapshots.
    return foundRows(subject.result) && requiredOf(comparison.scope).includes(comparison) ? 'unclear' : 'whole-day';
  }

  const next = later(day, 1, 'day');
  const ends = namedPeriods(question, now, yearOf(day)).map(({ start, period }) =>
    BEFORE_EXCLUDED.test(question.slice(0, start)) ? period?.from : period?.until,
  );
  if (ends.includes(day)) return 'exclusive';
  if (ends.includes(next)) return 'whole-day';

  const startsOf = ({ comparison: { operator, right } }: Midnight) =>
    operator === 'between' || operator === '>=' ? right.slice(0, 1).map((end) => constantTime(end, now)) : [];
  if (startsOf(cut).includes(day)) return 'whole-day';
  const siblings = all.filter((one) => one.origin.column === origin.column);
  // Another period starts on that day.
  if (siblings.some((one) => one.comparison.parent !== comparison.parent && startsOf(one).includes(day)))
    return 'exclusive';
  // Such a bound ends a month only by chance. With no start, it is an age, as in "older than 90 days".
  const movesDaily = [-1, 1].every((days) => constantTime(bound, later(now, days, 'day')) !== day);
  if (movesDaily) return day < startOf('day', now) && siblings.flatMap(startsOf).length === 0 ? 'exclusive' : 'unclear';
  if (startOf('month', next) === next) return 'whole-day';
  // The first of a month usually stands for the end of the month before.
  return startOf('month', day) === day ? 'exclusive' : 'unclear';
}

/** A written date becomes the next one, so that an index still serves. A computed one has to stay, for later runs. */
function withWholeDay(subject: Subject, { comparison, bound, day }: Midnight): string {
  const { operator, left, right, isNegated } = comparison;
  const value = operandSql(left);
  const isWritten = literalOf(bound) !== undefined;
  const next = dateSql(subject, later(day, 1, 'day'));
  const byDate = (sign: string) => `${dateOf(subject, left)} ${sign} ${operandSql(bound)}`;
  if (operator === '>') return isWritten ? `${value} >= ${next}` : byDate('>');
  const end = isWritten ? `${value} < ${next}` : byDate('<=');
  if (operator === '<=') return end;
  return `${isNegated ? 'NOT ' : ''}(${value} >= ${operandSql(right[0] ?? bound)} AND ${end})`;
}

async function hasTimesOfDay({ query, data }: Subject, origin: Origin): Promise<boolean | undefined> {
  const { table, column } = spelled(query.schema, origin);
  const sample = await data.fact(`SELECT ${column} FROM ${table} WHERE ${column} IS NOT NULL LIMIT ${SAMPLE_ROWS}`);
  // As text, even midnight sorts after the bare date.
  const hasTime = query.dialect.hasDateType ? /\d[ T](?!00:00:00)\d/ : /\d[ T]\d/;
  return sample?.rows.some(([cell]) => hasTime.test(cell?.text ?? ''));
}
