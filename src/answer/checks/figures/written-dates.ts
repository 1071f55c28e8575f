/** The languages whose names of months are known. */
const LANGUAGES = 'en de fr es pt it nl sv da nb fi pl cs hu ro tr ru uk el id'.split(' ');

/** Dates in digits whose text is not in order of time. */
const UNSORTED_DIGITS = [
  // 1/15/24 and 15.01.2024, but not the version 1.2.10.
  /^\D{0,12}(\d\d?([-/])\d\d?\2\d\d|\d\d\.\d\d\.\d\d|\d\d?[-/.] ?\d\d?[-/.] ?\d{4})(\d\d)?(?![-/.\d])/,
  // 3/2024, Q1 2024 and Week 5, 2024.
  /^(\p{L}{1,6} ?\d\d?,?[- /]|\d\d?[-/.])(19|20)\d\d$/u,
  /^Q[1-4][- /](FY|')?\d\d$/i,
  // 2024/1/5 and 2024年1月, where October comes before February.
  /^(19|20)\d\d[-/.年](\d(?!\d)|\d\d[-/.月]\d(?!\d))/,
  /^\d\d?:\d\d(:\d\d)?\s?[ap]\.?m/i,
];

let monthNames: Set<string> | undefined;

function isMonth(word: string): boolean {
  monthNames ??= new Set(
    LANGUAGES.flatMap((language) =>
      // Some languages change a month's name after a day.
      ([{ month: 'long' }, { month: 'short' }, { month: 'long', day: 'numeric' }] as const).flatMap((options) => {
        const format = new Intl.DateTimeFormat(language, { ...options, timeZone: 'UTC' });
        const parts = Array.from({ length: 12 }, (_, month) => format.formatToParts(Date.UTC(2024, month, 15))).flat();
        return parts.flatMap(({ type, value }) => (type === 'month' ? value.toLowerCase().replace('.', '') : []));
      }),
    ),
  );
  return monthNames.has(word);
}

/** True for a date that is written so that sorting it as text does not put it in order of time. */
export function sortsUnlikeItsDate(text: string): boolean {
  if (UNSORTED_DIGITS.some((pattern) => pattern.test(text))) return true;
  // JavaScript ends a date with its zone's name in parentheses.
  const withoutZone = text.replace(/\(.*\)$/, '');
  const words = withoutZone.toLowerCase().match(/[\p{L}\p{M}]+/gu) ?? [];
  const isShort = /\d/.test(text) ? words.length <= 6 : words.length === 1;
  return isShort && words.some(isMonth);
}
