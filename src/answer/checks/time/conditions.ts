import { conjunctsOf } from '../../../sql/query/expression.ts';
import { requiredOf } from '../../../sql/query/grain.ts';
import { inputsOf, originsOf } from '../../../sql/query/lineage.ts';
import { type Limited, periodsOf, type TimeOf } from '../../../sql/query/periods.ts';
import { expressionsOf } from '../../../sql/query/scope.ts';
import { constantTime, looksLikeTime, timeFormOf } from '../../../sql/query/times.ts';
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
  { query, now }: Pick<Subject, 'query' | 'now'>,
  timeOf: TimeOf = (constant) => constantTime(constant, now),
): ScopePeriod[] {
  return query.scopes.flatMap((scope) => {
    const inner = expressionsOf(scope).flatMap(innerConditionsOf);
    const sets = [
      ...(homeOf(scope) === scope ? [requiredOf(scope)] : []),
      ...scope.sources.filter(({ join }) => join !== 'inner').map(({ conditions }) => conditions),
      ...[scope.having, ...inner].map(conjunctsOf),
    ];
    return sets.flatMap((conditions) => periodsOf(conditions, timeOf)).map((period) => ({ ...period, scope }));
  });
}

/** The conditions that an expression sets apart from those of its scope. */
function innerConditionsOf(part: Expression): Expression[] {
  if (part.kind === 'or') return part.operands;
  if (part.kind === 'call' && part.filter) return [part.filter];
  // A CASE of several branches sorts rows into periods, and picks none.
  return part.kind === 'case' && part.branches.length === 1 ? part.branches.map(({ when }) => when) : [];
}

/** Whether a value is a time or a part of one, going by its type or its name. */
export function isTime(value: Expression): boolean {
  const isNamedSo = value.kind === 'column' && /year|month|quarter|week|period|season|yr|fy/i.test(value.name);
  return isNamedSo || looksLikeTime(value) || timeFormOf(value) !== undefined;
}

/** Whether a comparison sets a time against a constant or a latest one, and not just against another of the same row. */
export function limitsTime(part: Expression): boolean {
  if (part.kind !== 'comparison' || part.operator === 'is' || !inputsOf(part).some(isTime)) return false;
  const isFixed = (side: Expression) =>
    originsOf(side).length === 0 ||
    inputsOf(side).some((input) => input.kind === 'call' && /^(min|max)$/.test(input.name));
  return part.operands.some(isFixed);
}
