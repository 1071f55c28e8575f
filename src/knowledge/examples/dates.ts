import { isoDate } from '../../core/calendar.ts';
import { fold } from '../../core/text.ts';
import { DAY_MS } from '../../core/time.ts';
import { readWholeUnit } from '../../metrics/language/comparison.ts';
import { withMacroValues } from '../../metrics/language/macro.ts';
import { type Dialect, wordSet } from '../../sql/dialect.ts';
import { keyword, type Token, tokenize, unquoted } from '../../sql/tokens.ts';
import { periodsInComment } from '../../sql/why-comment.ts';
import type { Pair } from '../../store/examples/pairs.ts';

const RELATIVE_TIME =
  /\b(today|yesterday|tomorrow|ago|[ymq]td|(last|this|next|past|previous|current) (\w+ )?(hour|day|week|month|quarter|year|\w+day)s?)\b/i;
const UNIX_TIME = /^[12]\d{9}(\d{3})?(\.\d+)?$/;
const ISO_DATE = /^((?:19|20)\d\d)[-/.]?(0[1-9]|1[0-2])(?:[-/.]?([0-3]\d))?(?!\d)/;
const YEAR = /(?<!\d)(?:19|20)\d\d(?!\d)/;
const QUARTER = /\b[qht][1-4]\b|quart|half|trimest|季度|半年|半期/;
const OPEN_ENDED =
  /\b(since|so far|to date|(until|till|to) now|onwards?|seit|bisher|depuis|desde|hasta ahora)\b|以来|至今|截至/;
const DATE_PART = /^(\w*(month|quarter|week)\w*|(iso)?(day\w*|do[wy])|mm|dd)$|%[mdwjuv]/i;
const CLOCK = wordSet(`now today current_date current_time current_timestamp localtime localtimestamp curdate curtime
  sysdate utc_date utc_time utc_timestamp clock_timestamp statement_timestamp transaction_timestamp timeofday age
  get_current_time get_current_timestamp current_localtime current_localtimestamp`);
/** These functions use the present time when they are given none. */
const CLOCK_BY_DEFAULT = wordSet('date time datetime julianday unixepoch unix_timestamp strftime');
const LOCALES = ['en', 'de', 'fr', 'es', 'pt', 'it', 'nl', 'sv', 'pl', 'tr', 'ru', 'zh'];
const MAKES_DATE = /^(make_?(date|timestamp\w*)|\w+_?from_?parts)$/;
/** Signs that a query converts times to a zone. */
const SHIFTS_TIME = /time\s*zone|convert_tz|[+-]\s*(interval\s*)?'?\d+(:\d\d|'?\s*(hour|minute))/i;
/** Numbers joined as in 2026-03-10, 10.3. or 3/2026, or marked as part of a date, as in 3月, week 12 or Q3. */
const WRITTEN_AS_DATE =
  /\d{1,4}([-/.]\d{1,4}){2}|\d\d?\.\d\d?\.|\d{4}[-/.]\d\d?|\d\d?[-/.]\d{4}|\d+ ?[月日号월일]|第\d+|\b(months?|weeks?|days?|quarter|monat|woche|[ck]?w|[qht]) ?\d+(( ?(,|-|to|and|or) ?)\d+)*|\d(st|nd|rd|th) (day|week|month|quarter)/g;
/** Matches days beside a word that may be a month's name, as in "the 3rd to 9th of March" and "March 3-9". */
const DAYS = '\\d\\d?(?!\\d)(?:st|nd|rd|th|er|\\.)?';
const DAY_RANGE = `(?<!\\d)${DAYS}(?: ?(?:-|–|to|and|through|until|bis) ?(?:the )?${DAYS})?`;
const BESIDE_WORD = new RegExp(`(${DAY_RANGE} (?:of |de )?)?(\\p{L}+)(?=(\\.? (?:the )?${DAY_RANGE})?)`, 'gu');
/** The words that date functions take in their texts, as in `date('now', 'start of month')`. */
export const DATE_WORDS = wordSet('now start of day days week weeks month months quarter year years yyyy mm dd');

let monthNames: Map<string, number> | undefined;

export function asksRelativeTime(question: string): boolean {
  return RELATIVE_TIME.test(question);
}

export function readsClock(sql: string, dialect: Dialect): boolean {
  return tokenize(withMacroValues(sql, dialect), dialect).some((token, at, tokens) => {
    if (token.kind === 'string') return /^(now|today|yesterday|tomorrow)$/i.test(unquoted(token).trim());
    const word = keyword(token);
    const isCall = keyword(tokens[at + 1]) === '(';
    if (CLOCK.has(word)) return isCall || /^(current_|local|utc_)/.test(word);
    return isCall && CLOCK_BY_DEFAULT.has(word) && keyword(tokens[at + (word === 'strftime' ? 3 : 2)]) === ')';
  });
}

/** Whether the query answers its question only on the day of asking, as one for "last month" or "2026 so far" does. */
export function isTiedToItsDay(pair: Pair, dialect: Dialect): boolean {
  const dates = datesIn(pair, dialect);
  if (dates.some(({ isStated }) => !isStated)) return true;
  return asksRelativeTime(pair.question) && (dates.length > 0 || !readsClock(pair.sql, dialect));
}

/** Whether the query's writer had to know the time zones, since it spells out dates or converts times. */
export function dependsOnZone(pair: Pair, dialect: Dialect): boolean {
  return datesIn(pair, dialect).length > 0 || SHIFTS_TIME.test(pair.sql);
}

/** Finds each date, or part of one, that the SQL spells out, and tells whether the question states it. */
export function datesIn({ question, sql, askedOn }: Pair, dialect: Dialect): { isStated: boolean }[] {
  const asked = fold(question);
  const numbers = dateNumbers(asked);
  const months = new Set(asked.match(/\p{sc=Han}{1,2}月|\p{L}+/gu)?.flatMap((word) => monthOf(word) ?? []));
  const hasMonth = (month: number) => months.has(month) || numbers.has(month);

  /** Whether the day is named, or is the first or last of a month, quarter or year that is. */
  function isNamed(time: number, edge: 'first' | 'last'): boolean {
    const date = new Date(time);
    const month = date.getUTCMonth() + 1;
    if (!numbers.has(date.getUTCFullYear())) return false;
    if (hasMonth(month) && numbers.has(date.getUTCDate())) return true;
    // "Since March" ends on the day of asking, which may happen to be the last of March.
    if (edge === 'last' && askedOn && Math.abs(time - Date.parse(askedOn)) <= DAY_MS && OPEN_ENDED.test(asked))
      return false;
    if (new Date(edge === 'first' ? time : time + DAY_MS).getUTCDate() !== 1) return false;
    const monthsBefore = edge === 'first' ? month - 1 : month;
    return hasMonth(month) || monthsBefore % (QUARTER.test(asked) ? 3 : 12) === 0;
  }

  const tokens = tokenize(
    `${withMacroValues(sql, dialect)}\n;${markedDays(sql, dialect).map(dialect.quoteText)}`,
    dialect,
  );
  return tokens.flatMap((token, at) => {
    if (token.kind !== 'string' && token.kind !== 'number') return [];
    const text = unquoted(token);
    const [, year, month, day] = (ISO_DATE.exec(text) ?? []).map(Number);
    if (year && month) {
      const time = Date.UTC(year, month - 1, day || 1);
      // "In 2025" is rightly written as "before 2026-01-01".
      const isBound = isNamed(time, 'first') || isNamed(time, 'last') || isNamed(time - DAY_MS, 'last');
      return { isStated: isBound || asked.includes(text) };
    }
    if (UNIX_TIME.test(text) || YEAR.test(text)) {
      return { isStated: (text.match(/\d+/g) ?? []).every((digits) => hasMonth(Number(digits))) };
    }
    const named = monthOf(fold(text));
    if (named) return { isStated: hasMonth(named) };
    const isDatePart =
      /^(\d{1,3}|\d\d-\d\d)$/.test(text) && (isComparedWithDatePart(tokens, at) || makesDate(tokens, at));
    return isDatePart ? { isStated: text.split('-').map(Number).every(hasMonth) } : [];
  });
}

/** The first and last day of each period that a query's `-- why` line names. */
function markedDays(sql: string, dialect: Dialect): string[] {
  return (periodsInComment(sql, dialect) ?? [])
    .flatMap((period) => period.split('..'))
    .flatMap((end) => {
      const unit = readWholeUnit(end);
      return unit ? [unit.from, unit.until - DAY_MS].map(isoDate) : [];
    });
}

/** The numbers that a question gives as parts of dates. In "top 10 days of 2026", that is 2026 and not 10. */
function dateNumbers(asked: string): Set<number> {
  const besideMonths = [...asked.matchAll(BESIDE_WORD)].flatMap(([, before, word = '', after]) =>
    monthOf(word) ? [before, after] : [],
  );
  const parts = [...(asked.match(WRITTEN_AS_DATE) ?? []), ...(asked.match(/\d{4,}/g) ?? []), ...besideMonths];
  return new Set(parts.join(' ').match(/\d+/g)?.map(Number));
}

/** Whether this token helps build a date, as the 10 in `make_date(2026, 10, 1)` does. A 1 only starts the period. */
function makesDate(tokens: Token[], at: number): boolean {
  const opening = tokens.slice(0, at).findLastIndex((token) => /^[()]$/.test(keyword(token)));
  return tokens[at]?.text !== '1' && keyword(tokens[opening]) === '(' && MAKES_DATE.test(keyword(tokens[opening - 1]));
}

/** Whether this token is compared with a part of a date, as the 3 in `month(sold_on) = 3` is. */
function isComparedWithDatePart(tokens: Token[], at: number): boolean {
  const before = tokens.slice(0, at);
  const start = before.findLastIndex((token) => /^(select|where|having|when|on|and|or)$/.test(keyword(token)));
  const condition = before.slice(start + 1);
  const comparison = condition.findIndex((token) => /^([=<>]|in|between)$/.test(keyword(token)));
  return comparison > 0 && condition.slice(0, comparison).some((token) => DATE_PART.test(unquoted(token)));
}

function monthOf(word: string): number | undefined {
  monthNames ??= new Map(
    [...LOCALES.map((locale) => [locale, 'long'] as const), ['en', 'short'] as const].flatMap(([locale, month]) => {
      const names = new Intl.DateTimeFormat(locale, { month, timeZone: 'UTC' });
      return Array.from({ length: 12 }, (_, index) => [fold(names.format(Date.UTC(2000, index))), index + 1] as const);
    }),
  );
  return monthNames.get(word) ?? (word.endsWith('月') ? monthNames.get(word.slice(1)) : undefined);
}
