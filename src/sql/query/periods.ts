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
import type { Comparison, Expression } from './tree.ts';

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
  const written = readWallTime(literalOf(resolved(right[0] ?? left))?.value ?? '');
  const mayBeTime =
    looksLikeTime(subject) || (!isNumeric(subject.type) && (isRelative || (written && written.unit !== 'year')));
  if (!form && (!mayBeTime || isNumeric(right[0]?.type ?? 'unknown'))) return undefined;

  const [low, high = low] = right.map(timeOf);
  if (
    low === undefined ||
    high === undefined ||
    (operator === 'between' && right.some((end) => timeOf(end) === undefined))
  )
    return undefined;
  const unit = form?.unit ?? precisionOf(subject, written?.unit);
  /** The first value of the unit at or after a time, and the first after it. */
  const atOrAfter = (time: WallTime) => (startOf(unit, time) === time ? time : after(time));
  const after = (time: WallTime) => later(startOf(unit, time), 1, unit);
  switch (operator) {
    case '>=':
    case '>':
      return found({ from: operator === '>' ? after(low) : atOrAfter(low), until: Number.POSITIVE_INFINITY });
    case '<=':
    case '<':
      return found({ from: Number.NEGATIVE_INFINITY, until: operator === '<' ? atOrAfter(low) : after(low) });
    case '=':
    case 'between':
      return found({ from: atOrAfter(low), until: after(high) });
    default:
      return undefined;
  }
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
  const isOwn = form?.kind === 'part' && keyOf(form.of) === keyOf(limited.subject) && /^(=|between)$/.test(operator);
  if (!isOwn || isNegated || (form.unit !== 'month' && form.unit !== 'quarter')) return limited;
  const [first = Number.NaN, last = first] = right.map((end) => Number(literalOf(end)?.value));
  const year = Number.isFinite(limited.from) ? periodAround('year', limited.from) : undefined;
  if (!year || limited.until > year.until || !Number.isInteger(first + last)) return limited;
  return {
    ...limited,
    from: Math.max(limited.from, later(year.from, first - 1, form.unit)),
    until: Math.min(limited.until, later(year.from, last, form.unit)),
    conditions: [...limited.conditions, comparison],
  };
}
