import {
  later,
  type Period,
  periodAround,
  readWallTime,
  type TimeUnit,
  timeUnitNamed,
  type WallTime,
} from '../../../core/calendar.ts';
import { monthIndex } from '../../../core/time.ts';
import { NUMBER_WORDS, numbersIn } from '../wording.ts';

/** A day, month, quarter, year or stretch of time that a question names in English or in figures. */
export interface NamedPeriod {
  /** Its words, and where they stand in the question. */
  text: string;
  start: number;
  end: number;
  /** Undefined where it is not exact, as for "the last 30 days", "FY26", or a month whose year is not known. */
  period?: Period;
  /** It counts from today, as "last month" does. */
  isRelative?: boolean;
  /** How far "the last 30 days" goes back. */
  length?: { count: number; unit: TimeUnit };
}

/** A year, a half, a quarter, a month or a day, as it was written. */
interface WrittenDate {
  year?: number;
  /** The month in which it starts, counted from 0. */
  month: number;
  /** Its length, unless it is a day. */
  months?: number;
  day?: number;
}

/** `dates` holds one date, or the first and the last of a range. */
type Meaning = Pick<NamedPeriod, 'period' | 'isRelative' | 'length'> & { dates?: WrittenDate[] };
type Groups = Record<string, string | undefined>;
/** Reads a match, given the text on each side of it. Undefined means that the words name no time after all. */
type Reader = (groups: Groups, context: { before: string; after: string; now: WallTime }) => Meaning | undefined;

const MONTH =
  '(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)';
const DAY = String.raw`[0-3]?\d(?:st|nd|rd|th)?`;
const YEAR = String.raw`(?:19|20)\d\d`;
const OF_YEAR = String.raw`(?:(?:\.?,? (?:of |in )?|[-/])(?<year>${YEAR})| ?['’](?<shortYear>\d\d))?`;
const TO = '(?: ?[-–] ?| (?:to|through|thru|until) (?:the )?)';
const LIST = '(?: ?[,/&+] ?|,? (?:and|or|vs\\.?|versus) )';
const DAYS = `(?<first>${DAY})(?:(?:${TO}| and (?:the )?)(?<last>${DAY}))?`;
const ORDINALS = ['first|1st', 'second|2nd', 'third|3rd', 'fourth|4th'];
const PART = `(?:q[1-4]|h[12]|(?:${ORDINALS.join('|')}) (?:quarter|half)|last (?:quarter|half)(?= of ${YEAR}))`;
const UNIT = '(?:hour|day|week|month|quarter|year)';

/** The ways to name a time. Where two of them match at one place, the longer match wins. */
const FORMS = (
  [
    [String.raw`(?<iso>${YEAR}-\d\d(?:-\d\d)?)`, readIso],
    // These could be read in several ways: 3/4/2026, 03/2026, 2025/26 and FY26.
    [String.raw`(?:\d\d?[-/.]){1,2}${YEAR}|${YEAR}(?:/\d\d?){1,2}|fy ?['’]?(?:20)?\d\d`, () => ({})],
    [`${DAYS} (?:of )?(?<month>${MONTH})${OF_YEAR}`, readDays],
    [`(?<month>${MONTH}) ${DAYS}${OF_YEAR}`, readDays],
    [`(?<first>${MONTH})(?:${TO}(?<last>${MONTH}))?${OF_YEAR}`, readMonths],
    [`(?<first>${PART})(?:${TO}(?<last>${PART}))?${OF_YEAR}`, readParts],
    [`(?<year>${YEAR})[- ]?(?<first>q[1-4]|h[12])`, readParts],
    [`(?<first>${YEAR})(?:[-–](?<last>${YEAR}))?`, readYears],
    [`(?<!the )(?<side>last|previous|this|current|next) (?<unit>${UNIT})(?! of)|yesterday`, readCalendarUnit],
    [`(?:last|past|previous|trailing) (?<count>\\d+|${NUMBER_WORDS.join('|')}) (?<unit>${UNIT})s`, readLength],
    [`(?:last(?! day)|past|trailing) ${UNIT}(?! of)|[ymq]td|${UNIT}[- ]to[- ]date`, () => ({ isRelative: true })],
  ] satisfies [string, Reader][]
).map(([source, read]): [RegExp, Reader] => [
  new RegExp(String.raw`(?<![\p{L}\d$€£#.-])(?:${source})(?![\p{L}\d]|[.,]\d)`, 'giu'),
  read,
]);

/**
 * The times that a question names, in its order. A date without a year has that of a later one, as in "from 1 March to
 * 15 April 2026", or that of an earlier one, or else `assumedYear`.
 */
export function namedPeriods(question: string, now: WallTime, assumedYear?: number): NamedPeriod[] {
  const matches = FORMS.flatMap(([pattern, read]) =>
    [...question.matchAll(pattern)].flatMap(({ 0: text, index: start, groups = {} }) => {
      const end = start + text.length;
      const meaning = read(groups, { before: question.slice(0, start), after: question.slice(end), now });
      return meaning ? { text, start, end, ...meaning } : [];
    }),
  );
  const found: typeof matches = [];
  for (const match of matches.sort((a, b) => a.start - b.start || b.end - a.end)) {
    if (match.start >= (found.at(-1)?.end ?? 0)) found.push(match);
  }
  const years = found.map(({ dates }) => dates?.[0]?.year);
  // A fiscal year or quarter is not the calendar's, and its dates are not worked out here.
  if (/\b(fiscal|financial year|fy ?['’]?\d*)\b/i.test(question))
    return found.map(({ dates, period, ...named }) => named);
  return found.map(({ dates, ...named }, at) => {
    const year = years.slice(at).find(Boolean) ?? years.find(Boolean) ?? assumedYear;
    return dates && year ? { ...named, period: periodOf(dates, year) } : named;
  });
}

/** The named time, if any, that holds the character at an index of the question. */
export function periodAt(named: NamedPeriod[], index: number): NamedPeriod | undefined {
  return named.find(({ start, end }) => start <= index && index < end);
}

export const isMonthName = (text: string) => new RegExp(`^${MONTH}$`, 'i').test(text);

function periodOf(dates: WrittenDate[], defaultYear: number): Period | undefined {
  const [first, last = first] = dates.map(({ year = defaultYear, month, months = 1, day }) => {
    const from = Date.UTC(year, month, day ?? 1);
    return { from, until: day ? later(from, 1, 'day') : later(from, months, 'month') };
  });
  return first && last && first.from < last.until ? { from: first.from, until: last.until } : undefined;
}

const endsIn = ({ first, last }: Groups) => [first, last].filter((end) => end !== undefined);
const yearIn = ({ year, shortYear }: Groups) => (shortYear ? 2000 + Number(shortYear) : Number(year) || undefined);

function readIso({ iso = '' }: Groups): Meaning {
  const date = readWallTime(iso);
  return { period: date && periodAround(date.unit, date.time) };
}

function readDays(groups: Groups): Meaning {
  const month = monthIndex(groups.month ?? '');
  return { dates: endsIn(groups).map((day) => ({ year: yearIn(groups), month, day: Number.parseInt(day, 10) })) };
}

const BEFORE_MONTH = /\b(in|for|during|since|from|to|and|between|of|until|through|before|after) $/i;
/** The other months' names, and all the short forms, are also people's names or everyday words. */
const ONLY_A_MONTH = /^(january|february|march|july|september|october|november|december)$/i;

const ENDS_IN_MONTH = new RegExp(`\\b${MONTH}${LIST}$`, 'i');
const STARTS_WITH_MONTH = new RegExp(`^${LIST}${MONTH}\\b`, 'i');

function readMonths(groups: Groups, { before, after }: { before: string; after: string }): Meaning | undefined {
  const year = yearIn(groups);
  const isListed = ENDS_IN_MONTH.test(before) || STARTS_WITH_MONTH.test(after);
  const startsName = /^ \p{Lu}\p{Ll}/u.test(after);
  const isMonthAlone = !startsName && (BEFORE_MONTH.test(before) || ONLY_A_MONTH.test(groups.first ?? ''));
  if (!year && !groups.last && !isListed && !isMonthAlone) return undefined;
  return { dates: endsIn(groups).map((name) => ({ year, month: monthIndex(name) })) };
}

/** Reads quarters and halves. */
function readParts(groups: Groups): Meaning {
  const dates = endsIn(groups).map((part) => {
    const months = /^q|quarter/i.test(part) ? 3 : 6;
    const ordinal = 1 + ORDINALS.findIndex((words) => new RegExp(words, 'i').test(part));
    const place = /^last/i.test(part) ? 12 / months : ordinal || Number(part.at(-1));
    return { year: yearIn(groups), month: (place - 1) * months, months };
  });
  return { dates };
}

const BEFORE_AMOUNT = /\b(than|least|most|over|under|above|below|top|id|number|exceed\w*) $/i;

function readYears(groups: Groups, { before }: { before: string }): Meaning | undefined {
  if (BEFORE_AMOUNT.test(before)) return undefined;
  return { dates: endsIn(groups).map((year) => ({ year: Number(year), month: 0, months: 12 })) };
}

/** Reads "last month", "this year" and "yesterday", which is the last day. */
function readCalendarUnit({ side = 'last', unit: word }: Groups, { now }: { now: WallTime }): Meaning {
  const unit = timeUnitNamed(word) ?? 'day';
  const step = /last|previous/i.test(side) ? -1 : /next/i.test(side) ? 1 : 0;
  // People disagree about the day on which a week starts, and about what "last hour" means.
  const isExact = unit !== 'week' && unit !== 'hour';
  return { isRelative: true, period: isExact ? periodAround(unit, later(now, step, unit)) : undefined };
}

function readLength(groups: Groups): Meaning {
  const [number] = numbersIn(groups.count ?? '');
  const unit = timeUnitNamed(groups.unit);
  return { isRelative: true, length: number && unit && { count: number.value, unit } };
}
