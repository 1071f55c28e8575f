import { STORED_MARK } from './grid.ts';

export interface DateSpelling {
  /** For `strptime`, with the day first and with the month first. They are the same where there is no doubt. */
  formats: [string, string];
  hasDate: boolean;
  hasTime: boolean;
  hasZone: boolean;
  shortYear: boolean;
  /** The file stores it as elapsed time. */
  isDuration: boolean;
  /** The entries of `REWRITES` that must be applied before the formats fit. */
  rewrites: Rewrite[];
  /** It is only read as a date if its whole column can be. Otherwise the column stays text. */
  isLoose: boolean;
}

/** A regular expression that JavaScript and DuckDB read alike, and what replaces it. */
type Rewrite = [pattern: string, replacement: string];

/** Hours from UTC. Abbreviations with several meanings, such as CST, IST and BST, are not here, and stay text. */
const ZONES = {
  PST: -8,
  PDT: -7,
  MST: -7,
  MDT: -6,
  CDT: -5,
  EST: -5,
  EDT: -4,
  CET: 1,
  CEST: 2,
  EET: 2,
  EEST: 3,
  JST: 9,
};

/** Other ways to write what `strptime` reads. */
const REWRITES: Rewrite[] = [
  // Browsers and phones put a narrow no-break space before AM.
  ['[\u00a0\u2009\u202f]', ' '],
  [' at ', ' '],
  ['Sept\\b', 'Sep'],
  ['a\\.m\\.', 'AM'],
  ['p\\.m\\.', 'PM'],
  ...Object.entries(ZONES).map(
    ([name, hours]): Rewrite => [` ${name}$`, ` ${hours < 0 ? '-' : '+'}0${Math.abs(hours)}`],
  ),
];
const COMPILED = REWRITES.map((rewrite) => ({ rewrite, pattern: new RegExp(rewrite[0], 'g') }));
const DURATION = new RegExp(String.raw`^-?\d+:\d\d:\d\d(\.\d+)?${STORED_MARK}$`);

const TIME =
  /(?:^|(?<joint>T|,? +))\d{1,4}:\d\d(?<seconds>:\d\d(?<fraction>[.,]\d+)?)?(?<half> ?[AP]M)?(?<zone> ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?$/i;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)(?<long>[a-z]*day)?(?<joint>,? )/i;
const MONTH = /^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)/i;
const ORDINAL = /(?<=\d)(st|nd|rd|th)\b/i;

/** A date's parts in order, where 4 is a long year, n is a number of one or two digits and w is a word. */
const ORDERS: [layout: RegExp, dayFirst: string, monthFirst?: string][] = [
  [/^4([-/.])n\1n$|^4年n月n日$/, 'Ymd'],
  // No country writes the month first with dots.
  [/^n\. ?n\. ?4$/, 'dmY'],
  [/^n([-/])n\1[4]$/, 'dmY', 'mdY'],
  [/^n([-/.])n\1n$/, 'dmy', 'mdy'],
  [/^no?\.?[- /]w\.?,?[- /]4$/, 'dbY'],
  [/^n[- /]w[- /]n$/, 'dby'],
  [/^w\.?[- ]?no?(, ?|[- ])4$/, 'bdY'],
  [/^4[- ]w[- ]n$/, 'Ybd'],
  [/^w\.?,?[- /]4$/, 'bY'],
  [/^4[- ]w$/, 'Yb'],
  [/^w(-| ?')n$/, 'by'],
  [/^n\/4$/, 'mY'],
];

/** How a cell spells a date, a time or both, or undefined if it does not. The values may still be out of range. */
export function spellDate(written: string): DateSpelling | undefined {
  const isDuration = DURATION.test(written);
  const needed = COMPILED.filter(({ pattern }) => written.search(pattern) >= 0);
  const plain = isDuration ? written.replace(/^-/, '').slice(0, -1) : written;
  const cell = needed.reduce((text, { pattern, rewrite }) => text.replace(pattern, rewrite[1]), plain);
  const time = TIME.exec(cell);
  const weekday = WEEKDAY.exec(cell);
  const date = cell.slice(weekday?.[0].length, time?.index);
  const formats = date ? dateFormats(date) : time ? ['', ''] : undefined;
  if (!formats) return undefined;
  const before = weekday ? (weekday.groups?.long ? '%A' : '%a') + weekday.groups?.joint : '';
  const [dayFirst = '', monthFirst = ''] = formats.map((format) => before + format + timeFormat(time?.groups));
  return {
    formats: [dayFirst, monthFirst],
    hasDate: date !== '',
    hasTime: time !== null,
    hasZone: Boolean(time?.groups?.zone),
    shortYear: dayFirst.includes('%y'),
    isDuration,
    isLoose: needed.length > 0 || /^%[bB].*%y|^%Y.%[bB]$/.test(dayFirst),
    rewrites: needed.map(({ rewrite }) => rewrite),
  };
}

function dateFormats(date: string): string[] | undefined {
  const parts = /\d+(?:st|nd|rd|th)?|(?![年月日])\p{L}+/giu;
  const layout = date.replace(parts, (part) =>
    /^\d{4}$/.test(part) ? '4' : /^\d\d?$/.test(part) ? 'n' : ORDINAL.test(part) ? 'no' : /^\d/.test(part) ? '?' : 'w',
  );
  const [, dayFirst, monthFirst = dayFirst] = ORDERS.find(([pattern]) => pattern.test(layout)) ?? [];
  if (!dayFirst || !monthFirst) return undefined;
  // `1.2.10` is a version, and `Room 2024` no month. Between a day and a year, a word is a month in some language.
  if (dayFirst.endsWith('y') && !/^\d\d\.\d\d\.\d\d$|^[^.]+\D\d\d$/.test(date)) return undefined;
  if (layout.includes('w') && dayFirst !== 'dbY' && !isMonth(/\p{L}+/u.exec(date)?.[0] ?? '')) return undefined;
  return [dayFirst, monthFirst].map((order) => {
    const codes = [...order];
    return date.replace(parts, (part) => {
      const code = codes.shift();
      return `%${code === 'b' && part.length > 3 ? 'B' : code}${ORDINAL.exec(part)?.[0] ?? ''}`;
    });
  });
}

function isMonth(word: string): boolean {
  return MONTH.test(word) && /^(|uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)$/i.test(word.slice(3));
}

function timeFormat(groups: Record<string, string | undefined> | undefined): string {
  if (!groups) return '';
  const { joint = '', seconds, fraction, half, zone } = groups;
  const clock = `${half ? '%I' : '%H'}:%M${seconds ? ':%S' : ''}${fraction ? `${fraction[0]}${fraction.length > 7 ? '%n' : '%f'}` : ''}`;
  return joint + clock + (half?.replace(/\w+/, '%p') ?? '') + (zone?.replace(/[-+].*/, '%z') ?? '');
}
