import type { Block, Field, Query } from '../../sql/query.ts';
import { contains, type Span } from '../../sql/statement.ts';
import { unquoted } from '../../sql/tokens.ts';
import { aggregatesOf, asComparison } from '../checks/clauses.ts';

/** The SELECT that is being put into words. */
export interface Place {
  query: Query;
  block: Block;
  /** A noun phrase for the SELECT that fills a span. */
  subquery(span: Span): string;
}

const AGGREGATES = new Map([
  ['sum', 'the total'],
  ['total', 'the total'],
  ['avg', 'the average'],
  ['min', 'the lowest'],
  ['max', 'the highest'],
]);
const SIGNS = new Map([
  ['+', 'plus'],
  ['-', 'minus'],
  ['*', 'times'],
  ['/', 'divided by'],
]);
/** Whole expressions, with `@` for their one column. */
const FORMS: [RegExp, string][] = [
  [/^(year \( @ \)|extract \( year from @ \)|strftime \( '%Y' , @ \))$/, 'the year of @'],
  [/^(month \( @ \)|extract \( month from @ \)|strftime \( '%m' , @ \))$/, 'the month, in any year, of @'],
  [/^(strftime \( '%Y-%m' , @ \)|date_format \( @ , '%Y-%m' \)|to_char \( @ , 'YYYY-MM' \))$/, 'the month of @'],
  [/^date_trunc \( '(year|quarter|month|week|day)' , @ \)$/, 'the start of the $1 of @'],
  [/^(date \( @ \)|cast \( @ as date \)|@ : : date)$/, 'the date of @'],
  [/^lower \( @ \)$/, '@ in lower case'],
  [/^upper \( @ \)$/, '@ in upper case'],
  [/^trim \( @ \)$/, '@ without padding'],
  [/^length \( @ \)$/, 'the length of @'],
  [/^coalesce \( @ , (\d+) \)$/, '@ (or $1 if it has no value)'],
  [/^cast \( @ as (real|float|numeric) \)$/, '@ as a number'],
];

const LISTS = {
  conjunction: new Intl.ListFormat('en-GB'),
  disjunction: new Intl.ListFormat('en-GB', { type: 'disjunction' }),
};

export const listed = (parts: string[], type: keyof typeof LISTS = 'conjunction') => LISTS[type].format(parts);

export function valueWords(place: Place, written: Span): string {
  const { query, block } = place;
  const span = query.bare(written);
  if (span.from >= span.to) giveUp();
  if (query.isSubquery(span)) return `(${place.subquery(query.inside(span.from))})`;
  const field = query.field(span);
  if (field) return fieldWords(place, field);
  return (
    constantWords(query, span) ??
    arithmeticWords(place, span) ??
    callWords(place, span) ??
    // Only an alias is left, and an output cannot use one.
    (query.only(span) && !contains(block.list, span.from) && query.meaning(block, span) !== span
      ? valueWords(place, query.meaning(block, span))
      : giveUp())
  );
}

function fieldWords({ block }: Place, { source, table, column }: Field): string {
  if (!block.sources.includes(source)) giveUp();
  const isSame = ({ name }: { name: string }) => name.toLowerCase() === column.name.toLowerCase();
  const isShared = block.sources.some((other) => other !== source && other.stored?.columns.some(isSame));
  return isShared ? `${table.name}.${column.name}` : column.name;
}

/** The text of a string that holds no prefix and no escape. */
function plainText(query: Query, span: Span): string | undefined {
  const token = query.only(span);
  return token?.kind === 'string' && /^'[^\\]*'$/.test(token.text) ? unquoted(token) : undefined;
}

function constantWords(query: Query, span: Span): string | undefined {
  const key = query.key(span);
  const text = plainText(query, { from: span.from + Number(/^(date|timestamp) '/.test(key)), to: span.to });
  if (text !== undefined) return `"${text}"`;
  if (query.tokens.slice(span.from, span.to).some(({ kind }) => kind === 'quotedName')) return undefined;
  if (/^(- )?[\d.]+$|^(true|false)$/.test(key)) return key.replace(' ', '');
  return /^(current_date|curdate \( \)|date \( 'now' \))$/.test(key) ? 'today' : undefined;
}

function arithmeticWords(place: Place, span: Span): string | undefined {
  const { query } = place;
  const signs = query.topLevel(span).filter((at) => SIGNS.has(query.word(at)));
  const sums = signs.filter((at) => /[-+]/.test(query.word(at)));
  const loosest = sums.length > 0 ? sums : signs;
  if (loosest.length === 0) return undefined;
  const parts = query.split(span, loosest).map((part, index) => {
    const words = valueWords(place, part);
    const isCompound = query.topLevel(query.bare(part)).some((at) => SIGNS.has(query.word(at)));
    const sign = index > 0 ? `${SIGNS.get(query.word(part.from - 1))} ` : '';
    return sign + (isCompound ? `(${words})` : words);
  });
  return parts.join(' ');
}

function callWords(place: Place, span: Span): string | undefined {
  const { query, block } = place;
  const [field, ...more] = query.fields(span);
  if (field && more.length === 0) {
    const form = ` ${query.key(span)} `.replace(` ${query.key(field.span)} `, ' @ ').trim();
    const [pattern, words = ''] = FORMS.find(([candidate]) => candidate.test(form)) ?? [];
    if (pattern) return form.replace(pattern, words).replace('@', () => fieldWords(place, field));
  }
  if (!query.isBracketed({ from: span.from + 1, to: span.to })) return undefined;
  const inner = (part: Span) => {
    const words = valueWords(place, part);
    return query.field(part) ? words : `(${words})`;
  };
  const [value, digits, extra] = query.items(query.inside(span.from + 1));
  if (query.word(span.from) === 'round' && value && !extra) {
    const places = digits ? query.key(digits) : '0';
    return /^\d+$/.test(places)
      ? `${inner(value)} rounded to ${places} decimal place${places === '1' ? '' : 's'}`
      : undefined;
  }

  const aggregate = aggregatesOf(query, block).find(({ whole }) => whole.from === span.from);
  if (!aggregate) return undefined;
  const { name, argument, isDistinct } = aggregate;
  if (name === 'count' && isDistinct) return `the number of different ${inner(argument)} values`;
  if (name === 'count') {
    const isEveryRow = /^(\*|1)$/.test(query.key(argument));
    return isEveryRow ? 'the number of rows' : `the number of rows with a value for ${inner(argument)}`;
  }
  const words = AGGREGATES.get(name) ?? giveUp();
  const subject = inner(argument);
  if (isDistinct) return `${words} of the different ${subject} values`;
  return words === 'the total' && /^total/i.test(subject) ? `the sum of ${subject}` : `${words} ${subject}`;
}

const VERBS: Record<string, [plain: string, forDates?: string]> = {
  '=': ['is'],
  '<>': ['is not'],
  '>': ['is over', 'is after'],
  '>=': ['is at least', 'is on or after'],
  '<': ['is under', 'is before'],
  '<=': ['is at most', 'is no later than'],
};

/** Conditions that must all hold. */
export function allWords(place: Place, conditions: Span[]): string {
  return conditions.map((condition) => conditionWords(place, condition, conditions.length > 1)).join(' and ');
}

function conditionWords(place: Place, written: Span, isNested: boolean): string {
  const { query } = place;
  const span = query.bare(written);
  const nested = (words: string) => (isNested ? `(${words})` : words);
  const ors = query.topLevel(span).filter((at) => query.word(at) === 'or');
  if (ors.length > 0) {
    const parts = query.split(span, ors).map((part) => conditionWords(place, part, true));
    return nested(parts.join(' or '));
  }
  const conjuncts = query.conjuncts(span);
  if (conjuncts.length > 1) return nested(allWords(place, conjuncts));
  if (query.word(span.from) === 'not') {
    return `it is not true that (${conditionWords(place, { from: span.from + 1, to: span.to }, false)})`;
  }
  return comparisonWords(place, span);
}

function comparisonWords(place: Place, span: Span): string {
  const { query } = place;
  const field = query.field(span);
  if (field && /bool/i.test(field.column.type)) return `${valueWords(place, span)} is true`;
  const { left, operator, right } = asComparison(query, span) ?? giveUp();
  const [first = giveUp()] = right;
  const subject = valueWords(place, left);
  const isNegated = operator.startsWith('not ');
  const is = isNegated ? 'is not' : 'is';
  if (operator.endsWith('is') && query.only(first) && query.word(first.from) === 'null') {
    return `${subject} has ${isNegated ? 'a' : 'no'} value`;
  }
  if (operator.endsWith('like')) return `${subject} ${patternWords(plainText(query, first) ?? giveUp(), isNegated)}`;

  const values = right.map((side) => valueWords(place, side));
  if (operator.endsWith('between')) return `${subject} ${is} from ${values[0]} to ${values[1]}`;
  if (/\bin$/.test(operator)) {
    if (query.isSubquery(first) && right.length === 1) return `${subject} ${is} among ${values[0]}`;
    return `${subject} ${is} ${values.length > 1 ? 'one of ' : ''}${listed(values, 'disjunction')}`;
  }
  const [plain, forDates = plain] = VERBS[operator] ?? giveUp();
  return `${subject} ${/^("\d{4}-\d\d|today$)/.test(values[0] ?? '') ? forDates : plain} ${values[0]}`;
}

function patternWords(pattern: string, isNegated: boolean): string {
  const [, before, text, after] = /^(%?)([^%_]+)(%?)$/.exec(pattern) ?? [];
  const verb = (base: string, third: string) => (isNegated ? `does not ${base}` : third);
  if (before && after) return `${verb('contain', 'contains')} "${text}"`;
  if (before) return `${verb('end', 'ends')} with "${text}"`;
  if (after) return `${verb('start', 'starts')} with "${text}"`;
  return `${verb('match', 'matches')} the pattern "${pattern}"`;
}

/** Thrown at the first part of a query that has no wording, so that none is ever passed over. */
export class TooComplex extends Error {
  override name = 'TooComplex';
}

export function giveUp(): never {
  throw new TooComplex();
}
