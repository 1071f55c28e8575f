import type { DuckDBConnection } from '@duckdb/node-api';
import { singleQuoted } from '../../sql/dialect.ts';
import { selectRows } from '../duckdb/connection.ts';
import type { Conversion } from './grid.ts';
import { STORED_MARK, type Typed } from './grid.ts';

export interface DateSpelling {
  /** For `strptime`: with the day first, the month first and the year first. They are the same where there is no doubt. */
  formats: string[];
  /** The entries of `REWRITES` that must be applied before the formats fit. */
  rewrites: [RegExp, string][];
  /** The type is INTERVAL only for a cell that the file stores as elapsed time. */
  type: 'DATE' | 'TIMESTAMP' | 'TIMESTAMPTZ' | 'TIME' | 'INTERVAL';
}

type DateColumn = Typed<DateSpelling>;

/** Zones' abbreviations with their offsets. Those with several meanings, such as CST, IST and BST, stay text. */
const ZONES = 'PST-08 PDT-07 MST-07 MDT-06 CDT-05 EST-05 EDT-04 CET+01 CEST+02 EET+02 EEST+03 JST+09'.split(' ');
/** Other ways to write what `strptime` reads. Browsers and phones put a narrow no-break space before AM. */
const REWRITES: DateSpelling['rewrites'] = [
  [/[^ \P{Zs}]| at /gu, ' '],
  [/Sept\b/g, 'Sep'],
  [/a\.m\./g, 'AM'],
  [/p\.m\./g, 'PM'],
  ...ZONES.map((zone): [RegExp, string] => [new RegExp(` ${zone.slice(0, -3)}$`, 'g'), ` ${zone.slice(-3)}`]),
];
const TIME =
  /(?:^|(?<joint>T|,? +))\d{1,4}:\d\d(?<seconds>:\d\d(?<fraction>[.,]\d+)?)?(?<half> ?[AP]M)?(?<zone> ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?$/i;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)(?<long>[a-z]*day)?(?=,? )/i;
const MONTH = /^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(|uary|ruary|ch|il|e|y|ust|tember|ober|ember)$/i;
const PARTS = /\d+(?=(st|nd|rd|th)\b)|\d+|(?<![\d\p{L}])(?![年月日])\p{L}+/giu;
/** The orders that a date's parts may have, where 4 is a long year, n is a number of one or two digits and w is a month. */
const ORDERS: [layout: RegExp, ...orders: string[]][] = [
  [/^4([-/.])n\1n$|^4年n月n日$/, 'Ymd'],
  // No country writes the month first with dots.
  [/^n\. ?n\. ?4$/, 'dmY'],
  [/^n\.n\.n$/, 'dmy'],
  [/^n([-/])n\1[4]$/, 'dmY', 'mdY'],
  [/^n([-/])n\1n$/, 'dmy', 'mdy', 'ymd'],
  [/^n(st|nd|rd|th)?\.?[- /]w\.?,?[- /]4$/, 'dbY'],
  [/^n[- /]w[- /]n$/, 'dby'],
  [/^w\.?[- ]?n(st|nd|rd|th)?(, ?|[- ])4$/, 'bdY'],
  [/^w[- ]n(, |-)n$/, 'bdy'],
  [/^4[- ]w([- ]n)?$/, 'Ybd'],
  [/^w\.?,?[- /]4$/, 'bY'],
  [/^w(-| ?')n$/, 'by'],
  [/^n\/4$/, 'mY'],
];
const THIS_YEAR = new Date().getFullYear();
/** The years that two digits may stand for, and those among them about which the reader need not be warned. */
const CENTURY = { first: THIS_YEAR - 79, last: THIS_YEAR + 20, sureFrom: 1969, sureTo: THIS_YEAR + 10 };

/** How a cell spells a date, a time or both, or undefined if it does not. The values may still be out of range. */
export function spellDate(written: string): DateSpelling | undefined {
  if (/^-?\d+:\d\d:\d\d/.test(written) && written.endsWith(STORED_MARK))
    return { formats: ['%H'], rewrites: [], type: 'INTERVAL' };
  const rewrites = REWRITES.filter(([pattern]) => written.search(pattern) >= 0);
  const cell = rewrites.reduce((text, rewrite) => text.replace(...rewrite), written);
  const [time, weekday] = [TIME.exec(cell), WEEKDAY.exec(cell)];
  const [, comma = '', date = ''] = /^(,? )?(.*)$/s.exec(cell.slice(weekday?.[0].length, time?.index)) ?? [];
  const layout = date.replace(PARTS, (part) =>
    /^\d{4}$/.test(part) ? '4' : /^\d\d?$/.test(part) ? 'n' : MONTH.test(part) ? 'w' : '?',
  );
  const [, ...known] = ORDERS.find(([pattern]) => pattern.test(layout)) ?? [];
  const orders = time && !date ? [''] : known;
  // A short year needs two digits, and with dots so do the day and the month, since `1.2.10` is a version number.
  if (orders.length === 0 || (/y$/.test(orders[0] ?? '') && !/^\d\d\.\d\d\.\d\d$|^[^.]+\D\d\d$/.test(date)))
    return undefined;
  const { joint = '', seconds, fraction, half, zone } = time?.groups ?? {};
  const digits = seconds ? `:%S${fraction ? fraction[0] + (fraction.length > 7 ? '%n' : '%f') : ''}` : '';
  const clock = time
    ? `${joint}${half ? '%I' : '%H'}:%M${digits}${half?.replace(/\w+/, '%p') ?? ''}${zone?.replace(/[-+].*/, '%z') ?? ''}`
    : '';
  const formats = orders.map((order) => {
    const codes = [...order];
    const day = date.replace(PARTS, (part) => `%${codes.shift()?.replace('b', part.length > 3 ? 'B' : 'b')}`);
    return (weekday ? (weekday.groups?.long ? '%A' : '%a') : '') + comma + day + clock;
  });
  return { formats, rewrites, type: !date ? 'TIME' : zone ? 'TIMESTAMPTZ' : time ? 'TIMESTAMP' : 'DATE' };
}

/** SQL for the column's cells as timestamps, read in one of the orders. It gives NULL where a cell does not fit. */
function parsed({ spellings, value }: DateColumn, order: number, mayBeOld = true): string {
  let text = value;
  for (const [pattern, replacement] of new Set(spellings.flatMap(({ rewrites }) => rewrites)))
    text = `regexp_replace(${text}, ${singleQuoted(pattern.source)}, ${singleQuoted(replacement)}, 'g')`;
  const attempts = [...new Set(spellings.map(({ formats }) => formats[order] ?? formats[0] ?? ''))].map((format) => {
    // Nanoseconds with a zone make a type of their own, which has no direct cast.
    const moment = `try_strptime(${text}, ${singleQuoted(format)})${format.includes('%n') ? '::TIMESTAMPTZ' : ''}::TIMESTAMP`;
    const isTooLate = `${moment} >= TIMESTAMP '${CENTURY.last + 1}-01-01'`;
    return mayBeOld && format.includes('%y') ? `if(${isTooLate}, ${moment} - INTERVAL 100 YEAR, ${moment})` : moment;
  });
  return attempts.length > 1 ? `coalesce(${attempts})` : `(${attempts})`;
}

/** What came of reading a whole column in one order. The span is in days, and the checksum tells two readings apart. */
type Trial = {
  order: number;
  fits: boolean;
  span: number;
  firstYear: number;
  lastYear: number;
  months: number;
  checksum: bigint;
};

/** Whether the day or the month comes first is decided on the whole column, then on the file's other columns. */
export async function convertDates(
  connection: DuckDBConnection,
  columns: DateColumn[],
  from: string,
): Promise<Conversion[]> {
  const lists = columns.map((column, index) => {
    const orders = Math.max(...column.spellings.map(({ formats }) => formats.length));
    const trials = Array.from({ length: orders }, (_, order) => {
      const date = parsed(column, order);
      return `{'order': ${order}, fits: count(${date}) = count(${column.value}), span: epoch(max(${date}) - min(${date})),
        firstYear: year(min(${date}))::INTEGER, lastYear: year(max(${date}))::INTEGER,
        months: ${date.includes('%d') ? 0 : `bit_count(bit_or(1 << month(${date})))`}, checksum: ${orders > 1 ? `sum(hash(${column.value}, ${date}))` : 0}}`;
    });
    return `[${trials}] AS "${index}"`;
  });
  const [found = {}] =
    lists.length > 0 ? await selectRows<Record<number, Trial[]>>(connection, `SELECT ${lists} FROM ${from}`) : [];
  // `24/01/15` may start with its year, but only if that gives recent dates that lie closer together.
  const isLikely = ({ order, span, firstYear, lastYear }: Trial, _: number, all: Trial[]) =>
    order < 2 ||
    all.length === 1 ||
    (firstYear > THIS_YEAR - 15 && lastYear <= THIS_YEAR + 1 && all.every((other) => span <= other.span));
  const trials = columns.map((_, index) => (found[index] ?? []).filter(({ fits }) => fits).filter(isLikely));
  const proven = new Set(
    trials.flatMap((left, index) => (left.length === 1 && found[index]?.[1] ? left[0]?.order : [])),
  );
  return columns.map((column, index) => {
    const left = trials[index] ?? [];
    return convert(column, left.length > 1 && proven.size === 1 ? left.filter(({ order }) => proven.has(order)) : left);
  });
}

function convert(column: DateColumn, [trial, ...others]: Trial[]): Conversion {
  const { name, spellings, value } = column;
  const types = new Set(spellings.map(({ type }) => type));
  const formats = spellings.map((spelling) => spelling.formats[0]).join();
  const keepText = (cause: string) => ({
    comment: `Text: dates or times that cannot be read for certain, since ${cause}.`,
    caveat: `"${name}" holds dates as text, which is not in order of time, since ${cause}. Write them as YYYY-MM-DD.`,
  });
  // A time such as `36:15:00` is no time of day.
  const areClockLike = spellings.every(({ sample }) => /^-?\d+:\d\d:\d\d(\.\d+)?\W?$/.test(sample));
  if (areClockLike && (!trial || types.has('INTERVAL'))) return { sql: `replace(${value}, chr(1), '')::INTERVAL` };
  if (types.has('TIMESTAMP')) types.delete('DATE');
  if (types.size > 1) return keepText('some have a date or a time zone, and others do not');
  if (!trial) return keepText('one does not exist, or is not written like the others');
  const rival = others.at(-1)?.order === 2 ? 'year' : 'month';
  if (others.some(({ checksum }) => checksum !== trial.checksum))
    return keepText(`the day or the ${rival} may come first, and no other date tells which`);
  const isMonthly = !types.has('TIME') && !formats.includes('%d');
  // With more months than years, `Jan-24, Feb-24` are months of 2024 rather than the 24th of each.
  if (isMonthly && formats.includes('%y') && trial.months <= trial.lastYear - trial.firstYear + 1) {
    return keepText('the number after the month may be a day or a year');
  }
  // `strptime` puts years of two digits from 1969 on, and moving them back takes as long again.
  const sql = `${parsed(column, trial.order, trial.firstYear < CENTURY.sureFrom)}::${[...types][0]}`;
  const comment = isMonthly ? 'A month, as its first day.' : undefined;
  const { first, last, sureFrom, sureTo } = CENTURY;
  const hasShortYears = formats.includes('%y');
  if (hasShortYears && (trial.firstYear < sureFrom || trial.lastYear > sureTo))
    return { sql, comment, caveat: `The years in "${name}" have two digits, and were read as ${first} to ${last}.` };
  if (types.has('TIME')) return { sql };
  // Dates such as 1/1 prove no order for other dates. `strptime` reads `infinity` as 1900, and `24` as the year 24.
  const [from, to] = hasShortYears ? [sureFrom, sureTo] : [1901, 9999];
  const isDoubtful = (date: string) =>
    others.length > 0 ? `${date} IS NOT NULL` : `(${date} < '${from}-01-01' OR ${date} > '${to}-12-31')`;
  return { sql, comment, isDoubtful };
}
