import { isoDate, later, startOf, type WallTime } from '../../../core/calendar.ts';
import { literalOf } from '../../../sql/query/expression.ts';
import { requiredOf } from '../../../sql/query/grain.ts';
import { type Origin, originOf } from '../../../sql/query/lineage.ts';
import { constantTime, timeFormOf, withoutConversions } from '../../../sql/query/times.ts';
import type { Comparison, Expression } from '../../../sql/query/tree.ts';
import { operandSql, type Replacement, sqlOf } from '../../../sql/query/write-sql.ts';
import { columnLabel, dayLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { rowsWith } from '../effect.ts';
import { addCondition, spelled } from '../probe-sql.ts';
import { type NamedPeriod, namedPeriods } from './named-periods.ts';

const SAMPLE_ROWS = 200;

/** Finds `t <= '2026-04-30'` and `t = '2026-04-30'` on a time, which take only the midnight at which that day starts. */
export async function* cutLastDay(subject: Subject): AsyncIterable<Finding> {
  yield* cutByConstant(subject);
  yield* cutByColumn(subject);
}

async function* cutByConstant(subject: Subject): AsyncIterable<Finding> {
  const { query, now } = subject;
  for (const comparison of query.expressions.filter((part) => part.kind === 'comparison')) {
    const { operator, left, right, isNegated } = comparison;
    const bound = right.at(-1);
    const origin = originOf(withoutConversions(left));
    const isTime = /^(timestamp|text|unknown)$/.test(left.type) || (left.type === 'date' && !query.dialect.hasDateType);
    if (
      !/^(<=|between|=)$/.test(operator) ||
      isNegated ||
      comparison.impliedSql ||
      !bound ||
      !origin ||
      !isTime ||
      timeFormOf(left)
    )
      continue;
    const day = constantTime(bound, now);
    const text = literalOf(bound)?.value;
    if (day === undefined || startOf('day', day) !== day || (text && !/^\d{4}-\d\d-\d\d/.test(text))) continue;
    const intent = operator === '=' ? 'whole-day' : intentOf(subject, comparison, day);
    if (intent === 'exclusive' || (operator === '=' && text?.includes(':'))) continue;

    const value = operandSql(left);
    const dates = [day, later(day, 1, 'day')].map((time) => query.dialect.quoteText(isoDate(time)));
    const isLost = `(${value} > ${operandSql(bound)} AND ${value} < ${dates[1]})`;
    const isRequired = requiredOf(comparison.scope).includes(comparison);
    const changes = isRequired
      ? [[comparison.span, isLost] satisfies Replacement]
      : addCondition(comparison.scope, isLost);
    const rows = await rowsWith(subject, comparison.scope, changes, () => hasTimesOfDay(subject, origin));
    if (!rows) continue;

    const fix = `As first written, the query stopped at the very start of ${dayLabel(day)}, and left out ${rows}. The whole day was included.`;
    yield {
      kind: 'cut-last-day',
      warning: `This stops at the very start of ${dayLabel(day)}, and so leaves out ${rows} from that day.`,
      other: {
        label: `Include all of ${dayLabel(day)}`,
        replacements: [[comparison.span, `(${withWholeDay(subject, comparison, bound, dates)})`]],
        fix: intent === 'whole-day' ? fix : undefined,
      },
    };
  }
}

/** The same with a date of each row, as in `delivered_at <= promised_date`, by which noon on that day is too late. */
async function* cutByColumn(subject: Subject): AsyncIterable<Finding> {
  for (const { operator, left, right } of subject.query.expressions.filter((part) => part.kind === 'comparison')) {
    const last = right.at(-1) ?? left;
    const [time, date] =
      /^(<=|>|between|=)$/.test(operator) && left.type === 'timestamp'
        ? [left, last]
        : /^(>=|<|=)$/.test(operator)
          ? [last, left]
          : [];
    const [origin, limit] = [originOf(time), originOf(date)];
    if (!time || !origin || !limit || time.type !== 'timestamp' || date?.type !== 'date' || time.impliedSql) continue;
    if (!(await hasTimesOfDay(subject, origin))) continue;
    yield {
      kind: 'cut-last-day',
      warning: `The ${columnLabel(origin)} has a time of day, so any time on the ${columnLabel(limit)} itself counts as after it.`,
      other: { label: 'Compare whole days', replacements: [[time.span, dateOf(subject, time)]] },
    };
  }
}

function dateOf({ query }: Subject, time: Expression): string {
  return query.dialect.hasDateType ? `CAST(${sqlOf(time)} AS DATE)` : `date(${sqlOf(time)})`;
}

/** Whether the bound's day was meant to be in the period. The first of a month usually stands for the end of the last. */
function intentOf(
  { question, now }: Subject,
  { right }: Comparison,
  day: WallTime,
): 'whole-day' | 'exclusive' | 'unclear' {
  const next = later(day, 1, 'day');
  const named = namedPeriods(question, now);
  const isBefore = ({ start }: NamedPeriod) =>
    /\b(before|prior to|earlier than)( the)? $/i.test(question.slice(0, start));
  if (named.some((one) => (isBefore(one) ? one.period?.from : one.period?.until) === day)) return 'exclusive';
  if (named.some((one) => !isBefore(one) && one.period?.until === next) || startOf('month', next) === next)
    return 'whole-day';
  const isOneDay = right.length === 2 && right.every((end) => constantTime(end, now) === day);
  return isOneDay
    ? 'whole-day'
    : startOf('month', day) === day && day !== startOf('day', now)
      ? 'exclusive'
      : 'unclear';
}

/** A written date becomes the next one, so that an index still serves. A computed one has to stay, for later runs. */
function withWholeDay(
  subject: Subject,
  { operator, left, right: [low] }: Comparison,
  bound: Expression,
  [day, next]: string[],
): string {
  const value = operandSql(left);
  const upper = literalOf(bound) ? `${value} < ${next}` : `${dateOf(subject, left)} <= ${operandSql(bound)}`;
  if (operator === '<=' || !low) return upper;
  return `${value} >= ${operator === '=' && literalOf(bound) ? day : operandSql(low)} AND ${upper}`;
}

async function hasTimesOfDay({ query, data }: Subject, origin: Origin): Promise<boolean | undefined> {
  const { table, column } = spelled(query.schema, origin);
  const sample = await data.fact(`SELECT ${column} FROM ${table} WHERE ${column} IS NOT NULL LIMIT ${SAMPLE_ROWS}`);
  // As text, even midnight sorts after the bare date.
  const hasTime = query.dialect.hasDateType ? /\d[ T](?!00:00:00)\d/ : /\d[ T]\d/;
  return sample?.rows.some(([cell]) => hasTime.test(cell?.text ?? ''));
}
