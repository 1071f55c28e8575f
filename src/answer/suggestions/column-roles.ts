import { remembered } from '../../core/remembered.ts';
import { typeNamed } from '../../sql/bind/value-type.ts';
import { isNumeric } from '../../sql/query/expression.ts';
import type { Column } from '../../sql/schema.ts';

/**
 * What a question can do with a column. A `date` is when its row happened, an `amount` adds up, a `level` can only be
 * averaged, and a `category` has few values.
 */
export type ColumnRole = 'date' | 'amount' | 'level' | 'category';

/** The last words of categories' names. Those that people most like to see a figure by are first. */
const CATEGORIES =
  `region segment category country channel plan tier department industry genre source team brand platform
  type method priority stage status reason continent state city nationality role level rating`.split(/\s+/);
const OTHER_DATE = /updat|modif|delet|load|sync|birth|\b(dob|last|end|due|expir\w*|valid|cancel\w*|left|until|to)\b/;
const UNIT = '( (in )?(cents|usd|eur|gbp))?$';
/** A minimum, a limit or a balance is money too, but its sum over rows means nothing. */
const NOT_A_SUM = /\b(min|max|minimum|maximum|limit|threshold|balance|avg|average|unit|running|cumulative)\b/;
const AMOUNT = new RegExp(`\\b(amount|amt|total|revenue|sales|profit|spend|sale price|total price)${UNIT}`);
const LEVEL = new RegExp(`\\b(price|cost|rating|score|duration|capacity|population|budget|weight)${UNIT}`);

const typeOf = remembered(typeNamed);

/** `words` is the column's name in plain words. */
export function columnRole({ type, choices }: Column, words: string): ColumnRole | undefined {
  const kind = typeOf(type);
  if (isNumeric(kind)) {
    if (AMOUNT.test(words)) return NOT_A_SUM.test(words) ? undefined : 'amount';
    return LEVEL.test(words) ? 'level' : undefined;
  }
  // SQLite has no type for dates.
  const isDate = kind === 'date' || kind === 'timestamp' || (/^(text)?$/i.test(type) && /\b(date|at)$/.test(words));
  if (isDate) return OTHER_DATE.test(words) ? undefined : 'date';
  return choices || categoryOrder(words) < CATEGORIES.length ? 'category' : undefined;
}

/** A category's place among those that people ask for. Any other name comes after them all. */
export function categoryOrder(words: string): number {
  const at = CATEGORIES.indexOf(
    words
      .replace(/ name$/, '')
      .split(' ')
      .at(-1) ?? '',
  );
  return at < 0 ? CATEGORIES.length : at;
}

export function namesCategory(words: string): boolean {
  return categoryOrder(words) < CATEGORIES.length;
}
