import { remembered } from '../../core/remembered.ts';
import type { TableColumn } from '../keys.ts';
import { isCall, partsOf } from './expression.ts';
import { expressionsOf, isOptional } from './scope.ts';
import type { Expression, Field, Scope, SortKey, Source } from './tree.ts';

/** A table's column, as one source of a query reads it. */
export interface Origin extends TableColumn {
  field: Field;
  source: Source;
}

/** Whether a scope gives one row for each row of its sources that meets its conditions, so that it only wraps them. */
export function passesRows({ kind, sources, isGrouped, isDistinct, distinctOn, limit, qualify }: Scope): boolean {
  return (
    kind === 'select' &&
    sources.length > 0 &&
    !isGrouped &&
    !isDistinct &&
    distinctOn.length === 0 &&
    !limit &&
    !qualify
  );
}

/** The scope that a source wraps, if its rows are just that scope's joined rows. */
export function wrappedBy({ query, modifier }: Source): Scope | undefined {
  return query && !modifier && passesRows(query) ? query : undefined;
}

/** The output that a name stands for, one step down. */
function definitionOf(expression: Expression): Expression | undefined {
  if (expression.kind === 'alias') return expression.output.expression;
  if (expression.kind === 'combined') return expression.parts.length === 1 ? expression.parts[0] : undefined;
  return expression.kind === 'column' ? expression.field?.output?.expression : undefined;
}

/** What an expression is, once names are followed through every alias, CTE and subquery in FROM. */
export function resolved(expression: Expression): Expression {
  const definition = definitionOf(expression);
  return definition ? resolved(definition) : expression;
}

/** The same, except that it stops at a subquery that groups or limits its rows. It is a value of the joined rows. */
export function inlined(expression: Expression): Expression {
  const stops = expression.kind === 'column' && !(expression.field && wrappedBy(expression.field.source));
  const definition = stops ? undefined : definitionOf(expression);
  return definition ? inlined(definition) : expression;
}

/** The stored column that an expression is, at any depth and under any name. */
export function originOf(expression: Expression | undefined): Origin | undefined {
  const last = expression && resolved(expression);
  const field = last?.kind === 'column' ? last.field : undefined;
  const { table } = field?.source ?? {};
  return field?.column && table && { field, source: field.source, table, column: field.column };
}

/** Every expression that a value is worked out from, through CTEs, subqueries and the arms of unions. */
export function inputsOf(expression: Expression): Expression[] {
  const inputs = new Set([expression]);
  for (const input of inputs) {
    const below = input.kind === 'combined' ? input.parts : (definitionOf(input) ?? []);
    const selected = input.kind === 'subquery' ? input.query.outputs.map((output) => output.expression) : [];
    for (const next of [input.operands, below, selected].flat()) inputs.add(next);
  }
  return [...inputs];
}

/** The stored columns that a value is worked out from, each once. */
export function originsOf(expression: Expression): Origin[] {
  const origins = inputsOf(expression).flatMap((input) => (definitionOf(input) ? [] : (originOf(input) ?? [])));
  return [...new Map(origins.map((origin) => [origin.field, origin])).values()];
}

/** The fields that a value of the joined rows reads. They belong to the leaves of `rowsOf`, or to an enclosing scope. */
export function fieldsOf(expression: Expression): Field[] {
  const parts = new Set([inlined(expression)]);
  for (const part of parts) for (const operand of part.operands) parts.add(inlined(operand));
  return [...new Set([...parts].flatMap((part) => (part.kind === 'column' ? (part.field ?? []) : [])))];
}

/**
 * The places where an expression's value is used as it is: itself, and each name for it in the scopes that read it. A
 * star that passes it on counts as a name.
 */
export function namesFor(expression: Expression): Expression[] {
  const names = new Set([expression]);
  for (const name of names) {
    const { scope } = name;
    if (!scope.outputs.some((output) => output.expression === name)) continue;
    const { reader } = scope;
    if (reader && 'subquery' in reader) names.add(reader.subquery);
    const above = reader && ('source' in reader ? reader.source.scope : 'union' in reader && reader.union);
    for (const other of [scope, above].flatMap((one) => (one ? expressionsOf(one) : []))) {
      if (definitionOf(other) === name || (other.kind === 'combined' && other.parts.includes(name))) names.add(other);
    }
  }
  return [...names];
}

/** Whether an expression can be NULL, going by the schema and the joins. In doubt, it can. */
export function mayBeNull(expression: Expression): boolean {
  switch (expression.kind) {
    case 'literal':
      return expression.value === null;
    case 'alias':
      return mayBeNull(expression.output.expression);
    case 'column': {
      const { field } = expression;
      if (!field || isOptional(field.source)) return true;
      if (field.output) return field.output.expression.scope.hasSubtotals || mayBeNull(field.output.expression);
      return !field.column?.notNull && !field.source.table?.primaryKey.includes(field.name);
    }
    case 'call':
      if (isCall(expression, 'coalesce', 'ifnull', 'nvl')) return expression.args.every(mayBeNull);
      if (isCall(expression, 'count', 'row_number', 'rank', 'dense_rank', 'ntile')) return false;
      if (expression.window || expression.filter || expression.name === 'nullif') return true;
      return (expression.isAggregate && expression.scope.groups.length === 0) || expression.args.some(mayBeNull);
    case 'case':
      return (
        !expression.otherwise ||
        [expression.otherwise, ...expression.branches.map(({ result }) => result)].some(mayBeNull)
      );
    case 'combined':
      return expression.parts.some(mayBeNull);
    case 'comparison':
      return expression.operator !== 'is' && expression.operands.some(mayBeNull);
    case 'exists':
      return false;
    case 'subquery':
    case 'unknown':
      return true;
    default:
      return expression.operands.some(mayBeNull);
  }
}

/** The scope that does the work, where this one only says `SELECT * FROM (…)`. */
export function unwrapped(scope: Scope): Scope {
  const [source, another] = scope.sources;
  const inner = scope.arms.length === 1 ? scope.arms[0] : !another && !source?.modifier && source?.query;
  if (!inner || scope.where || scope.order.length > 0 || scope.limit) return scope;
  const passesAll =
    scope.outputs.length === inner.outputs.length &&
    scope.outputs.every(({ expression }, at) => definitionOf(expression) === inner.outputs[at]?.expression);
  return passesAll && (scope.kind === 'union' || passesRows(scope)) ? unwrapped(inner) : scope;
}

/** How a scope's rows are sorted: by its own ORDER BY, or else by that of the one subquery whose rows it passes on. */
export function orderOf(scope: Scope): SortKey[] {
  const [source, another] = scope.sources;
  const inner = scope.arms.length === 1 ? scope.arms[0] : !another && !scope.isGrouped && source?.query;
  return scope.order.length === 0 && inner ? orderOf(inner) : scope.order;
}

/** Each query numbers its own values, so that a key stays short however deep the CTEs are. */
const numbersIn = remembered((_: object) => new Map<unknown, number>(), new WeakMap());

/** A number that is equal for two expressions of one query that give the same value, however each is written. */
export const keyOf: (expression: Expression) => number = remembered((written: Expression) => {
  const expression = inlined(written);
  const numbers = numbersIn(expression.scope.statement);
  const numbered = (identity: unknown) => remembered(() => numbers.size, numbers)(identity);
  if (expression.kind === 'column' && expression.field) return numbered(expression.field);
  const details = detailsOf(expression);
  return numbered(details ? JSON.stringify([expression.kind, details, expression.operands.map(keyOf)]) : expression);
}, new WeakMap());

/** What tells an expression from others of its kind with the same operands. Without any, it equals only itself. */
function detailsOf(expression: Expression): unknown[] | undefined {
  switch (expression.kind) {
    case 'literal':
      return [expression.type, expression.value];
    case 'call': {
      const { name, args, isDistinct, isAggregate, filter, window, scope } = expression;
      const frame = window && [
        window.partition.length,
        window.order.map((key) => key.isDescending),
        scope.statement.text(window.frame),
      ];
      // The same call combines other rows in another scope.
      return [name, args.length, isDistinct, filter !== undefined, frame, (isAggregate || window) && scope.span.from];
    }
    case 'cast':
      return [expression.typeName];
    case 'interval':
      return [expression.unit];
    case 'operation':
      return [expression.operator];
    case 'comparison':
      return [expression.operator, expression.isNegated, expression.quantifier];
    case 'column':
    case 'subquery':
    case 'exists':
    case 'combined':
    case 'unknown':
      return undefined;
    default:
      return [];
  }
}

export function isSameValue(a: Expression, b: Expression): boolean {
  return keyOf(a) === keyOf(b);
}

/** Whether an expression holds a call that combines rows, or a name for one in its own scope. */
export function hasAggregate(expression: Expression): boolean {
  return partsOf(expression).some((part) =>
    part.kind === 'alias'
      ? hasAggregate(part.output.expression)
      : part.kind === 'call' && part.isAggregate && !part.window,
  );
}
