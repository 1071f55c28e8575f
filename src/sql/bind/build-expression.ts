import type { Dialect } from '../dialect.ts';
import { literalOf } from '../query/expression.ts';
import type { Comparator, Expression, Scope, ValueType } from '../query/tree.ts';
import type { Span } from '../statement.ts';
import { callType, commonType, operationType, typeNamed } from './value-type.ts';

type Derived = 'span' | 'outerSpan' | 'scope' | 'type' | 'operands';
/** What has to be given for each kind of expression. The rest is worked out. */
type Parts<Kind = Expression> = Kind extends Expression
  ? Omit<Kind, Derived> & { type?: ValueType; operands?: Expression[] }
  : never;

/** Makes a node, with its operands, its type and its operands' links back to it. */
export function buildExpression(scope: Scope, span: Span, parts: Parts): Expression {
  const operands = parts.operands ?? operandsOf(parts).filter((operand) => operand !== undefined);
  const type = parts.type ?? typeOf({ ...parts, operands }, scope.statement.dialect);
  const expression: Expression = { ...parts, span, outerSpan: span, scope, type, operands };
  for (const operand of operands) operand.parent = expression;
  if ('query' in expression) expression.query.reader = { subquery: expression };
  return expression;
}

function operandsOf(parts: Parts): (Expression | undefined)[] {
  switch (parts.kind) {
    case 'call': {
      const keys = [...parts.order, ...(parts.window?.order ?? [])].map(({ expression }) => expression);
      return [...parts.args, parts.filter, ...(parts.window?.partition ?? []), ...keys];
    }
    case 'cast':
      return [parts.operand];
    case 'interval':
      return [parts.amount];
    case 'comparison':
      return [parts.left, ...parts.right, parts.escape];
    case 'case':
      return [...parts.branches.flatMap(({ when, result }) => [when, result]), parts.otherwise];
    default:
      return [];
  }
}

function typeOf(parts: Parts & { operands: Expression[] }, dialect: Dialect): ValueType {
  switch (parts.kind) {
    case 'column':
      return parts.field?.type ?? 'unknown';
    case 'alias':
      return parts.output.expression.type;
    case 'call':
      return callType(parts);
    case 'cast':
      return typeNamed(parts.typeName);
    case 'operation':
      return operationType(parts, dialect);
    case 'case':
      return commonType([...parts.branches.map(({ result }) => result), ...(parts.otherwise ? [parts.otherwise] : [])]);
    case 'subquery':
      return parts.query.outputs[0]?.expression.type ?? 'unknown';
    case 'combined':
      return commonType(parts.parts);
    case 'interval':
    case 'list':
      return parts.kind;
    case 'and':
    case 'or':
    case 'not':
    case 'comparison':
    case 'exists':
      return 'boolean';
    default:
      return 'unknown';
  }
}

const MIRRORS: Partial<Record<Comparator, Comparator>> = { '=': '=', '<': '>', '<=': '>=', '>': '<', '>=': '<=' };

/** The parts of a comparison in its normal form, which has a constant on the right. */
export function comparisonParts(left: Expression, operator: Comparator, right: Expression[], isNegated = false): Parts {
  const [only] = right;
  const mirror = MIRRORS[operator];
  const isBackwards = mirror && only && isConstant(left) && !isConstant(only);
  return isBackwards
    ? { kind: 'comparison', left: only, operator: mirror, right: [left], isNegated }
    : { kind: 'comparison', left, operator, right, isNegated };
}

function isConstant(expression: Expression): boolean {
  if (literalOf(expression)) return true;
  const isComputed = /^(call|cast|interval|operation)$/.test(expression.kind);
  const readsRows = expression.kind === 'call' && (expression.isAggregate || expression.window !== undefined);
  return isComputed && !readsRows && expression.operands.every(isConstant);
}

export type { Parts as ExpressionParts };
