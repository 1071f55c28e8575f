import { isCall, isNumeric, isOperation, literalOf } from '../../../sql/query/expression.ts';
import { type Origin, originOf, resolved } from '../../../sql/query/lineage.ts';
import { timeFormOf } from '../../../sql/query/times.ts';
import type { Expression } from '../../../sql/query/tree.ts';
import { type Replacement, sqlOf } from '../../../sql/query/write-sql.ts';
import type { Span } from '../../../sql/statement.ts';
import { columnLabel } from '../../labels.ts';
import type { Finding, Subject } from '../check.ts';
import { nameOf, spelled } from '../probe-sql.ts';
import { PART_ROWS } from '../prober.ts';
import { sortsUnlikeItsDate } from './written-dates.ts';

/** Digits after a leading zero make a code, not a number. */
const NUMBER = /^\s*-?(0|[1-9]\d*)(\.\d+)?\s*$/;
/** A number as people write it, with a currency sign or with commas between its thousands. */
const FORMATTED = /^\s*-?[$€£¥]?\s?-?(\d{1,3}(,\d{3})+|\d+)(\.\d+)?\s?[$€£]?\s*$/;
/** The same in other styles, such as `1.200,50` and `(300)`, which are not converted here. */
const AMOUNT = /^[\s(-]*[$€£¥]?\s?\d[\d.,'’\s]*[$€£%)\s]*$/;
const SIGNS = [',', '$', '€', '£', '¥'];
const BLANK = /^\s*(null|n\/?a|none|[-?])?\s*$/i;
const SAMPLE_ROWS = 200;
/** A column counts as dates though a few of its cells say something else. */
const DATE_SHARE = 0.75;

/** A place where a column that may hold text is taken for more than that. */
interface Use {
  origin: Origin;
  value: Expression;
  span: Span;
  /** It is sorted or compared for size, is computed with, or is given to a function for dates. */
  how: 'ordered' | 'computed' | 'dated';
  /** False where it is compared with a word or a date. */
  mayBeNumber: boolean;
}

/** Finds numbers and dates that are stored as text, and that the engine sorts as words or misreads without an error. */
export async function* storedAsText(subject: Subject): AsyncIterable<Finding> {
  const { query, data } = subject;
  for (const uses of Map.groupBy(usesIn(subject), ({ origin }) => origin.column).values()) {
    const origin = uses[0]?.origin;
    if (!origin || showsWords(subject, origin)) continue;
    const { table, column } = spelled(query.schema, origin);
    const sample = await data.need(`SELECT ${column} FROM ${table} WHERE ${column} IS NOT NULL LIMIT ${SAMPLE_ROWS}`);
    const values =
      sample?.rows.flatMap(([cell]) => (cell?.type === 'text' && !BLANK.test(cell.text) ? cell.text : [])) ?? [];
    if (areUnsortedDates(values) && uses.some(({ how }) => how !== 'computed')) {
      const effect = uses.some(({ how }) => how === 'ordered')
        ? 'was compared like words, where February comes before January. The order or the period may be wrong'
        : 'the database cannot read dates in that form. Those rows count as having no date';
      yield {
        kind: 'dates-as-text',
        warning: `The ${columnLabel(origin)} holds dates as text, and ${effect}.`,
        advice: `${nameOf(origin)} holds dates as text, which is not in order of time. Turn them into dates before using them.`,
      };
    }
    // Without strict types, a column of numbers keeps only those as text that it could not read.
    const isMixed = origin.field.type !== 'text' && uses.some(({ how }) => how === 'computed');
    if (values.every((value) => AMOUNT.test(value)) && (values.length > 0 || isMixed)) {
      yield* numbersAsText(
        subject,
        origin,
        uses.filter(({ how, mayBeNumber }) => mayBeNumber && how !== 'dated'),
        values,
        sample?.rows.length === SAMPLE_ROWS,
      );
    }
  }
}

async function* numbersAsText(
  { query, data }: Subject,
  origin: Origin,
  uses: Use[],
  sample: string[],
  isPart: boolean,
): AsyncIterable<Finding> {
  const { table, column } = spelled(query.schema, origin);
  const isComputed = uses.some(({ how }) => how === 'computed');
  // The first amount that is long enough to have a comma may come late.
  const part = `(SELECT ${column} FROM ${table} LIMIT ${data.isQuick ? 10 * PART_ROWS : PART_ROWS}) AS part`;
  const later =
    isComputed && isPart
      ? await data.need(`SELECT ${column} FROM ${part} WHERE ${column} LIKE '%,%' LIMIT 1`)
      : undefined;
  const values = [...sample, ...(later?.rows.flatMap(([cell]) => cell?.text ?? []) ?? [])];
  const misread = values.find((value) => !/^\s*-?\d+(\.\d+)?\s*$/.test(value) && AMOUNT.test(value));
  const isCode = values.some((value) => /^\s*0\d/.test(value));
  if (
    uses.length === 0 ||
    (isComputed
      ? misread === undefined && !uses.some(({ how }) => how === 'ordered')
      : isCode || !values.every((value) => FORMATTED.test(value)))
  )
    return;

  const signs =
    misread === undefined ? [] : SIGNS.filter((sign) => sign === ',' || values.some((value) => value.includes(sign)));
  const asNumber = (sql: string) =>
    `CAST(${signs.reduce((text, sign) => `REPLACE(${text}, '${sign}', '')`, sql)} AS ${query.dialect.decimalType})`;
  const replacements = uses.map(({ span, value }): Replacement => [span, asNumber(sqlOf(value))]);
  const isConvertible = values.every((value) => FORMATTED.test(value));
  const isMisread = isComputed && misread !== undefined;
  const effect = isMisread
    ? `and the database reads one such as "${misread.trim()}" only up to its first comma or sign`
    : 'and was compared like words, where 9 comes after 10';
  yield {
    kind: 'numbers-as-text',
    warning: `The ${columnLabel(origin)} holds numbers as text, ${effect}.`,
    advice: `${nameOf(origin)} holds numbers as text. Use ${isConvertible ? asNumber(column) : 'REPLACE and CAST to make them numbers'}.`,
    other: isConvertible ? { label: 'Read them as numbers', replacements, changesOrder: true } : undefined,
  };
}

function usesIn({ query }: Subject): Use[] {
  const use = (how: Use['how'], value: Expression | undefined, span = value?.span, mayBeNumber = true): Use[] => {
    const origin = originOf(value);
    const type = origin?.field.type ?? 'unknown';
    const mayBeText = type === 'text' || (!query.dialect.hasStrictTypes && (how === 'computed' || !isNumeric(type)));
    // An enum sorts in the order in which it was declared.
    return origin && value && span && mayBeText && !origin.column.choices
      ? [{ origin, value, span, how, mayBeNumber }]
      : [];
  };
  const sorted = query.scopes.flatMap(({ order }) =>
    order.flatMap(({ expression, written }) => use('ordered', expression, written)),
  );
  const inExpressions = query.expressions.flatMap((part): Use[] => {
    const [first] = part.operands;
    if (part.kind === 'comparison' && /^([<>]=?|between)$/.test(part.operator)) {
      const isNumber = (side: Expression) =>
        literalOf(side)?.type !== 'text' || NUMBER.test(literalOf(side)?.value ?? '');
      return part.operands.flatMap((side) => use('ordered', side, side.span, part.right.every(isNumber)));
    }
    const windowed =
      part.kind === 'call' ? (part.window?.order ?? []).flatMap(({ expression }) => use('ordered', expression)) : [];
    if (isCall(part, 'min', 'max')) return [...windowed, ...use('ordered', first)];
    if (isCall(part, 'sum', 'total', 'avg', 'round') || (part.kind === 'cast' && isNumeric(part.type)))
      return [...windowed, ...use('computed', first)];
    if (isOperation(part, '+', '-', '*', '/')) return part.operands.flatMap((operand) => use('computed', operand));
    // An engine with strict types either reads such a date or gives an error.
    const isLenient =
      part.kind === 'call' && !/^(substr|left)/.test(part.name) && query.dialect.dayArithmetic !== undefined;
    const dated = isCall(part, 'julianday', 'unixepoch', 'datediff') ? part.args : [timeFormOf(part)?.of];
    return [...windowed, ...(isLenient ? dated.flatMap((value) => use('dated', value)) : [])];
  });
  return [...sorted, ...inExpressions];
}

/** Whether the result itself shows that a column holds neither numbers kept as text nor dates out of order. */
function showsWords({ query, result }: Subject, { field }: Origin): boolean {
  const place = query.root.outputs.findIndex(({ expression }) => originOf(resolved(expression))?.field === field);
  const shown = query.root.hasUnknownOutputs
    ? []
    : result.rows.slice(0, SAMPLE_ROWS).map((row) => row[place]?.text ?? '');
  return shown.some((text) => !AMOUNT.test(text) && !BLANK.test(text)) && !shown.some(sortsUnlikeItsDate);
}

function areUnsortedDates(values: string[]): boolean {
  const dates = values.filter(sortsUnlikeItsDate);
  // Of dates that start with their year, only those with a short month or day are out of order.
  const yearFirst = values.filter((value) => /^\d{4}[-/.年]\d/.test(value) && !sortsUnlikeItsDate(value));
  return dates.length > 0 && dates.length + yearFirst.length >= values.length * DATE_SHARE;
}
