import { isCall, isOperation, literalOf } from '../../../sql/query/expression.ts';
import { inputsOf, originsOf, resolved } from '../../../sql/query/lineage.ts';
import { readerOf } from '../../../sql/query/scope.ts';
import { timeFormOf } from '../../../sql/query/times.ts';
import type { Call, Expression, Scope } from '../../../sql/query/tree.ts';
import { type Carried, carry, operandSql, sqlOf } from '../../../sql/query/write-sql.ts';
import type { Finding, Subject } from '../check.ts';

const AVERAGE = /\b(averag\w*|avg|mean)\b/gi;
const ASKS_FOR_EQUAL_WEIGHTS =
  /\b(unweighted|equally|equal weight|simple (average|mean)|typical\w*|median)\b|\b(average|mean) (of|across|over) (the |those |these |their |each )?(\w+ )?(rates|ratios|percentages|shares|margins)\b/i;
const AVERAGE_OF_AVERAGES =
  /\b(average|mean) of (the |those |these |their |each |all )*(\S+ ){0,2}(averages?|means?)\b/i;
const ASKS_FOR_OVERALL = /\b(overall|total|blended|weighted|(across|of|over) all|combined|company-wide|as a whole)\b/i;

/** Finds an average that gives each group's average or ratio the same weight, however few rows lie behind it. */
export function* averageOfAverages({ query, question }: Subject): Iterable<Finding> {
  if (ASKS_FOR_EQUAL_WEIGHTS.test(question)) return;
  for (const call of query.expressions.filter((part) => isCall(part, 'avg', 'mean'))) {
    const [argument] = call.args;
    // A moving average is one of the rows in its window.
    const inner = argument && !call.isDistinct && !call.window?.order.length ? withoutScaling(argument) : undefined;
    if (!argument || !inner) continue;
    const [, bottom] = isOperation(inner, '/') ? inner.operands : [];
    const isAverage = isCall(inner, 'avg', 'mean') && !inner.window;
    if (!isAverage && !isOwnDenominator(bottom)) continue;

    const isOfGroups = isAverage || (bottom !== undefined && inputsOf(bottom).some(isAggregate));
    const isAskedFor = isAverage ? asksTwice(question) : !isOfGroups && asksForAverageRatio(question);
    if (isAskedFor || namesInnerGroups(question, inner)) continue;
    const kind = isAverage ? 'averages' : 'ratios';
    const label = `Use the overall ${isAverage ? 'average' : 'ratio'}`;
    const replacements = weighted(call, argument, inner, bottom);
    yield {
      kind: 'average-of-averages',
      warning: `This is an average of ${kind}, in which a small ${isOfGroups ? 'group' : 'case'} counts as much as a large one. It is not the overall ${isAverage ? 'average' : 'ratio'}.`,
      advice: `${sqlOf(call)} gives equal weight to ${kind} of different sizes. For the overall figure, divide the sum of the numerators by the sum of the denominators.`,
      other: canCarryWeight(inner.scope, call.scope) ? { label, replacements, decimals: 6 } : undefined,
    };
  }
}

/** A weight that is added to a select list would change which rows are distinct, and cannot pass through other groups. */
function canCarryWeight(from: Scope, to: Scope): boolean {
  if (from === to) return true;
  const next = readerOf(from);
  return next?.kind === 'select' && !from.isDistinct && (next === to || (!next.isGrouped && canCarryWeight(next, to)));
}

const isAggregate = (part: Expression) => part.kind === 'call' && part.isAggregate;
const varies = (part: Expression) => isAggregate(part) || (part.kind === 'column' && originsOf(part).length > 0);

/** Whether each row has a denominator of its own. A constant or a window's total is shared with other rows. */
function isOwnDenominator(bottom: Expression | undefined): boolean {
  const inputs = bottom ? inputsOf(bottom) : [];
  return inputs.some(varies) && !inputs.some((part) => part.kind === 'call' && part.window);
}

const averagesIn = (question: string) => question.match(AVERAGE)?.length ?? 0;

/** "The average discount rate" may well mean that of each order, and "the overall discount rate" does not. */
function asksForAverageRatio(question: string): boolean {
  return averagesIn(question) > 0 && !ASKS_FOR_OVERALL.test(question);
}

/** What a value is without rounding, casts, defaults and constant factors. */
function withoutScaling(written: Expression): Expression {
  const value = resolved(written);
  const [first, second] = value.operands;
  const isScaled = isOperation(value, '*', '/') && literalOf(second) !== undefined;
  if (first && (value.kind === 'cast' || isScaled || isCall(value, 'round', 'coalesce', 'ifnull')))
    return withoutScaling(first);
  return second && isOperation(value, '*') && literalOf(first) ? withoutScaling(second) : value;
}

/** "The average of each store's average" asks for it, and "each store's average next to the overall average" does not. */
function asksTwice(question: string): boolean {
  return averagesIn(question) > 1 && (!ASKS_FOR_OVERALL.test(question) || AVERAGE_OF_AVERAGES.test(question));
}

/** "The average daily conversion rate" asks for an average over days. */
function namesInnerGroups(question: string, { scope }: Expression): boolean {
  const unit = /\b(?:average|mean) (?:of the )?(dai|week|month|quarter|year)ly\b/i
    .exec(question)?.[1]
    ?.toLowerCase()
    .replace('dai', 'day');
  return (
    unit !== undefined &&
    scope.groups.some((group) => (timeFormOf(group)?.unit ?? (group.type === 'date' && 'day')) === unit)
  );
}

/** Weighs each average by its count of rows, and each ratio by its denominator. */
function weighted(
  call: Call,
  argument: Expression,
  inner: Expression,
  bottom: Expression | undefined,
): Carried['replacements'] {
  const { statement } = call.scope;
  const [averaged] = inner.kind === 'call' ? inner.args : [];
  const count = averaged && `COUNT${statement.text({ from: inner.span.from + 1, to: inner.span.to })}`;
  const weight = carry(
    bottom ? operandSql(bottom) : (count ?? '1'),
    `askrows_weight${inner.span.from}`,
    inner.scope,
    call.scope,
  );
  // Whatever follows the brackets, such as FILTER or OVER, applies to both sums.
  const rest = statement.text({ from: statement.partner(call.span.from + 1) + 1, to: call.span.to });
  const value = operandSql(argument);
  const sums = [
    `SUM(1.0 * ${value} * ${weight.sql}) ${rest}`,
    `SUM(CASE WHEN ${value} IS NOT NULL THEN ${weight.sql} END) ${rest}`,
  ];
  return [...weight.replacements, [call.span, `(${sums[0]?.trim()} / NULLIF(${sums[1]?.trim()}, 0))`]];
}
