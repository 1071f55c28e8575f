import type { Call, Expression, Literal, ValueType } from './tree.ts';

/** An expression and all that is inside it, outermost first. Subqueries are not entered. */
export function partsOf(expression: Expression): Expression[] {
  const parts = new Set([expression]);
  // A set's iterator also visits what is added while it runs.
  for (const part of parts) for (const operand of part.operands) parts.add(operand);
  return [...parts];
}

/** The expressions that hold this one, innermost first. */
export function ancestorsOf({ parent }: Expression): Expression[] {
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}

/** The parts of a condition that must all be true. */
export function conjunctsOf(condition: Expression | undefined): Expression[] {
  if (!condition) return [];
  return condition.kind === 'and' ? condition.operands.flatMap(conjunctsOf) : [condition];
}

export function isCall<Name extends string>(
  expression: Expression | undefined,
  ...names: Name[]
): expression is Call & { name: Name } {
  return expression?.kind === 'call' && names.some((name) => name === expression.name);
}

export function isOperation(expression: Expression | undefined, ...operators: string[]): boolean {
  return expression?.kind === 'operation' && operators.includes(expression.operator);
}

export function isNull(expression: Expression | undefined): boolean {
  return expression?.kind === 'literal' && expression.value === null;
}

/** The constant that an expression is, with or without casts. */
export function literalOf(expression: Expression | undefined): Literal | undefined {
  if (expression?.kind === 'cast') return literalOf(expression.operand);
  return expression?.kind === 'literal' ? expression : undefined;
}

/** The value of a constant that is written as a number. */
export function numberOf(expression: Expression | undefined): number | undefined {
  const literal = literalOf(expression);
  return literal && isNumeric(literal.type) ? Number(literal.value) : undefined;
}

/** The value of a constant that is written as a string. */
export function textOf(expression: Expression | undefined): string | undefined {
  const literal = literalOf(expression);
  return literal?.type === 'text' ? (literal.value ?? undefined) : undefined;
}

export function isNumeric(type: ValueType): boolean {
  return type === 'integer' || type === 'decimal' || type === 'float';
}
