import { isCall, isNull, isOperation, numberOf } from '../../sql/query/expression.ts';
import { inlined, keyOf } from '../../sql/query/lineage.ts';
import type { Call, Comparison, Expression } from '../../sql/query/tree.ts';
import { quoted, type Voice } from './voice.ts';

// What an expression comes down to, once its presentation is set aside, and the name that it goes by.

/** An expression without what only changes how it looks, or guards against an error. */
export function essence(written: Expression, isExact = false): Expression {
  const value = inlined(written);
  const [first, second] = value.operands;
  if (!first) return value;
  const truncates =
    value.type === 'integer' &&
    (first.type === 'decimal' || first.type === 'float') &&
    !isCall(first, 'extract', 'date_part', 'floor', 'round');
  const isSame =
    (value.kind === 'cast' && !truncates && (value.type !== 'date' || first.type === 'date')) ||
    (isCall(value, 'round', 'format') &&
      !isExact &&
      first.type !== 'text' &&
      !isOperation(second, '-') &&
      (numberOf(second) ?? 0) >= 0) ||
    (isCall(value, 'nullif') && numberOf(second) === 0 && isOperation(value.parent, '/')) ||
    (isCall(value, 'coalesce', 'ifnull') &&
      numberOf(second) === 0 &&
      isCall(essence(first), isExact ? 'count' : 'sum', 'count')) ||
    (isOperation(value, '*', '/') && numberOf(second) === 1) ||
    (isOperation(value, '+') && numberOf(second) === 0) ||
    isOperation(value, 'collate');
  if (isOperation(value, '*') && numberOf(first) === 1 && second) return essence(second, isExact);
  return isSame ? essence(first, isExact) : value;
}

export const isRank = (value: Expression): value is Call & { name: 'row_number' | 'rank' | 'dense_rank' } =>
  isCall(value, 'row_number', 'rank', 'dense_rank');

/** `a IS NULL` or `a IS NOT NULL`. */
export const isBlankTest = (test: Expression): test is Comparison & { operator: 'is' } =>
  test.kind === 'comparison' && test.operator === 'is' && isNull(test.right[0]);

/** The last alias that a value was given on its way to a place that uses it. */
export function aliasOf(value: Expression): string | undefined {
  const output = value.kind === 'alias' ? value.output : value.kind === 'column' ? value.field?.output : undefined;
  return output && (output.alias ? output.name : aliasOf(output.expression));
}

/**
 * Makes later words call a figure by a name, and gives the name. If another figure has it, it gets a number, unless it
 * heads a column of the result. The other figure then gives way.
 */
export function define(value: Expression, wanted: string, { story }: Voice, isHeading = false): string {
  // Each read of a CTE has expressions of its own, but they stand in the same place.
  const place = value.span.from;
  let name = wanted;
  if (isHeading) {
    story.meanings.delete(name);
    for (const [key, words] of story.names)
      if (words === `the ${quoted(name)}`) story.names.set(key, `the earlier ${quoted(name)}`);
  }
  for (let count = 2; (story.meanings.get(name) ?? place) !== place; count += 1) name = `${wanted} ${count}`;
  story.meanings.set(name, place);
  story.names.set(keyOf(value), `the ${quoted(name)}`);
  return name;
}

/** A chain of multiplications and divisions, with its constants gathered. */
export interface Product {
  above: Expression[];
  below: Expression[];
  times: number;
  over: number;
}

export const dropsFraction = (value: Expression) => isOperation(value, '/', '//', 'div') && value.type === 'integer';

export function productOf(written: Expression, voice: Voice): Product {
  const product: Product = { above: [], below: [], times: 1, over: 1 };
  function add(part: Expression, isAbove: boolean, isWhole = false): void {
    const value = essence(part, voice.isExact);
    const [left, right] = value.operands;
    const number = numberOf(value);
    // A figure with a name of its own stays in one piece.
    const isOpen = isWhole || (value.scope === written.scope && !voice.story.names.has(keyOf(value)));
    if (number) product[isAbove ? 'times' : 'over'] *= number;
    else if (isOpen && left && right && isOperation(value, '*', '/') && !dropsFraction(value)) {
      add(left, isAbove);
      add(right, isOperation(value, '*') === isAbove);
    } else product[isAbove ? 'above' : 'below'].push(part);
  }
  add(written, true, true);
  return product;
}
