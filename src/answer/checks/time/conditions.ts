import { conjunctsOf } from '../../../sql/query/expression.ts';
import { requiredOf } from '../../../sql/query/grain.ts';
import { type Limited, periodsOf, type TimeOf } from '../../../sql/query/periods.ts';
import { expressionsOf } from '../../../sql/query/scope.ts';
import { constantTime } from '../../../sql/query/times.ts';
import type { Expression, Scope } from '../../../sql/query/tree.ts';
import type { Subject } from '../check.ts';
import { homeOf } from '../probe-sql.ts';

/** A period that a query sets, with the scope whose rows it picks among. */
export interface ScopePeriod extends Limited {
  scope: Scope;
}

/**
 * Each period that a query sets: in the conditions on its rows, in an outer join, or for one aggregate by FILTER or
 * CASE. A condition is taken together with those that stand beside it.
 */
export function periodsIn(
  { query, now }: Subject,
  timeOf: TimeOf = (constant) => constantTime(constant, now),
): ScopePeriod[] {
  return query.scopes.flatMap((scope) => {
    const inner = expressionsOf(scope).flatMap((part): Expression[] => {
      if (part.kind === 'call') return part.filter ? [part.filter] : [];
      return part.kind === 'or'
        ? part.operands
        : part.kind === 'case' && part.branches.length === 1
          ? part.branches.map(({ when }) => when)
          : [];
    });
    const sets = [
      ...(homeOf(scope) === scope ? [requiredOf(scope)] : []),
      ...scope.sources.filter(({ join }) => join !== 'inner').map(({ conditions }) => conditions),
      ...[scope.having, ...inner].map(conjunctsOf),
    ];
    return sets.flatMap((conditions) => periodsOf(conditions, timeOf)).map((period) => ({ ...period, scope }));
  });
}
