import { isCall, isNumeric, isOperation, textOf } from '../../../sql/query/expression.ts';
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

const PLAIN = /^\s*-?\d+(\.\d+)?\s*$/;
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
  for (const uses of Map.groupBy(usesIn(subject), ({ origin }) => origin.column).values()) {
    const origin = uses[0]?.origin;
    if (!origin || showsWords(subject, origin)) continue;
    const texts = await storedTexts(subject, origin, uses);
    const finding = datesAsText(origin, uses, texts) ?? numbersAsText(subject, origin, uses, texts);
    if (finding) yield finding;
  }
}

/** A sample of the column's values that are text and not blank. */
async function storedTexts({ query, data }: Subject, origin: Origin, uses: Use[]): Promise<string[]> {
  const { table, column } = spelled(query.schema, origin);
  const part = `(SELECT ${column} FROM ${table} LIMIT ${data.isQuick ? 10 * PART_ROWS : PART_ROWS}) AS part`;
  async function where(condition: string) {
    const found = await data.fact(`SELECT ${column} FROM ${part} WHERE ${condition} LIMIT ${SAMPLE_ROWS}`);
    return found?.rows.flatMap(([cell]) => (cell?.type === 'text' ? cell.text : [])) ?? [];
  }
  // Without strict types, a column of numbers keeps as text what it could not read, and text sorts after all numbers.
  const first = await where(isNumeric(origin.field.type) ? `${column} >= ''` : `${column} IS NOT NULL`);
  // The first amount that is long enough to have a comma may come late.
  const mayHaveMore =
    first.length === SAMPLE_ROWS &&
    uses.some(({ how }) => how === 'computed') &&
    first.every((text) => PLAIN.test(text) || BLANK.test(text));
  return [...first, ...(mayHaveMore ? await where(`${column} LIKE '%,%'`) : [])].filter((text) => !BLANK.test(text));
}

function datesAsText(origin: Origin, uses: Use[], texts: string[]): Finding | undefined {
  if (!areUnsortedDates(texts) || uses.every(({ how }) => how === 'computed')) return undefined;
  const effect = uses.some(({ how }) => how === 'ordered')
    ? 'was compared like words, where February comes before January. The order or the period may be wrong'
    : 'the database cannot read dates in that form. Those rows count as having no date';
  return {
    kind: 'dates-as-text',
    warning: `The ${columnLabel(origin)} holds dates as text, and ${effect}.`,
    advice: `${nameOf(origin)} holds dates as text, which is not in order of time. Turn them into dates before using them.`,
  };
}

function numbersAsText({ query }: Subject, origin: Origin, all: Use[], texts: string[]): Finding | undefined {
  const uses = all.filter(({ how, mayBeNumber }) => mayBeNumber && how !== 'dated');
  const amounts = texts.filter((text) => AMOUNT.test(text));
  const formatted = amounts.find((text) => !PLAIN.test(text));
  const isConvertible = amounts.length > 0 && texts.every((text) => FORMATTED.test(text));
  const isMisread = formatted !== undefined && uses.some(({ how }) => how === 'computed');
  // Digits after a leading zero make a code, which is rightly sorted as text.
  const isMissorted =
    isConvertible && uses.some(({ how }) => how === 'ordered') && !texts.some((text) => /^\s*0\d/.test(text));
  if (!isMisread && !isMissorted) return undefined;

  const signs =
    formatted === undefined ? [] : SIGNS.filter((sign) => sign === ',' || texts.some((text) => text.includes(sign)));
  const asNumber = (sql: string) =>
    `CAST(${signs.reduce((text, sign) => `REPLACE(${text}, '${sign}', '')`, sql)} AS ${query.dialect.decimalType})`;
  const replacements = uses.map(({ span, value }): Replacement => [span, asNumber(sqlOf(value))]);
  const effect = isMisread
    ? `the database reads one such as "${formatted.trim()}" only up to its first comma or sign`
    : 'was compared like words, where 9 comes after 10';
  const remedy = isConvertible
    ? asNumber(spelled(query.schema, origin).column)
    : 'REPLACE and CAST to make them numbers';
  return {
    kind: 'numbers-as-text',
    warning: `The ${columnLabel(origin)} holds numbers as text, and ${effect}.`,
    advice: `${nameOf(origin)} holds numbers as text. Use ${remedy}.`,
    other: isConvertible ? { label: 'Read them as numbers', replacements, changesOrder: true } : undefined,
  };
}

function usesIn({ query }: Subject): Use[] {
  const sorted = query.scopes.flatMap(({ order }) => order);
  const windowed = query.expressions.flatMap((part) => (part.kind === 'call' && part.window?.order) || []);
  return [
    ...sorted.flatMap(({ expression, written }) => useOf('ordered', expression, { span: written })),
    ...windowed.flatMap(({ expression }) => useOf('ordered', expression)),
    ...query.expressions.flatMap(usesOfOperands),
  ];
}

function usesOfOperands(part: Expression): Use[] {
  const [first] = part.operands;
  if (part.kind === 'comparison' && /^([<>]=?|between)$/.test(part.operator)) {
    const mayBeNumber = part.right.map(textOf).every((text) => text === undefined || PLAIN.test(text));
    return part.operands.flatMap((side) => useOf('ordered', side, { mayBeNumber }));
  }
  if (isCall(part, 'min', 'max')) return useOf('ordered', first);
  const isCastToNumber = part.kind === 'cast' && isNumeric(part.type);
  if (isCastToNumber || isCall(part, 'sum', 'total', 'avg', 'round')) return useOf('computed', first);
  if (isOperation(part, '+', '-', '*', '/')) return part.operands.flatMap((operand) => useOf('computed', operand));

  // An engine with strict types either reads such a date or gives an error, and cutting a text reads no date.
  const isLenient = part.scope.statement.dialect.dayArithmetic !== undefined;
  if (!isLenient || part.kind !== 'call' || /^(substr|left)/.test(part.name)) return [];
  const dates = isCall(part, 'julianday', 'unixepoch', 'datediff') ? part.args : [timeFormOf(part)?.of];
  return dates.flatMap((value) => useOf('dated', value));
}

/** The use of a value, if that is a stored column which may hold text. */
function useOf(how: Use['how'], value: Expression | undefined, more?: Partial<Use>): Use[] {
  const origin = originOf(value);
  // An enum sorts in the order in which it was declared.
  if (!value || !origin || origin.column.choices) return [];
  const { type } = origin.field;
  const { hasStrictTypes } = value.scope.statement.dialect;
  const mayBeText = type === 'text' || (!hasStrictTypes && (how === 'computed' || !isNumeric(type)));
  return mayBeText ? [{ origin, value, span: value.span, how, mayBeNumber: true, ...more }] : [];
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
