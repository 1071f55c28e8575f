import type { BoundQuery } from '../../sql/bind/bind-query.ts';
import type { Description } from '../../sql/description.ts';
import { isCall, isOperation, numberOf, partsOf } from '../../sql/query/expression.ts';
import { inputsOf, isSameValue, orderOf, resolved } from '../../sql/query/lineage.ts';
import type { Expression, Output } from '../../sql/query/tree.ts';

/** Whether a query leaves out rows for their place or for a figure that it has worked out, as a top ten does. */
export function keepsSomeResults({ scopes }: BoundQuery): boolean {
  const isWorkedOut = (part: Expression) =>
    part.kind === 'column' &&
    inputsOf(part).some((input) => input.kind === 'call' && (input.isAggregate || input.window));
  return scopes.some(
    ({ limit, qualify, having, where }) => limit || qualify || having || (where && partsOf(where).some(isWorkedOut)),
  );
}

/** The column by which a query's rows are sorted, from the first of all its rows on. */
export function sortedBy({ root, scopes }: BoundQuery, outputs: (Output | undefined)[]): Description['sortedBy'] {
  // A key such as `revenue IS NULL` only moves the blanks to the end.
  const key = orderOf(root).find(({ expression }) => expression.kind !== 'comparison');
  if (!key || scopes.some(({ limit }) => limit && limit.offset !== 0)) return undefined;
  const column = outputs.findIndex((one) => one && isSameValue(unscaled(one.expression), unscaled(key.expression)));
  return column === -1 ? undefined : { column, isDescending: key.isDescending };
}

/** A figure without the rounding and scaling around it, which leave its order as it is. */
function unscaled(written: Expression): Expression {
  const expression = resolved(written);
  const [first, second] = expression.operands;
  const isScaled = isOperation(expression, '*', '/') && expression.operands.length === 2 && (numberOf(second) ?? 0) > 0;
  const isRounded =
    isCall(expression, 'round') || (expression.kind === 'cast' && /^(decimal|float)$/.test(expression.type));
  return first && (isScaled || isRounded) ? unscaled(first) : expression;
}
