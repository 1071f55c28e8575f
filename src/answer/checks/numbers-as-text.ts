import { type Block, type Field, type Query, sameField } from '../../sql/query.ts';
import type { QueryResult } from '../../sql/result.ts';
import type { Span } from '../../sql/statement.ts';
import { foldedName, unquoted } from '../../sql/tokens.ts';
import { type Finding, nameOf, type Subject } from './check.ts';
import { aggregatesOf, comparisonsIn, sortKeysOf } from './clauses.ts';
import { holdsText, spelled } from './missing-value.ts';

/** Digits after a leading zero make a code, not a number. */
const NUMBER = /^\s*-?(0|[1-9]\d*)(\.\d+)?\s*$/;
const BLANK = /^\s*(null|n\/?a|none|[-?])?\s*$/i;
const SAMPLE_ROWS = 200;

const isWord = (text: string) => !NUMBER.test(text) && !BLANK.test(text);

/** Finds text that is sorted or compared though it holds numbers or, from the same sample, dates. */
export async function* numbersAsText(subject: Subject): AsyncIterable<Finding> {
  const { query, result, probe } = subject;
  const type = query.dialect.decimalType;
  const uses = query.blocks
    .flatMap((block) => orderedUses(query, block))
    .filter(({ field }) => holdsText(field.column));
  for (const places of Map.groupBy(uses, ({ field }) => field.column).values()) {
    const field = places[0]?.field;
    if (!field || showsWords(subject, field)) continue;
    const { table, column } = spelled(subject, field);
    const sample = await probe(`SELECT ${column} FROM ${table} WHERE ${column} IS NOT NULL LIMIT ${SAMPLE_ROWS}`);
    const values = sample?.rows.map(([cell]) => cell?.text ?? '') ?? [];
    yield* datesAsText(field, values);
    const asNumbers = places.filter(({ isNumeric }) => isNumeric);
    if (asNumbers.length === 0 || values.some(isWord) || !values.some((value) => NUMBER.test(value))) continue;

    const casts = asNumbers.map(({ span, field }): [Span, string] => [
      span,
      `CAST(${query.text(field.span)} AS ${type})`,
    ]);
    const numeric = await probe(query.text(query.all, casts));
    if (!numeric || isSame(result, numeric)) continue;
    yield {
      kind: 'numbers-as-text',
      warning: `${nameOf(field)} holds numbers as text, and was compared like words, where 9 comes after 10. Comparing them as numbers gives a different result.`,
      advice: `${nameOf(field)} holds numbers as text. Sort and compare CAST(${column} AS ${type}).`,
    };
  }
}

/** Where a column is sorted, compared for size, or has its least or greatest value taken. */
function orderedUses(query: Query, block: Block): { span: Span; field: Field; isNumeric: boolean }[] {
  const isNumeric = (side: Span) => {
    const token = query.only(side);
    return token?.kind !== 'string' || NUMBER.test(unquoted(token));
  };
  const compared = comparisonsIn(query, block)
    .filter(({ operator }) => /^([<>]=?|(not )?between)$/.test(operator))
    .flatMap(({ left, right }) =>
      [left, ...right].map((span) => ({ written: span, value: span, isNumeric: right.every(isNumeric) })),
    );
  const extremes = aggregatesOf(query, block).flatMap(({ name, argument }) =>
    /^(min|max)$/.test(name) ? argument : [],
  );
  return [
    ...compared,
    ...extremes.map((span) => ({ written: span, value: span, isNumeric: true })),
    ...sortKeysOf(query, block).map((key) => ({ ...key, isNumeric: true })),
  ].flatMap(({ written, value, isNumeric }) => {
    const field = query.field(value);
    if (field) return [{ span: written, field, isNumeric }];
    return passedUp(query, value).map((inner) => ({ span: written, field: inner, isNumeric: false }));
  });
}

/** The stored columns that a CTE or a subquery may pass up under the name in `span`, as they are or by an alias. */
function passedUp(query: Query, span: Span): Field[] {
  const isPlain = query.only(span) !== undefined || (span.to - span.from === 3 && query.word(span.from + 1) === '.');
  const wanted = isPlain ? foldedName(query.tokens[span.to - 1]) : undefined;
  if (!wanted) return [];
  return query.blocks.flatMap((block) =>
    query.outputs(block).flatMap(({ value, alias }) => {
      if (query.word(value.to - 1) !== '*') {
        return foldedName(alias ?? query.tokens[value.to - 1]) === wanted ? (query.field(value) ?? []) : [];
      }
      return block.sources.flatMap((source) => {
        const column = source.stored?.columns.find(({ name }) => name.toLowerCase() === wanted);
        return source.stored && column ? { span, source, table: source.stored, column } : [];
      });
    }),
  );
}

/** Whether the result itself shows that a column holds neither numbers nor dates. */
function showsWords({ query, result }: Subject, field: Field): boolean {
  const outputs = query.main ? query.outputs(query.main) : [];
  const place =
    outputs.length === result.columns.length
      ? outputs.findIndex(({ value }) => sameField(query.field(value), field))
      : result.columns.indexOf(field.column.name);
  const shown = result.rows.slice(0, SAMPLE_ROWS).map((row) => row[place]?.text ?? '');
  return shown.some(isWord) && !shown.some(sortsUnlikeItsDate);
}

/** A cast changes how a number is written, and a result that was cut short can only be compared as far as it goes. */
function isSame(a: QueryResult, b: QueryResult): boolean {
  const length = a.truncated || b.truncated ? Math.min(a.rows.length, b.rows.length) : undefined;
  const plain = ({ rows }: QueryResult) =>
    JSON.stringify(
      rows
        .slice(0, length)
        .map((row) => row.map((cell) => (cell && NUMBER.test(cell.text) ? Number(cell.text) : cell?.text))),
    );
  return plain(a) === plain(b);
}

/** The languages whose names of months are known. */
const LANGUAGES = 'en de fr es pt it nl sv da nb fi pl cs hu ro tr ru uk el id'.split(' ');
/** A column counts as dates though a few of its cells say something else. */
const DATE_SHARE = 0.75;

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
function sortsUnlikeItsDate(text: string): boolean {
  if (UNSORTED_DIGITS.some((pattern) => pattern.test(text))) return true;
  // JavaScript ends a date with its zone's name in parentheses.
  const withoutZone = text.replace(/\(.*\)$/, '');
  const words = withoutZone.toLowerCase().match(/[\p{L}\p{M}]+/gu) ?? [];
  const isShort = /\d/.test(text) ? words.length <= 6 : words.length === 1;
  return isShort && words.some(isMonth);
}

/** `sample` comes from a text column that the query sorts or compares. */
function* datesAsText(field: Field, sample: string[]): Iterable<Finding> {
  const values = sample.filter((value) => !BLANK.test(value));
  const dates = values.filter(sortsUnlikeItsDate);
  // Of dates that start with their year, only those with a short month or day are out of order.
  const yearFirst = values.filter((value) => /^\d{4}[-/.年]\d/.test(value) && !sortsUnlikeItsDate(value));
  if (dates.length === 0 || dates.length + yearFirst.length < values.length * DATE_SHARE) return;
  yield {
    kind: 'dates-as-text',
    warning: `${nameOf(field)} holds dates as text, and was compared like words, where February comes before January. The order or the period may be wrong.`,
    advice: `${nameOf(field)} holds dates as text, which is not in order of time. Turn them into dates before sorting or comparing them.`,
  };
}
