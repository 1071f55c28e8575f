import { isCall, isOperation, numberOf } from '../../../sql/query/expression.ts';
import { isSameValue, resolved } from '../../../sql/query/lineage.ts';
import type { Expression, Operation } from '../../../sql/query/tree.ts';
import { dropsFraction, essence, type Product, productOf } from '../essence.ts';
import { filled, listed, numberWords, type Voice, valueWords, withoutThe } from '../voice.ts';
import { shareWords } from './aggregates.ts';
import { partitionWords } from './ranking.ts';
import { previousWords } from './windows.ts';

const OPERATORS = new Map([
  ['%', 'the remainder of $1 divided by $2'],
  ['^', '$1 to the power of $2'],
  ['**', '$1 to the power of $2'],
  ['->', 'the $2 in $1'],
  ['->>', 'the $2 in $1'],
  ['.', 'the $2 in $1'],
  ['[]', 'item $2 of $1'],
  ['at time zone', '$1 in the time zone $2'],
  ['@>', 'whether $1 includes $2'],
  ['<@', 'whether $2 includes $1'],
  ['&&', 'whether $1 overlaps $2'],
]);

export function arithmeticWords(value: Operation, voice: Voice): string {
  const [left, right] = value.operands;
  if (!left) return 'a fixed value';
  if (!right) return `${value.operator === '-' ? 'minus ' : ''}${term(left, voice)}`;
  if (dropsFraction(value))
    return `${chained([term(left, voice), term(right, voice)], 'divided by')}, dropping any fraction`;
  if (isOperation(value, '*', '/')) return productWords(productOf(value, voice), voice);
  const previous = value.operator === '-' && previousWords(right, left, voice);
  if (previous) return `the change in ${valueWords(left, voice)} from ${previous}`;
  if (isOperation(value, '+', '-')) {
    const first = isOperation(essence(left), '+', '-') ? valueWords(left, voice) : term(left, voice);
    return chained([first, term(right, voice)], value.operator === '+' ? 'plus' : 'minus');
  }
  const wording = OPERATORS.get(value.operator) ?? `a value worked out from $1 and $2 by "${value.operator}"`;
  return filled(wording, [term(left, voice), term(right, voice)]);
}

/** Terms with an operator between them. A comma keeps it from being read as a part of the clause before it. */
const chained = (terms: string[], operator: string) =>
  terms.reduce((before, next) => `${before}${/ (whose|that) |, /.test(before) ? ',' : ''} ${operator} ${next}`);

/** A value within a calculation. It is in brackets if it is a calculation itself. */
function term(value: Expression, voice: Voice): string {
  const words = valueWords(value, voice);
  const { kind } = essence(value);
  return (kind === 'operation' || kind === 'case') && /\b(plus|minus|by|if)\b/.test(words.replace(/"[^"]*"/g, ''))
    ? `(${words})`
    : words;
}

function productWords({ above, below, times, over }: Product, voice: Voice): string {
  const [first, second] = above;
  const [divisor, another] = below;
  const band = first && !second && !divisor && over === 1 ? bandedValue(first, times) : undefined;
  if (band) return `the band of ${numberWords(times)} for ${valueWords(band, voice)}`;

  const isPercentage = times === 100 && over === 1;
  const isRatio = first && !second && !another && (isPercentage || times === over);
  const ratio = isRatio && ratioWords(first, divisor, isPercentage ? 'percentage' : 'share', voice);
  if (ratio) return ratio;

  const factors = above.map((factor) => term(factor, voice));
  if (times !== 1 || !first) factors.push(numberWords(times));
  const words = chained(
    [chained(factors, 'multiplied by'), ...below.map((factor) => term(factor, voice))],
    'divided by',
  );
  if (over === 1) return words;
  const isMoney = over === 100 && (/\bcents\b/.test(words) || above.some(isInCents));
  return isMoney
    ? `${words.replaceAll(' in cents', '')}, converted from cents`
    : `${words}, divided by ${numberWords(over)}`;
}

function isInCents(value: Expression): boolean {
  const last = resolved(value);
  return last.kind === 'column' ? /cents$/i.test(last.name) : !isOperation(last, '/') && last.operands.some(isInCents);
}

/** The `x` of `x / 10 * 10` or `floor(x / 10) * 10`. */
function bandedValue(factor: Expression, width: number): Expression | undefined {
  const value = essence(factor);
  const division =
    isCall(value, 'floor') && value.args[0] ? essence(value.args[0]) : dropsFraction(value) ? value : undefined;
  return isOperation(division, '/', '//', 'div') && numberOf(division?.operands[1]) === width
    ? division?.operands[0]
    : undefined;
}

/** The usual meanings of one figure over another. */
function ratioWords(top: Expression, bottom: Expression | undefined, kind: string, voice: Voice): string | undefined {
  const part = essence(top);
  const whole = bottom && essence(bottom);
  const share = shareWords(part, whole, voice);
  if (share) return `the ${kind} of ${share}`;
  if (!bottom || !whole) return undefined;

  const [summed] = whole.operands;
  const window = isCall(whole, 'sum') && !whole.filter ? whole.window : undefined;
  if (window?.order.length === 0 && summed && isSameValue(essence(summed), part)) {
    const within = partitionWords(window, voice);
    return `${term(top, voice)} as a ${kind} of the ${within ? `total for the same ${within}` : 'overall total'}`;
  }
  const [now, before] = isOperation(part, '-') ? part.operands : [];
  if (now && before && isSameValue(essence(before), whole)) {
    const previous = previousWords(before, now, voice);
    const change = kind === 'share' ? 'relative change' : 'percentage change';
    if (previous) return `the ${change} in ${withoutThe(valueWords(now, voice))} from ${previous}`;
    return `the ${change} from ${listed([term(before, voice), term(now, voice)], 'to')}`;
  }
  return kind === 'percentage' ? `${term(top, voice)} as a percentage of ${term(bottom, voice)}` : undefined;
}
