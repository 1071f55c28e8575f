import { later, periodAround, readWallTime, startOf, timeUnitNamed, type WallTime } from '../../../core/calendar.ts';
import { plural } from '../../../core/inflect.ts';
import { isCall, isNumeric, isOperation, literalOf, numberOf, textOf } from '../../../sql/query/expression.ts';
import { resolved } from '../../../sql/query/lineage.ts';
import { type Limited, periodsOf } from '../../../sql/query/periods.ts';
import {
  constantTime,
  isClock,
  lengthOf,
  looksLikeTime,
  timeFormOf,
  withoutConversions,
} from '../../../sql/query/times.ts';
import type { Call, Expression } from '../../../sql/query/tree.ts';
import { dayLabel, periodLabel } from '../../labels.ts';
import { essence } from '../essence.ts';
import { leavesOf, thingsIn } from '../things.ts';
import { listed, type Voice, valueWords } from '../voice.ts';

const clockOf = (time: WallTime) => time - startOf('day', time);

function momentWords(time: WallTime, now: WallTime): string {
  if (clockOf(time) === 0) return dayLabel(time);
  const clock = new Date(time).toISOString().slice(11, 19).replace(/:00$/, '');
  return `${Math.abs(clockOf(time) - clockOf(now)) <= 1000 ? 'this time of day' : clock} on ${dayLabel(time)}`;
}

/** The periods that conditions set, and the rest of the conditions. */
export function periodsIn(conditions: Expression[], { story, scope }: Voice) {
  // A period names the stored date, which would not say which of several earlier steps it limits.
  const hasRivals = thingsIn(scope).filter(({ query }) => query).length > 1;
  const own = conditions.filter((condition) => !hasRivals || leavesOf(condition).every(({ query }) => !query));
  const periods = periodsOf(own, (constant) => constantTime(constant, story.now));
  const used = new Set<Expression>(periods.flatMap((period) => period.conditions));
  return { periods, rest: conditions.filter((condition) => !used.has(condition)) };
}

/** The real bounds of a period, as in "from 1 April 2026 to the very start of 30 April 2026". */
export function periodWords(period: Limited, { story: { now } }: Voice): string {
  const { from, until, isRelative } = period;
  if (from >= until) return 'in a period that ends before it starts';
  const [hasStart, hasEnd] = [Number.isFinite(from), Number.isFinite(until)];
  if (!hasStart && Math.abs(until - now) <= 1000) return 'up to now';
  const start =
    hasStart && (clockOf(from) === 1000 ? `just after the start of ${dayLabel(from)}` : momentWords(from, now));

  const end = hasEnd && endWords(until, now);
  const isWholeDays = (!hasStart || clockOf(from) === 0) && (!hasEnd || clockOf(until) === 0);
  let bounds = start ? `from ${start} ${end ? `to ${end}` : 'onwards'}` : `up to ${end}`;
  if (isWholeDays) bounds = periodLabel(period);
  else if (from === later(until, -1, 'second')) bounds = `at exactly ${end}`;
  if (mayCutLastDay(period)) bounds += ' (but not any time of day stored with that last date)';
  const name = isRelative && relativeName(period, now);
  return name ? `${name}: ${bounds}` : `${bounds}${isRelative ? ', as of today' : ''}`;
}

function endWords(until: WallTime, now: WallTime): string {
  const last = later(until, -1, 'second');
  if (clockOf(last) === 0) return `the very start of ${dayLabel(last)} (the rest of that day is left out)`;
  return clockOf(until) === 0 ? dayLabel(last) : momentWords(clockOf(until) % 60_000 === 0 ? until : last, now);
}

/** Text such as `2026-04-30 09:00` sorts after `2026-04-30`, and the schema does not say whether a column holds times. */
function mayCutLastDay({ subject, conditions }: Limited): boolean {
  const endsOnDay = ({ operator, left, right }: Limited['conditions'][number]) =>
    /^(<=|between)$/.test(operator) && !timeFormOf(left) && readWallTime(textOf(right.at(-1)) ?? '')?.unit === 'day';
  return subject.type !== 'date' && subject.type !== 'timestamp' && conditions.some(endsOnDay);
}

function relativeName({ from, until }: Limited, now: WallTime): string | undefined {
  for (const unit of ['year', 'quarter', 'month', 'week'] as const) {
    const current = periodAround(unit, now);
    if (from === current.from && until === current.until) return `in the current ${unit}`;
    if (until === current.from && from === later(until, -1, unit)) return `in the previous ${unit}`;
  }
  const days = (startOf('day', now) - startOf('day', from)) / later(0, 1, 'day');
  const reachesNow = until >= now && (!Number.isFinite(until) || until <= periodAround('day', now).until);
  return reachesNow && days > 1 && days <= 180 ? `in the last ${days} days` : undefined;
}

function lengthWords(length: Expression): string | undefined {
  const steps = lengthOf(length)?.map(({ count, unit }) => `${count} ${unit}${Math.abs(count) === 1 ? '' : 's'}`);
  return steps && listed(steps);
}

/** The longer unit within which a part of a time comes round. */
const CYCLES = new Map(Object.entries({ hour: 'day', day: 'month', week: 'year', month: 'year', quarter: 'year' }));

/** Words for a value that is a time, a part of one or a length of time. Undefined for any other value. */
export function timeWords(value: Expression, voice: Voice): string | undefined {
  if (value.kind === 'column' || (value.kind === 'literal' && !isClock(value)) || value.kind === 'subquery')
    return undefined;
  const words = (part: Expression) => valueWords(part, voice);
  const form = timeFormOf(value);
  const { now } = voice.story;
  const time = constantTime(value, now);
  if (time !== undefined) {
    if (isNumeric(value.type) || (form?.unit === 'year' && !looksLikeTime(value)))
      return String(new Date(time).getUTCFullYear());
    if (time === now) return 'now';
    return time === startOf('day', now) && !literalOf(value) ? `today (${dayLabel(time)})` : momentWords(time, now);
  }
  if (form) {
    const of = words(form.of);
    if (form.kind === 'period' && timeFormOf(form.of)?.unit === form.unit) return of;
    const whole = form.kind === 'part' && CYCLES.get(form.unit);
    const unit = whole ? `${form.unit} of the ${whole}` : form.unit;
    return `the ${unit} ${unit.includes(' of ') ? 'in' : 'of'} ${of}`;
  }
  if (value.kind === 'interval')
    return lengthWords(value) ?? `${words(value.amount)} ${value.unit ? `in ${plural(value.unit)}` : ''}`.trim();
  if (value.kind === 'call') return timeCallWords(value, voice);

  const [left, right] = value.operands.map((operand) => essence(operand));
  if (!left || !right) return undefined;
  const [step, second] = lengthOf(right) ?? [];
  if (isOperation(value, '*') && step?.count === 1 && !second) return `${words(left)} in ${step.unit}s`;
  if (isOperation(value, '/')) return elapsedIn(left, numberOf(right), voice);
  if (!isOperation(value, '-')) return undefined;
  const [end, start] = [left, right].map((side) =>
    isCall(side, 'julianday') && side.args.length === 1 ? side.args[0] : undefined,
  );
  if (end && start) return between('days', start, end, voice);
  const isTime = (side: Expression) => /^(date|timestamp)$/.test(resolved(side).type);
  const [later, earlier] = value.operands;
  if (!later || !earlier || !isTime(later) || !isTime(earlier)) return undefined;
  if (value.scope.statement.dialect.dayArithmetic) return undefined;
  return value.type === 'integer'
    ? between('days', earlier, later, voice)
    : `the time from ${words(earlier)} to ${words(later)}`;
}

function between(units: string, start: Expression, end: Expression, voice: Voice): string {
  return `the number of ${units} from ${valueWords(start, voice)} to ${valueWords(end, voice)}`;
}

const SECONDS = new Map([
  [60, 'minutes'],
  [3600, 'hours'],
  [86_400, 'days'],
]);

/** Seconds between two times, divided to give a longer unit. */
function elapsedIn(seconds: Expression, divisor: number | undefined, voice: Voice): string | undefined {
  const units = seconds.type !== 'integer' && seconds.kind === 'call' && SECONDS.get(divisor ?? 0);
  const words = units ? timeWords(seconds, voice) : undefined;
  return words?.startsWith('the number of seconds ') ? words.replace('seconds', String(units)) : undefined;
}

function timeCallWords({ name, args }: Call, voice: Voice): string | undefined {
  const [first, second, third] = args;
  if (!first) return undefined;
  const words = (part: Expression) => valueWords(part, voice);
  const unit = timeUnitNamed(textOf(first));
  if (/^(date_?diff|timestampdiff|date_sub)$/.test(name) && unit && second && third) {
    const kind = /^date_?diff$/.test(name) ? 'calendar' : 'whole';
    return between(`${kind} ${unit}s`.replace('calendar days', 'days'), second, third, voice);
  }
  if (name === 'datediff' && second) return between('days', second, first, voice);
  if (name === 'age') return `the time from ${words(second ?? first)} to ${second ? words(first) : 'today'}`;
  if (/^(date_add|adddate|date_sub|subdate)$/.test(name) && second && !third)
    return `${words(first)} ${/sub/.test(name) ? 'minus' : 'plus'} ${words(second)}${numberOf(second) === undefined ? '' : ' days'}`;
  if (/^date(time)?$/.test(name) && second)
    return `${words(first)} moved by ${listed(args.slice(1).map((arg) => lengthWords(arg) ?? words(arg)))}`;
  if (/^(strftime|to_char|date_format)$/.test(name) && second && !third) {
    const [time, format] = looksLikeTime(first) || !textOf(first) ? [first, second] : [second, first];
    return `${words(time)} written as ${words(format)}`;
  }
  const part = name === 'epoch' ? name : /^(extract|date_?part)$/.test(name) ? textOf(first)?.toLowerCase() : undefined;
  if (!part) return undefined;
  const whole = words(second ?? first);
  if (!whole.startsWith('the time from'))
    return part === 'epoch' ? `${whole} in seconds` : `the ${part} part of ${whole}`;
  const isAge = second && isCall(essence(second), 'age');
  // Only the longest unit of a length of time holds all of it.
  const isWhole = part === 'epoch' || unit === (isAge ? 'year' : 'day');
  const units = part === 'epoch' ? 'seconds' : `whole ${unit}s`;
  return whole.replace('the time', isWhole ? `the number of ${units}` : `only the ${plural(part)} part of the time`);
}

const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday Sunday'.split(' ');
const MONTHS = 'January February March April May June July August September October November December'.split(' ');

/** Names for the numbers that a month or a weekday is compared with, as in "in May or June". */
export function namedParts(part: Expression, values: Expression[]): string | undefined {
  const call = withoutConversions(part);
  const form = timeFormOf(part);
  // Engines number weekdays differently, except in these forms.
  const isFromSunday = call.operands.some((operand) => /^((iso)?dow|%w)$/.test(textOf(operand) ?? ''));
  const numbers = values.map((value) => Number(literalOf(value)?.value ?? Number.NaN));
  if (form?.kind !== 'part' || !(form.unit === 'month' || isFromSunday)) return undefined;
  const unused = textOf(call.operands[0]) === 'isodow' ? 0 : 7;
  const names = numbers.flatMap(
    (number) => (form.unit === 'month' ? MONTHS[number - 1] : number !== unused && WEEKDAYS[number]) || [],
  );
  if (names.length < values.length) return undefined;
  return form.unit === 'month' ? `in ${listed(names, 'or')}` : `on a ${listed(names, 'or')}`;
}
