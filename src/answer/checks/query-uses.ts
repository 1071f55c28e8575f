import { remembered } from '../../core/remembered.ts';
import type { BoundQuery } from '../../sql/bind/bind-query.ts';
import { inputsOf, originOf } from '../../sql/query/lineage.ts';
import { clauseExpressions } from '../../sql/query/scope.ts';
import type { Expression } from '../../sql/query/tree.ts';

// What a query really uses, for the checks that look in it for a value, a number or a period of the question.

/** The expressions that the result depends on. A column that a CTE only lists is not among them. */
export const expressionsUsedBy = remembered(({ root, scopes }: BoundQuery): Expression[] => {
  const deciding = scopes.flatMap((scope) => {
    const passedOn = scope === root || scope.isDistinct ? [] : scope.outputs.map(({ expression }) => expression);
    const keys = [...scope.groups, ...scope.order.map(({ expression }) => expression)];
    return [...keys, ...clauseExpressions(scope).filter((expression) => !passedOn.includes(expression))];
  });
  return [...new Set(deciding.flatMap(inputsOf))];
}, new WeakMap());

/** The constants that a query uses, and the names of its tables and columns. Its aliases prove nothing. */
export function textsUsedBy(query: BoundQuery, counts = (_: Expression) => true): string[] {
  const written = expressionsUsedBy(query)
    .filter(counts)
    .flatMap((part) => {
      if (part.kind === 'unknown') return query.text(part.span);
      return (part.kind === 'literal' ? part.value : originOf(part)?.column.name) ?? [];
    });
  return [...written, ...query.sources.flatMap(({ table }) => table?.name ?? [])];
}
