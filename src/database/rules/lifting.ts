import { RE2JS } from 're2js';
import type { BoundQuery } from '../../sql/bind/bind-query.ts';
import { ancestorsOf, conjunctsOf, isCall, isNull, isNumeric, numberOf, partsOf } from '../../sql/query/expression.ts';
import { fieldsOf, originOf } from '../../sql/query/lineage.ts';
import { clauseOf, readerOf } from '../../sql/query/scope.ts';
import type { Comparison, Expression } from '../../sql/query/tree.ts';
import type { Column } from '../../sql/schema.ts';

// A rule is lifted when a query plainly asks for rows that it leaves out. Whether it does is found by trying values of
// one column on both conditions. Under `status <> 'void'`, `status = 'void'` asks for such rows, and `status <> 'paid'`
// does not.

type Value = string | number | null;
/** Undefined stands for what cannot be worked out here. */
type Outcome = Value | undefined;

/** What a query asks of one column: the values that pass, and those among them that it names. */
interface Ask {
  passes(value: Value): boolean;
  named: Value[];
}

/** `rule` is `SELECT … FROM table WHERE condition`, bound to the same schema as `query`. */
export function asksForRowsLeftOut(query: BoundQuery, rule: BoundQuery): boolean {
  return conjunctsOf(rule.root.where).some((condition) => {
    const [column, another] = new Set(partsOf(condition).flatMap((part) => columnOf(part) ?? []));
    if (!column || another) return false;
    const asks = query.expressions.flatMap(
      (use) => (use.kind === 'column' && columnOf(use) === column && askOf(use)) || [],
    );
    return asks.some(({ passes, named }) => {
      const own = constantsIn(condition);
      // A NULL may only be that of an outer join, unless the rule itself is about NULL.
      const tried = [0, 1, 'other', ...[...own, ...named].flatMap(nearby)].filter(
        (value) => value !== null || own.includes(null),
      );
      const asked = tried.filter(passes);
      const isLeftOut = (value: Value) => truthOf(condition, value) === 0 || truthOf(condition, value) === null;
      return (
        asked.some((value) => named.includes(value) && isLeftOut(value)) ||
        (asked.some(isLeftOut) && !asked.some((value) => truthOf(condition, value) === 1))
      );
    });
  });
}

function columnOf(expression: Expression): Column | undefined {
  return expression.kind === 'column' ? originOf(expression)?.column : undefined;
}

/** What one use of a column asks for. Undefined where it is only listed, grouped or sorted, or its rows are ruled out. */
function askOf(use: Expression): Ask | undefined {
  let test = use;
  while (test.parent && isComputedFromOne(test.parent)) test = test.parent;
  const { parent: user } = test;
  if (user?.kind === 'call' && user.isAggregate && user.args.includes(test)) {
    // `max(deleted_at)` is about the rows that have a value there, and `sum(is_test)` about those that have no zero.
    const skipped = isCall(user, 'sum', 'avg', 'count_if', 'countif', 'bool_or') ? [null, 0] : [null];
    return { passes: (value) => !skipped.some((one) => one === value), named: [] };
  }

  if (user?.kind === 'comparison') test = user;
  const named = test.kind === 'comparison' ? constantsIn(test) : [1];
  while (test.parent?.kind === 'not') test = test.parent;
  if (!isCondition(test) || isNegated(test)) return undefined;
  // Where a function hides which values pass, as in `year(deleted_at) = 2026`, any may that is not ruled out.
  const isKnown = truthOf(test, 1) !== undefined;
  return isKnown
    ? { passes: (value) => truthOf(test, value) === 1, named }
    : { passes: (value) => value !== null || (truthOf(test, value) !== 0 && truthOf(test, value) !== null), named: [] };
}

function isComputedFromOne(expression: Expression): boolean {
  const isPlainCall = expression.kind === 'call' && !expression.isAggregate && !expression.window;
  const isComputed = isPlainCall || expression.kind === 'cast' || expression.kind === 'operation';
  return isComputed && partsOf(expression).filter(({ kind }) => kind === 'column').length === 1;
}

/** Whether a test picks rows: in a clause, or for an aggregate to count. One that only labels them does not. */
function isCondition(test: Expression): boolean {
  const { parent } = test;
  if (!parent) return /^(where|from|having|qualify)$/.test(clauseOf(test) ?? '') && !findsRowsWithoutMatch(test);
  if (parent.kind === 'case') {
    const result = parent.branches.find(({ when }) => when === test)?.result;
    const isAggregated = ancestorsOf(parent).some((one) => one.kind === 'call' && one.isAggregate);
    return isAggregated && result !== undefined && !isNull(result) && numberOf(result) !== 0;
  }
  return parent.kind === 'call' ? parent.isAggregate : /^(and|or)$/.test(parent.kind) && isCondition(parent);
}

/** Whether a test is part of `LEFT JOIN t ON … WHERE t.id IS NULL`, which rules out the rows that pass it. */
function findsRowsWithoutMatch(test: Expression): boolean {
  const { sources, where } = test.scope;
  const joined = sources.find(
    ({ join, conditions }) => join === 'left' && conditions.some((one) => partsOf(test).includes(one)),
  );
  return conjunctsOf(where).some(
    (one) =>
      one.kind === 'comparison' &&
      one.operator === 'is' &&
      !one.isNegated &&
      isNull(one.right[0]) &&
      fieldsOf(one.left).some(({ source }) => source === joined),
  );
}

/** Whether the rows that pass a test are those to leave out, as in `id NOT IN (SELECT id FROM t WHERE is_test)`. */
function isNegated(test: Expression): boolean {
  const negations = ancestorsOf(test).filter(
    (one) => one.kind === 'not' || (one.kind === 'comparison' && one.isNegated),
  );
  let outer: Expression | undefined;
  for (let scope: typeof test.scope | undefined = test.scope; scope && !outer; scope = readerOf(scope)) {
    if (scope.reader && 'subquery' in scope.reader) outer = scope.reader.subquery;
  }
  return (negations.length % 2 === 1) !== (outer !== undefined && isNegated(outer));
}

function constantsIn(condition: Expression): Value[] {
  return partsOf(condition).flatMap((part) => (part.kind === 'literal' ? [evaluate(part, null) ?? null] : []));
}

/** A value, and others just below and above it. A pattern also gives a text that matches it. */
function nearby(value: Value): Value[] {
  if (typeof value === 'string') return [value, value.slice(0, -1), `${value}~`, value.replaceAll('%', '')];
  return value === null ? [null] : [value, value - 0.5, value + 0.5];
}

/** 1, 0 or NULL. */
function truthOf(condition: Expression, column: Value): Outcome {
  const value = evaluate(condition, column);
  return typeof value === 'string' ? undefined : value && 1;
}

/** An expression's value, where the one column in it has this value. True and false are 1 and 0. */
function evaluate(expression: Expression, column: Value): Outcome {
  switch (expression.kind) {
    case 'column':
      return column;
    case 'literal':
      if (expression.type === 'boolean') return Number(expression.value === 'true');
      return expression.value !== null && isNumeric(expression.type) ? Number(expression.value) : expression.value;
    case 'cast':
      return evaluate(expression.operand, column);
    case 'call': {
      const values = expression.args.map((argument) => evaluate(argument, column));
      if (isCall(expression, 'coalesce', 'ifnull', 'nvl'))
        return values.every((value) => value === null) ? null : values.find((value) => value !== null);
      if (values.includes(null)) return null;
      // SQLite's `date('now')` and `date(x, '+1 day')` give another day than their first argument.
      const keepsValue = isCall(expression, 'lower', 'upper', 'date') && values.length === 1 && values[0] !== 'now';
      return keepsValue ? values[0] : undefined;
    }
    case 'operation':
      return expression.operands.some((operand) => evaluate(operand, column) === null) ? null : undefined;
    case 'not':
    case 'and':
    case 'or': {
      const values = expression.operands.map((operand) => truthOf(operand, column));
      if (expression.kind === 'not') return negated(values[0]);
      return expression.kind === 'or' ? anyOf(values) : negated(anyOf(values.map(negated)));
    }
    case 'comparison':
      return expression.isNegated ? negated(compare(expression, column)) : compare(expression, column);
    default:
      return undefined;
  }
}

function compare({ operator, left, right }: Comparison, column: Value): Outcome {
  const value = evaluate(left, column);
  const others = right.map((one) =>
    partsOf(one).some(({ kind }) => kind === 'column') ? undefined : evaluate(one, column),
  );
  const [first, second] = others;
  if (operator === 'is') return value === undefined || first === undefined ? undefined : Number(value === first);
  if (value === null || value === undefined) return value;
  if (operator === 'in') return anyOf(others.map((other) => holds('=', value, other)));
  if (operator === 'between') return negated(anyOf([holds('<', value, first), holds('>', value, second)]));
  return holds(operator, value, first);
}

/** Case is ignored, as some engines ignore it. */
function holds(operator: Comparison['operator'], value: string | number, other: Outcome): Outcome {
  if (other === null || other === undefined) return other;
  const [a, b] =
    typeof value === 'number' && typeof other === 'number'
      ? [value, other]
      : [String(value).toLowerCase(), String(other).toLowerCase()];
  if (operator === 'like' || operator === 'ilike') return Number(matchesLike(String(a), String(b)));
  const results: Partial<Record<typeof operator, boolean>> = {
    '=': a === b,
    '<': a < b,
    '<=': a <= b,
    '>': a > b,
    '>=': a >= b,
  };
  return operator in results ? Number(results[operator]) : undefined;
}

function matchesLike(text: string, pattern: string): boolean {
  const escaped = pattern.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return RE2JS.compile(escaped.replaceAll('%', '.*').replaceAll('_', '.'), RE2JS.DOTALL).matches(text);
}

function negated(truth: Outcome): Outcome {
  return typeof truth === 'number' ? 1 - truth : truth;
}

function anyOf(truths: Outcome[]): Outcome {
  if (truths.includes(1)) return 1;
  return truths.includes(undefined) ? undefined : truths.includes(null) ? null : 0;
}
