import {
  later,
  readWallTime,
  startOf,
  TIME_UNITS,
  type TimeUnit,
  timeUnitNamed,
  type WallTime,
} from '../../core/calendar.ts';
import { wordSet } from '../dialect.ts';
import { isCall, isNumeric, isOperation, numberOf, textOf } from './expression.ts';
import { resolved } from './lineage.ts';
import type { Call, Expression } from './tree.ts';

// Each engine has its own ways to cut a time to a month, or to say "a week ago". They are brought to one form here.

/** A time cut to a unit. `period` keeps the longer units too, as in March 2026, and `part` does not, as in any March. */
export type TimeForm =
  | { kind: 'period'; of: Expression; unit: TimeUnit }
  | { kind: 'part'; of: Expression; unit: TimeUnit | 'weekday' | 'day of the year' };

/** What each format string gives, once `formatKey` has brought it to the spelling of `strftime`. */
const FORMATS: [RegExp, TimeForm['kind'], TimeForm['unit']][] = [
  [/^%Y(-01-01)?$/, 'period', 'year'],
  [/^%Y\W*Q?\W*%Q$/, 'period', 'quarter'],
  [/^(%Y\W?%m(-01)?|%m\W+%Y)$/, 'period', 'month'],
  [/^%Y\W*W?\W*%W$/, 'period', 'week'],
  [/^(%Y\W?%m\W?%d|%F)$/, 'period', 'day'],
  [/^%Y-%m-%d %H(:00){0,2}$/, 'period', 'hour'],
  [/^%Q$/, 'part', 'quarter'],
  [/^%m$/, 'part', 'month'],
  [/^%W$/, 'part', 'week'],
  [/^%d$/, 'part', 'day'],
  [/^%w$/, 'part', 'weekday'],
  [/^%j$/, 'part', 'day of the year'],
  [/^%H(:00)?$/, 'part', 'hour'],
];
const PICTURES: Record<string, string> = {
  YYYY: '%Y',
  IYYY: '%Y',
  MM: '%m',
  MON: '%m',
  MONTH: '%m',
  DD: '%d',
  DAY: '%w',
  DY: '%w',
  ID: '%w',
  D: '%w',
  IW: '%W',
  WW: '%W',
  Q: '%Q',
  HH24: '%H',
};
const CODES: Record<string, string> = {
  G: 'Y',
  x: 'Y',
  b: 'm',
  B: 'm',
  c: 'm',
  e: 'd',
  a: 'w',
  A: 'w',
  U: 'W',
  V: 'W',
  v: 'W',
};
/** In `date_format`, `%M` is a month's name and `%W` a weekday's. */
const DATE_FORMAT_CODES: Record<string, string> = { ...CODES, M: 'm', W: 'w', u: 'W' };
const WEEKDAY = wordSet('dow isodow dayofweek weekday dayname');
const TEXT_LENGTHS: Record<number, TimeUnit> = { 4: 'year', 7: 'month', 10: 'day', 13: 'hour' };

function formatKey(name: string, format: string): string {
  if (name === 'to_char') {
    return format.replace(
      /"([^"]*)"|(?:FM)?([A-Z]+\d*)/gi,
      (all, quoted, word) => quoted ?? PICTURES[word.toUpperCase()] ?? all,
    );
  }
  const codes = name === 'date_format' ? DATE_FORMAT_CODES : { ...CODES, u: 'w' };
  return format.replace(/%(\w)/g, (_, code: keyof typeof codes) => `%${codes[code] ?? code}`);
}

/** The time that an expression cuts, and the unit that it cuts it to. It looks through CTEs and harmless casts. */
export function timeFormOf(written: Expression): TimeForm | undefined {
  const expression = withoutConversions(written);
  const form = ownForm(expression);
  const inner = form && timeFormOf(form.of);
  if (!form || !inner) return form && { ...form, of: withoutConversions(form.of) };
  if (inner.kind === 'part') return inner;
  const isCoarser = form.kind === 'part' || TIME_UNITS.indexOf(form.unit) > TIME_UNITS.indexOf(inner.unit);
  return isCoarser ? { ...form, of: inner.of } : inner;
}

/** Looks through whatever leaves a time or a part of it the same, such as a cast to text or a change of zone. */
export function withoutConversions(written: Expression): Expression {
  const expression = resolved(written);
  const isCast = expression.kind === 'cast' && expression.type !== 'date' && expression.type !== 'time';
  const isWrapper = isCall(expression, 'datetime', 'timestamp') && expression.args.length === 1;
  const [operand] = expression.operands;
  const isSame = isCast || isWrapper || isOperation(expression, 'at time zone') || isCall(expression, 'convert_tz');
  return isSame && operand ? withoutConversions(operand) : expression;
}

function ownForm(expression: Expression): TimeForm | undefined {
  if (expression.kind === 'cast' && expression.type === 'date')
    return { kind: 'period', of: expression.operand, unit: 'day' };
  if (expression.kind !== 'call') return undefined;
  const { name, args } = expression;
  const [first, second, third] = args;
  if (!first) return undefined;
  if (!second) return name === 'date' ? { kind: 'period', of: first, unit: 'day' } : partNamed(name, first);
  if (/^(extract|date_?part)$/.test(name)) return partNamed(textOf(first) ?? '', second);

  const period = (of: Expression, unit: TimeUnit | undefined): TimeForm | undefined =>
    unit && { kind: 'period', of, unit };
  if (/^date_?trunc$/.test(name)) return period(second, timeUnitNamed(textOf(first)));
  if (/^date(time)?$/.test(name) && !third)
    return period(first, timeUnitNamed(/^start of (\w+)$/.exec(textOf(second) ?? '')?.[1]));
  const length = name === 'left' ? second : /^substr(ing)?$/.test(name) && numberOf(second) === 1 ? third : undefined;
  if (length) return looksLikeTime(first) ? period(first, TEXT_LENGTHS[numberOf(length) ?? 0]) : undefined;
  if (!/^(strftime|to_char|date_format)$/.test(name) || third) return undefined;
  const [format, of] = textOf(first)?.includes('%') ? [first, second] : [second, first];
  const [, kind, unit] = FORMATS.find(([pattern]) => pattern.test(formatKey(name, textOf(format) ?? ''))) ?? [];
  return kind === 'part' && unit ? { kind, of, unit } : period(of, timeUnitNamed(unit));
}

function partNamed(word: string, of: Expression): TimeForm | undefined {
  const name = word.toLowerCase();
  if (WEEKDAY.has(name)) return { kind: 'part', of, unit: 'weekday' };
  if (name === 'doy' || name === 'dayofyear') return { kind: 'part', of, unit: 'day of the year' };
  const unit = timeUnitNamed(name.replace(/^dayofmonth$/, 'day').replace(/name$|ofyear$|^iso/, ''));
  // The days or hours of an interval are a length of time.
  if (!unit || resolved(of).type === 'interval') return undefined;
  return { kind: unit === 'year' ? 'period' : 'part', of, unit };
}

/** Whether an expression's type, or else its column's name, says that it is a date or a time. */
export function looksLikeTime(written: Expression): boolean {
  const expression = resolved(written);
  if (expression.type === 'date' || expression.type === 'timestamp') return true;
  const name = expression.kind === 'column' && !isNumeric(expression.type) ? expression.name : '';
  return /date|time|_(at|on)$|^(day|month|created|updated)/i.test(name);
}

const NOW = wordSet('now current_timestamp localtimestamp sysdate utc_timestamp get_current_timestamp');
const TODAY = wordSet('current_date curdate today utc_date');

/** Whether a value depends on when the query runs. */
export function isClock(expression: Expression): boolean {
  if (expression.kind === 'call') return NOW.has(expression.name) || TODAY.has(expression.name);
  return textOf(expression) === 'now' && expression.parent !== undefined && expression.parent.kind !== 'comparison';
}

/**
 * The time that a constant expression stands for, such as `date_trunc('month', current_date) - INTERVAL '1 month'`. A
 * year or a month stands for its start. Undefined if it reads rows, or uses a function that is not known here.
 */
export function constantTime(written: Expression, now: WallTime): WallTime | undefined {
  const time = evaluate(withoutConversions(written), now);
  return time !== undefined && Math.abs(time) < Date.UTC(10_000, 0) ? time : undefined;
}

function evaluate(expression: Expression, now: WallTime): WallTime | undefined {
  if (isClock(expression)) return expression.kind === 'call' && TODAY.has(expression.name) ? startOf('day', now) : now;
  if (expression.kind === 'literal') return readWallTime(expression.value ?? '')?.time;
  if (expression.kind === 'subquery') {
    const [output] = expression.query.outputs;
    return output && constantTime(output.expression, now);
  }
  const form = ownForm(expression);
  if (form?.kind === 'period') return modified(constantTime(form.of, now), [], form.unit);
  if (expression.kind === 'call') return evaluateCall(expression, now);

  const [left, right] = expression.operands;
  if (expression.kind !== 'operation' || !/^[-+]$/.test(expression.operator) || !left || !right) return undefined;
  // A plain number moves a date by days, and a year by years.
  const isYear = isNumeric(left.type) && timeFormOf(left)?.unit === 'year';
  if (!isYear && isNumeric(left.type)) return undefined;
  return moved(constantTime(left, now), right, expression.operator === '-' ? -1 : 1, isYear ? 'year' : 'day');
}

function evaluateCall({ name, args }: Call, now: WallTime): WallTime | undefined {
  const [first, second] = args;
  if (!first) return undefined;
  if (name === 'make_date') {
    const [year, month, day] = args.map(numberOf);
    return year && month && day ? Date.UTC(year, month - 1, day) : undefined;
  }
  const start = constantTime(first, now);
  if (/^(date_add|adddate|date_sub|subdate)$/.test(name))
    return second && moved(start, second, /sub/.test(name) ? -1 : 1, 'day');
  if (name === 'last_day') return start && later(later(startOf('month', start), 1, 'month'), -1, 'day');
  if (name === 'date' || name === 'datetime') return modified(start, args.slice(1), name === 'date' ? 'day' : 'second');
  const [, kind, unit] = (name === 'strftime' && FORMATS.find(([pattern]) => pattern.test(textOf(first) ?? ''))) || [];
  return kind === 'period' && second
    ? modified(constantTime(second, now), args.slice(2), timeUnitNamed(unit))
    : undefined;
}

/** Applies modifiers such as `'start of month'` and `'-1 day'`, and cuts the result to a unit. */
function modified(
  start: WallTime | undefined,
  modifiers: Expression[],
  unit: TimeUnit | undefined,
): WallTime | undefined {
  const time = modifiers.reduce((before, modifier) => {
    const text = textOf(modifier)?.toLowerCase() ?? '';
    const cut = timeUnitNamed(/^start of (\w+)$/.exec(text)?.[1]);
    if (before === undefined || text === 'localtime') return before;
    return cut ? startOf(cut, before) : moved(before, modifier, 1, 'day');
  }, start);
  return time === undefined || !unit ? undefined : startOf(unit, time);
}

function moved(
  start: WallTime | undefined,
  amount: Expression,
  sign: number,
  plainUnit: TimeUnit,
): WallTime | undefined {
  const count = numberOf(resolved(amount));
  const steps = count === undefined ? lengthOf(amount) : [{ count, unit: plainUnit }];
  return start === undefined
    ? undefined
    : steps?.reduce((time, step) => later(time, sign * step.count, step.unit), start);
}

/** The length of a constant interval, such as `INTERVAL 3 DAY` or `'1 month 2 days'`. */
export function lengthOf(written: Expression): { count: number; unit: TimeUnit }[] | undefined {
  const expression = resolved(written);
  const amount = expression.kind === 'interval' ? expression.amount : expression;
  const text =
    `${textOf(amount) ?? numberOf(amount)} ${(expression.kind === 'interval' && expression.unit) || ''}`.trim();
  if (!/^(([-+] ?)?\d+ *[a-z]+ *)+$/i.test(text)) return undefined;
  const steps = [...text.matchAll(/([-+]? ?\d+) *([a-z]+)/gi)].map(([, count = '', word]) => {
    const unit = timeUnitNamed(word);
    return unit && { count: Number(count.replace(' ', '')), unit };
  });
  return steps.every((step) => step !== undefined) ? steps : undefined;
}
