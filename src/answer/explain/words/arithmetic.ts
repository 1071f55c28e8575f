import { isCall, isOperation, numberOf } from '../../../sql/query/expression.ts';
import { isSameValue, resolved } from '../../../sql/query/lineage.ts';
import type { Expression, Operation } from '../../../sql/query/tree.ts';
import { dropsFraction, essence, type Product, productOf } from '../essence.ts';
import { listed, numberWords, type Voice, valueWords, withoutThe } from '../voice.ts';
import { shareWords } from './aggregates.ts';
import { partitionWords } from './ranking.ts';
import { previousWords } from './windows.ts';

const OPERATORS = new Map([
  ['+', '$1 plus $2'],
  ['-', '$1 minus $2'],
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
  if (dropsFraction(value)) return `${term(left, voice)} divided by ${term(right, voice)}, dropping any fraction`;
  if (isOperation(value, '*', '/')) return productWords(productOf(value, voice), voice);
  const previous = value.operator === '-' && previousWords(right, left, voice);
  if (previous) return `the change in ${valueWords(left, voice)} from ${previous}`;
  const isSum = isOperation(value, '+', '-');
  const parts = [
    isSum && isOperation(essence(left), '+', '-') ? valueWords(left, voice) : term(left, voice),
    term(right, voice),
  ];
  const wording = OPERATORS.get(value.operator) ?? `a value worked out from $1 and $2 by "${value.operator}"`;
  if (isSum && / (whose|that) /.test(parts[0] ?? '')) parts[0] += ',';
  return wording.replace(/\$(\d)/g, (_, at) => parts[at - 1] ?? '');
}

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
  const ratio =
    first &&
    !second &&
    !another &&
    (isPercentage || times === over) &&
    ratioWords(first, divisor, isPercentage ? 'percentage' : 'share', voice);
  if (ratio) return ratio;

  const factors = [
    ...above.map((factor) => term(factor, voice)),
    ...(times === 1 && first ? [] : [numberWords(times)]),
  ];
  const top = factors.join(' multiplied by ');
  const words = [top, ...below.map((factor) => term(factor, voice))].join(
    / (whose|that) /.test(top) ? ', divided by ' : ' divided by ',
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
  if (
    isCall(whole, 'sum') &&
    whole.window?.order.length === 0 &&
    !whole.filter &&
    summed &&
    isSameValue(essence(summed), part)
  ) {
    const within = partitionWords(whole.window, voice);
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
