import { isCall, isOperation } from '../../sql/query/expression.ts';
import { isSameValue } from '../../sql/query/lineage.ts';
import { lengthOf, looksLikeTime } from '../../sql/query/times.ts';
import type { Expression, Scope } from '../../sql/query/tree.ts';
import { bare, type Voice, valueWords } from './voice.ts';

// Lists of dates or numbers that a query makes up, so that a month with no sales still gets a row.

export interface Series {
  /** What one of its items is, such as "month" or "number". */
  unit: string;
  from?: Expression;
  to: Expression;
  step?: Expression;
  includesEnd: boolean;
}

function unitOf(start: Expression | undefined, step: Expression | undefined): string {
  return (step && lengthOf(step)?.[0]?.unit) ?? (start && looksLikeTime(start) ? 'date' : 'number');
}

/** The series that a call of `generate_series` or `range` makes, with or without casts and `unnest`. */
export function seriesOf(value: Expression): Series | undefined {
  const [first, second, step] = value.operands;
  if (!first) return undefined;
  if (value.kind === 'cast' || isCall(value, 'unnest')) return seriesOf(first);
  if (!isCall(value, 'generate_series', 'range')) return undefined;
  const includesEnd = value.name !== 'range';
  return { unit: unitOf(first, step), from: second && first, to: second ?? first, step, includesEnd };
}

export function seriesWords({ unit, from, to, step, includesEnd }: Series, voice: Voice): string {
  const length = step ? bare(valueWords(step, voice)) : '1';
  const end = `${includesEnd ? 'to' : 'until just before'} ${valueWords(to, voice)}`;
  return `every ${unit} from ${from ? valueWords(from, voice) : 0} ${end}${/^1( |$)/.test(length) ? '' : `, in steps of ${length}`}`;
}

/** The series that a recursive query makes by adding a step to its one value for as long as that is under a bound. */
function recursiveSeriesOf({ arms: [start, next, third] }: Scope): Series | undefined {
  const [leaf, another] = next?.sources ?? [];
  const readsItself = leaf?.cte && !leaf.query && !another;
  if (!start || !next || third || !readsItself || start.outputs.length > 1 || start.sources.length > 0) return;
  const [from, moved] = [start, next].map(({ outputs }) => outputs[0]?.expression);
  const [value, step, more] = moved?.operands ?? [];
  const { where } = next;
  const isStep = (isOperation(moved, '+') || isCall(moved, 'date', 'date_add')) && value?.kind === 'column' && !more;
  if (!from || !moved || !isStep || where?.kind !== 'comparison' || where.isNegated || !where.right[0])
    return undefined;
  const testsNext = isSameValue(where.left, moved);
  const isBounded = testsNext ? /^<=?$/.test(where.operator) : where.operator === '<' && isSameValue(where.left, value);
  return isBounded
    ? { unit: unitOf(from, step), from, to: where.right[0], step, includesEnd: !testsNext || where.operator === '<=' }
    : undefined;
}

/** The series that a scope gives, if it does nothing else. */
export function madeSeriesOf(scope: Scope): Series | undefined {
  const [only, another] = scope.outputs;
  if (!only || another || scope.where || scope.limit) return undefined;
  if (scope.kind === 'union') return recursiveSeriesOf(scope);
  return scope.sources.length === 0 ? seriesOf(only.expression) : undefined;
}
