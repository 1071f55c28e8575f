import { bindQuery } from '../sql/bind/bind-query.ts';
import { isCall, numberOf } from '../sql/query/expression.ts';
import type { Expression } from '../sql/query/tree.ts';
import type { Measure, Metric } from './definitions.ts';
import { metricError } from './language/calls.ts';
import { aggregation } from './read/measures.ts';
import type { SemanticLayer } from './semantic-layer.ts';

/** A measure whose values for the segments of a period add up to its total, and the weight that it has in a sum. */
export interface Term {
  measure: Measure;
  weight: number;
}

/** A metric as a weighted sum of measures or, if it has a denominator, as one such sum over another. */
export interface Components {
  numerator: Term[];
  denominator?: Term[];
}

/** Throws a `QueryError` for a metric that is neither, since no share of its change belongs to a segment. */
export function componentsOf(layer: SemanticLayer, metric: Metric): Components {
  const components = split(layer, metric, []);
  if (components) return components;
  throw metricError(
    `${metric.name} is not a sum, a count, an average or a ratio of those, so its change cannot be divided among segments.`,
  );
}

function split(layer: SemanticLayer, metric: Metric, filters: string[]): Components | undefined {
  if (metric.kind === 'simple')
    return measureComponents({ ...metric.measure, filters: [...metric.measure.filters, ...filters] });
  if (metric.kind !== 'derived' || metric.inputs.some(({ offset, offsetToGrain }) => offset || offsetToGrain))
    return undefined;
  const inputNamed = (name: string) => {
    const input = metric.inputs.find(({ alias }) => alias === name.toLowerCase());
    return input && split(layer, layer.input(input.metric), [...filters, ...metric.filters, ...input.filters]);
  };
  const [output] = bindQuery(`SELECT ${metric.formula}`, layer.schema).root.outputs;
  return formulaComponents(output?.expression, (part) => (part.kind === 'column' ? inputNamed(part.name) : undefined));
}

/** The components of a sum, an average or a count of different things. */
export function measureComponents(measure: Measure): Components | undefined {
  const only = (changes: Partial<Measure>) => [{ measure: { ...measure, ...changes }, weight: 1 }];
  if (measure.aggregate === 'sum' || measure.aggregate === 'count_distinct') return { numerator: only({}) };
  if (measure.aggregate !== 'average') return undefined;
  return { numerator: only({ aggregate: 'sum' }), denominator: only(aggregation('count', measure.sql)) };
}

type InputOf = (part: Expression) => Components | undefined;

/** The components of some arithmetic. `inputOf` gives those of each column or call in it. */
export function formulaComponents(formula: Expression | undefined, inputOf: InputOf): Components | undefined {
  const value = evaluate(formula, inputOf);
  return typeof value === 'number' ? undefined : value;
}

type Value = Components | number | undefined;

function evaluate(expression: Expression | undefined, inputOf: InputOf): Value {
  if (expression?.kind === 'cast' && expression.type !== 'integer') return evaluate(expression.operand, inputOf);
  if (isCall(expression, 'coalesce', 'ifnull', 'nullif'))
    return numberOf(expression.args[1]) === 0 ? evaluate(expression.args[0], inputOf) : undefined;
  if (expression?.kind !== 'operation') return numberOf(expression) ?? (expression && inputOf(expression));
  const [first, ...others] = expression.operands.map((operand) => evaluate(operand, inputOf));
  if (others.length === 0) return expression.operator === '-' ? combine('*', first, -1) : undefined;
  return others.reduce((left, right) => combine(expression.operator, left, right), first);
}

function combine(operator: string, left: Value, right: Value): Value {
  if (left === undefined || right === undefined) return undefined;
  if (typeof right === 'number') {
    if (typeof left !== 'number' && (operator === '+' || operator === '-'))
      return combine('+', operator === '+' ? right : -right, left);
    const factor = operator === '*' ? right : operator === '/' ? 1 / right : Number.NaN;
    if (!Number.isFinite(factor)) return undefined;
    return typeof left === 'number' ? left * factor : { ...left, numerator: scaled(left.numerator, factor) };
  }
  if (typeof left === 'number') {
    if (operator === '*') return combine(operator, right, left);
    // `1 - a / b` is `(b - a) / b`.
    const whole =
      right.denominator &&
      combine(operator, { numerator: scaled(right.denominator, left) }, { numerator: right.numerator });
    return typeof whole === 'object' && !whole.denominator ? { ...whole, denominator: right.denominator } : undefined;
  }
  if (left.denominator || right.denominator) return undefined;
  if (operator === '/') return { numerator: left.numerator, denominator: right.numerator };
  if (operator !== '+' && operator !== '-') return undefined;
  return { numerator: [...left.numerator, ...scaled(right.numerator, operator === '+' ? 1 : -1)] };
}

function scaled(terms: Term[], factor: number): Term[] {
  return terms.map(({ measure, weight }) => ({ measure, weight: weight * factor }));
}
