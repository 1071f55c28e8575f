import {
  later,
  type Period,
  periodAround,
  readWallTime,
  startOf,
  type TimeUnit,
  type WallTime,
} from '../../core/calendar.ts';
import { isNumeric, literalOf, textOf } from './expression.ts';
import { inputsOf, keyOf, resolved } from './lineage.ts';
import { isClock, looksLikeTime, timeFormOf, withoutConversions } from './times.ts';
import type { Comparator, Comparison, Expression } from './tree.ts';

/** The period to which conditions limit one value. Its ends are the real ones: `t <= '2026-04-30'` stops at 00:00:01. */
export interface Limited extends Period {
  /** The date or time itself, without whatever cuts it to a unit. */
  subject: Expression;
  /** The conditions that say so. Nothing else is said by them. */
  conditions: Comparison[];
  /** An end depends on when the query runs. */
  isRelative: boolean;
}

/** Gives the time that a constant stands for. `constantTime` is one. */
export type TimeOf = (constant: Expression) => WallTime | undefined;

/** The periods to which conditions that must all hold limit dates and times. */
export function periodsOf(conditions: Expression[], timeOf: TimeOf): Limited[] {
  const comparisons = conditions.filter((condition) => condition.kind === 'comparison');
  const limits = comparisons.flatMap((comparison) => limitOf(comparison, timeOf) ?? []);
  return [...Map.groupBy(limits, ({ subject }) => keyOf(subject)).values()].map((own) => {
    const whole = own.reduce((a, b) => ({
      subject: a.subject,
      from: Math.max(a.from, b.from),
      until: Math.min(a.until, b.until),
      conditions: [...a.conditions, ...b.conditions],
      isRelative: a.isRelative || b.isRelative,
    }));
    return comparisons.reduce(withPart, whole);
  });
}

function limitOf(comparison: Comparison, timeOf: TimeOf): Limited | undefined {
  const { operator, left, right, isNegated, quantifier } = comparison;
  const form = timeFormOf(left);
  if (isNegated || quantifier || form?.kind === 'part') return undefined;
  const subject = form?.of ?? withoutConversions(left);
  const isRelative = right.flatMap(inputsOf).some(isClock);
  const found = (period: Period | undefined) => period && { ...period, subject, conditions: [comparison], isRelative };

  if (operator === 'like') {
    const prefix = readWallTime(/^([\d-]+?)-?%$/.exec(textOf(right[0]) ?? '')?.[1] ?? '');
    return found(prefix && (form || looksLikeTime(subject)) ? periodAround(prefix.unit, prefix.time) : undefined);
  }
  const writtenUnit = readWallTime(literalOf(resolved(right[0] ?? left))?.value ?? '')?.unit;
  // Beside a week or a quarter, '2026-10' is the number of one, and not October.
  if (writtenUnit === 'month' && (form?.unit === 'week' || form?.unit === 'quarter')) return undefined;
  const isSetAgainstDate = isRelative || (writtenUnit !== undefined && writtenUnit !== 'year');
  const mayBeTime = looksLikeTime(subject) || (!isNumeric(subject.type) && isSetAgainstDate);
  if (!form && (!mayBeTime || isNumeric(right[0]?.type ?? 'unknown'))) return undefined;

  const times = right.map(timeOf);
  if (!times.every((time) => time !== undefined)) return undefined;
  return found(periodPassing(operator, times, form?.unit ?? precisionOf(subject, writtenUnit)));
}

/** The values that pass a comparison with constant times, where values come in steps of a unit. */
function periodPassing(operator: Comparator, times: WallTime[], unit: TimeUnit): Period | undefined {
  const [low, high = low] = times;
  if (low === undefined || high === undefined) return undefined;
  const firstAfter = (time: WallTime) => later(startOf(unit, time), 1, unit);
  const firstFrom = (time: WallTime) => (startOf(unit, time) === time ? time : firstAfter(time));
  switch (operator) {
    case '>=':
    case '>':
      return { from: operator === '>' ? firstAfter(low) : firstFrom(low), until: Number.POSITIVE_INFINITY };
    case '<=':
    case '<':
      return { from: Number.NEGATIVE_INFINITY, until: operator === '<' ? firstFrom(low) : firstAfter(low) };
    case '=':
    case 'between':
      return { from: firstFrom(low), until: firstAfter(high) };
    case 'in':
      return unit === 'second' ? undefined : runOf(times, firstAfter);
    default:
      return undefined;
  }
}

/** The range of a list that has no gap, such as `(2025, 2026)`. */
function runOf(items: WallTime[], next: (item: WallTime) => WallTime): Period | undefined {
  const sorted = [...new Set(items)].sort((a, b) => a - b);
  const [first, last] = [sorted[0], sorted.at(-1)];
  const hasGap = sorted.slice(0, -1).some((item, at) => next(item) !== sorted[at + 1]);
  return first === undefined || last === undefined || hasGap ? undefined : { from: first, until: next(last) };
}

/** The step between two values of a column. Text is taken to be as exact as what it is compared with. */
function precisionOf(subject: Expression, compared: TimeUnit | undefined): TimeUnit {
  if (subject.type === 'date' || subject.type === 'timestamp') return subject.type === 'date' ? 'day' : 'second';
  return compared === 'second' || (compared === 'month' && !looksLikeTime(subject)) ? compared : 'day';
}

/** Narrows a period within one year by a condition such as `month(t) = 3` or `quarter(t) BETWEEN 1 AND 2`. */
function withPart(limited: Limited, comparison: Comparison): Limited {
  const { operator, left, right, isNegated } = comparison;
  const form = timeFormOf(left);
  const isOwn = form?.kind === 'part' && keyOf(form.of) === keyOf(limited.subject);
  if (!isOwn || isNegated || (form.unit !== 'month' && form.unit !== 'quarter')) return limited;
  const year = Number.isFinite(limited.from) ? periodAround('year', limited.from) : undefined;
  const places = right.map((end) => Number(literalOf(resolved(end))?.value));
  if (!year || limited.until > year.until || !places.every(Number.isInteger)) return limited;
  const { unit } = form;
  const starts = places.map((place) => later(year.from, place - 1, unit));
  const part = periodPassing(operator, starts, unit);
  if (!part) return limited;
  return {
    ...limited,
    from: Math.max(limited.from, part.from),
    until: Math.min(limited.until, part.until),
    conditions: [...limited.conditions, comparison],
  };
}
