import {
  later,
  type Period,
  periodAround,
  readWallTime,
  timeUnitNamed,
  type WallTime,
} from '../../../core/calendar.ts';
import { monthIndex } from '../../../core/time.ts';

/** A day, month, quarter, year or stretch of time that a question names in English or in ISO form. */
export interface NamedPeriod {
  /** Where it stands in the question. */
  start: number;
  end: number;
  /** Undefined where it is not exact, as for "the last 30 days", or a month without its year. */
  period?: Period;
  /** It counts from today, as "last month" does. */
  isRelative?: boolean;
}

interface Parts {
  year?: number;
  /** Counted from 0. */
  month?: number;
  day?: number;
  /** The length in months of a quarter or a half that starts in `month`. */
  months?: number;
}

const MONTH =
  '(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)';
const DAY = String.raw`[0-3]?\d(?:st|nd|rd|th)?`;
const YEAR = String.raw`(?:19|20)\d\d`;
const TO = '(?: ?[-–] ?| (?:to|and|through|until) (?:the )?)';
const ORDINALS = ['first|1st', 'second|2nd', 'third|3rd', 'fourth|4th'];
const UNIT = 'day|week|month|quarter|year';
const MENTION = new RegExp(
  String.raw`(?<![\p{L}\d$€£#.-])(?:${[
    String.raw`(?<iso>${YEAR}-\d\d(?:-\d\d)?)`,
    `(?<leadingYear>${YEAR})[- ](?<yearsPart>q[1-4]|h[12])`,
    `(?:(?:(?<firstDay>${DAY})${TO})?(?<day>${DAY}) (?:of )?(?<month>${MONTH})` +
      `|(?<leadingMonth>${MONTH})(?: (?:(?<firstDayAfter>${DAY})${TO})?(?<dayAfter>${DAY}))?` +
      `|(?<part>q[1-4]|h[12]|(?:${ORDINALS.join('|')}) (?:quarter|half)|last (?:quarter|half)(?= of ${YEAR})))` +
      String.raw`(?:\.?,? (?:of |in )?(?<year>${YEAR}))?`,
    `(?<onlyYear>${YEAR})(?:[-–](?<lastYear>${YEAR}))?`,
    `(?<!the )(?<side>last|previous|this|current|next) (?<unit>${UNIT})(?! of)`,
    String.raw`(?<near>yesterday)|[ymq]td|(?:last|past|previous|trailing) (?:(?:\d+|two|three|four|six|seven|twelve) (?:${UNIT})s|(?<!previous )(?:${UNIT})(?! of))`,
  ].join('|')})(?![\p{L}\d]|[.,]\d)`,
  'giu',
);
const IS_AMOUNT = /\b(than|least|most|over|under|above|below|top|id|number|exceed\w*) $/i;

export function namedPeriods(question: string, now: WallTime): NamedPeriod[] {
  const found = [...question.matchAll(MENTION)].flatMap(
    ({ 0: text, index: start, groups = {} }): (NamedPeriod & { parts?: Parts[] })[] => {
      const place = { start, end: start + text.length };
      const before = question.slice(0, start);
      const unit = groups.near ? 'day' : timeUnitNamed(groups.unit);
      if (unit) {
        const step = /last|previous|yesterday/i.test(text) ? -1 : /next/i.test(text) ? 1 : 0;
        // People disagree about the day on which a week starts.
        return [
          {
            ...place,
            isRelative: true,
            period: unit === 'week' ? undefined : periodAround(unit, later(now, step, unit)),
          },
        ];
      }
      const isBareMonth = groups.leadingMonth === text;
      if (
        (groups.onlyYear && IS_AMOUNT.test(before)) ||
        (isBareMonth && !/\b(in|for|during|since|from|to|and|between|of|until|through) $/i.test(before))
      )
        return [];
      const parts = partsOf(groups);
      return [parts ? { ...place, parts } : { ...place, isRelative: true }];
    },
  );
  // In "from 1 March to 15 April 2026", the first date has the year of the second.
  return found.map(({ parts, ...named }, at) => {
    const year = parts?.[0]?.year ?? found.slice(at + 1).find((other) => other.parts?.[0]?.year)?.parts?.[0]?.year;
    const [first, last = first] = parts && year ? parts.map((one) => periodOf({ year, ...one })) : [];
    return first && last && first.from < last.until
      ? { ...named, period: { from: first.from, until: last.until } }
      : named;
  });
}

/** The one date that a match names, or the first and the last of a range. */
function partsOf(groups: Record<string, string | undefined>): Parts[] | undefined {
  const [iso, part, name] = [groups.iso, groups.part ?? groups.yearsPart, groups.month ?? groups.leadingMonth];
  const written = groups.year ?? groups.leadingYear ?? groups.onlyYear;
  const year = written ? { year: Number(written) } : {};
  if (iso) {
    const [isoYear, month = 1, day] = iso.split('-').map(Number);
    return readWallTime(iso) && [{ year: isoYear, month: month - 1, day }];
  }
  if (part) {
    const months = /^q|quarter/i.test(part) ? 3 : 6;
    const place = /^last/i.test(part)
      ? 12 / months
      : Number(/\d/.exec(part)?.[0] ?? 1 + ORDINALS.findIndex((words) => new RegExp(words, 'i').test(part)));
    return [{ ...year, month: (place - 1) * months, months }];
  }
  if (!name) return written ? [year, { year: Number(groups.lastYear ?? written) }] : undefined;
  const days = [groups.firstDay ?? groups.firstDayAfter, groups.day ?? groups.dayAfter].flatMap((day) =>
    day ? Number.parseInt(day, 10) : [],
  );
  return (days.length > 0 ? days : [undefined]).map((day) => ({ ...year, month: monthIndex(name), day }));
}

function periodOf({ year = 0, month, day, months }: Parts): Period {
  const from = Date.UTC(year, month ?? 0, day ?? 1);
  return { from, until: day ? later(from, 1, 'day') : later(from, months ?? (month === undefined ? 12 : 1), 'month') };
}

const OPENS_PERIOD =
  /\b(before|after|since|by|until|till|as of|as at|through|up to|prior to|end of|start of|beginning of|than|from|except|excluding|outside|not in)( the)? $/i;
const SPANS = /^ ?([-–]|to|through|until|up to( and including)?)( the)? ?$/i;

/** The one whole period that a question is about, as in "in March 2026" and "between 1 May and 30 June 2026". */
export function wholePeriodAsked(question: string, named: NamedPeriod[]): Period | undefined {
  const [first, second, third] = named;
  if (!first?.period || third || /\b(fiscal|financial|academic|fy|season|to date|so far)\b/i.test(question))
    return undefined;
  const before = question.slice(0, first.start);
  if (!second) return OPENS_PERIOD.test(before) ? undefined : first.period;
  const between = question.slice(first.end, second.start);
  const isRange = SPANS.test(between) || (/\bbetween( the)? $/i.test(before) && /^ and( the)? $/i.test(between));
  const isChange = /\b(chang|grow|grew|increas|decreas|drop|compar|differ|end of|start of)/i.test(question);
  return isRange && !isChange && second.period && first.period.from < second.period.until
    ? { from: first.period.from, until: second.period.until }
    : undefined;
}
