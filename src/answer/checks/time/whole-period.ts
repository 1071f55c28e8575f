import type { Period } from '../../../core/calendar.ts';
import type { NamedPeriod } from './named-periods.ts';

/** The year of these need not start in January, or they stop at some day within it. */
export const OTHER_CALENDAR = /\b(fiscal|financial|academic|tax|fy|season|to date|so far)\b/i;
/** After or before these words, a date is one end of a period, and not the whole of it. */
export const BEFORE_END =
  /\b(before|after|since|by|until|till|as of|as at|through|to|(end|start|beginning|week|weekend) of|(end|start|beginn|commenc)(ing|ed)( on| in)?|around|than|from|except|excluding|outside( of)?|not in)( the)? $/i;
const AFTER_END = /^ (on(wards?)?\W*$|onwards?|(or|and) (later|earlier|after|before|beyond)|(to|until|through) )/i;
const SPANS = /^ ?([-–]|to|through|thru|until|up to( and including)?)( the)? ?$/i;
/** With these words, "from 2025 to 2026" names two periods to set side by side. */
const COMPARES = /\b(chang|grow|grew|increas|decreas|drop|compar|differ|end of|start of)/i;

/** The one whole period that a question is about, as in "in March 2026" and "between 1 May and 30 June 2026". */
export function wholePeriodAsked(question: string, [first, second, third]: NamedPeriod[]): Period | undefined {
  if (!first?.period || third || OTHER_CALENDAR.test(question)) return undefined;
  const before = question.slice(0, first.start);
  if (!second) {
    const isRange = /\bfrom $/i.test(before) && / (to|through|until) |[-–] ?\p{L}/iu.test(first.text);
    if (isRange) return COMPARES.test(question) ? undefined : first.period;
    return BEFORE_END.test(before) || AFTER_END.test(question.slice(first.end)) ? undefined : first.period;
  }
  const between = question.slice(first.end, second.start);
  const isRange = SPANS.test(between) || (/\bbetween( the)? $/i.test(before) && /^ and( the)? $/i.test(between));
  const period = second.period && { from: first.period.from, until: second.period.until };
  return isRange && !COMPARES.test(question) && period && period.from < period.until ? period : undefined;
}
