import { remembered } from '../../core/remembered.ts';
import { enforcedKeyOf, identityOf } from '../keys.ts';
import { conjunctsOf, isCall, isNull, numberOf } from './expression.ts';
import { fieldsOf, inlined, keyOf, wrappedBy } from './lineage.ts';
import { expressionsOf, isOptional, isWithin, scopesIn } from './scope.ts';
import type { Call, Expression, Field, Scope, Source } from './tree.ts';

/** A scope's joined rows, before any grouping, with each CTE and subquery that only wraps other sources opened up. */
export interface Rows {
  /** Tables, functions, and the subqueries that group, limit or combine their rows. */
  leaves: Source[];
  conditions: Condition[];
}

export interface Condition {
  expression: Expression;
  /** Set where the condition keeps no row out, and only decides what matches in this source's outer join. */
  matching?: Source;
}

export const rowsOf: (scope: Scope) => Rows = remembered((scope: Scope) => {
  const rows: Rows = { leaves: [], conditions: [] };
  for (const source of scope.sources) {
    const isFilter = source.join === 'semi' || source.join === 'anti';
    const wrapped = isFilter ? undefined : wrappedBy(source);
    const inner = wrapped ? rowsOf(wrapped) : { leaves: isFilter ? [] : [source], conditions: [] };
    const around = isOptional(source) ? source : undefined;
    const matching = /^(inner|asof)$/.test(source.join) ? undefined : source;
    rows.leaves.push(...inner.leaves);
    rows.conditions.push(
      ...inner.conditions.map((condition) => ({ ...condition, matching: condition.matching ?? around })),
      ...source.conditions.map((expression) => ({ expression, matching })),
    );
  }
  rows.conditions.push(...conjunctsOf(scope.where).map((expression) => ({ expression })));
  return rows;
}, new WeakMap());

/** The conditions that every one of a scope's joined rows meets. */
export function requiredOf(scope: Scope): Expression[] {
  return rowsOf(scope).conditions.flatMap(({ expression, matching }) => (matching ? [] : expression));
}

/** The sources through which a scope reads a source further down, from its own to that one. Empty if it does not. */
export function pathTo(source: Source, scope: Scope): Source[] {
  if (source.scope === scope) return [source];
  const { reader } = source.scope;
  const above = reader && 'source' in reader ? pathTo(reader.source, scope) : [];
  return above.length > 0 ? [...above, source] : [];
}

function isReadThrough(source: Source, through: Source): boolean {
  return pathTo(source, through.scope)[0] === through;
}

/** What is fixed to start with. */
export interface Given {
  values?: Expression[];
  leaves?: Source[];
  /** Lets a table's id count as its key although none is declared. Each such table is added to this set. */
  presumed?: Set<Source>;
}

export interface Known {
  has(expression: Expression): boolean;
  hasField(field: Field): boolean;
  hasRow(leaf: Source): boolean;
  /** At most one of the joined rows agrees with what was given. */
  isOneRow: boolean;
}

/** What has just one value among a scope's joined rows once some values or rows are fixed, by keys and joins alone. */
export function knownFrom(scope: Scope, { values = [], leaves: fixed = [], presumed }: Given): Known {
  const { leaves, conditions } = rowsOf(scope);
  const keys = new Set<number>();
  const fields = new Set<Field>();
  const rows = new Set(fixed);
  // A column of an enclosing query has one value for each run of this one.
  const hasField = (field: Field) =>
    fields.has(field) || rows.has(field.source) || !isWithin(field.source.scope, scope);
  function has(written: Expression): boolean {
    const expression = inlined(written);
    if (keys.has(keyOf(expression))) return true;
    if (expression.kind === 'column') return expression.field !== undefined && hasField(expression.field);
    if ('query' in expression) return outerFieldsOf(expression.query).every(hasField);
    const varies =
      expression.kind === 'call' && (expression.isAggregate || expression.window || /^rand/.test(expression.name));
    return !varies && expression.kind !== 'row' && expression.operands.every(has);
  }
  function learn(written: Expression): void {
    const expression = inlined(written);
    keys.add(keyOf(expression));
    if (expression.kind === 'column' && expression.field) fields.add(expression.field);
  }
  values.forEach(learn);
  // Each value or row that becomes known may fix others, so this goes on until a round adds nothing.
  for (let before = -1; before < keys.size + rows.size; ) {
    before = keys.size + rows.size;
    for (const { expression, matching } of conditions) {
      for (const [from, to] of equalSides(expression)) {
        // A row that an outer join keeps without a match need not have the value that the ON clause asks for.
        const isBound =
          !matching || fieldsOf(from).length > 0 || fieldsOf(to).every(({ source }) => isReadThrough(source, matching));
        if (isBound && has(from) && !has(to)) learn(to);
      }
      const first = firstOfPartition(expression);
      if (first?.window?.partition.every(has)) for (const leaf of rowsOf(first.scope).leaves) rows.add(leaf);
    }
    for (const leaf of leaves) {
      const isLookUp =
        leaf.join === 'asof' &&
        leaf.scope.sources.slice(0, leaf.scope.sources.indexOf(leaf)).every((one) => rows.has(one));
      if (rows.has(leaf)) continue;
      if (isLookUp || isKeyAmong(leaf.fields.filter(hasField), leaf, conditions, presumed)) rows.add(leaf);
    }
  }
  return { has, hasField, hasRow: (leaf) => rows.has(leaf), isOneRow: leaves.every((leaf) => rows.has(leaf)) };
}

/** Whether some of a leaf's fields are enough to tell its rows apart, among the joined rows that meet the conditions. */
function isKeyAmong(known: Field[], leaf: Source, conditions: Condition[], presumed?: Set<Source>): boolean {
  const { table, query, call } = leaf;
  const outputs = known.flatMap(({ output }) => output?.expression ?? []);
  if (query) return isUniqueBy(query, outputs, presumed);
  if (!table) return isCall(call, 'generate_series', 'range') && known.length > 0;

  const hasColumn = (wanted: string) => known.some(({ column }) => column?.name === wanted);
  const primaryKey = enforcedKeyOf(table);
  if (primaryKey.length > 0 && primaryKey.every(hasColumn)) return true;
  // A unique key does not tell apart the rows that have NULL in it, which GROUP BY and ORDER BY take for equal.
  const hasValue = (wanted: string) =>
    known.some((field) => field.column?.name === wanted && hasNoNulls(field, conditions));
  if (table.uniqueKeys?.some((key) => key.every(hasValue))) return true;

  const identity = identityOf(table);
  if (!presumed || !identity || !hasColumn(identity.name)) return false;
  presumed.add(leaf);
  return true;
}

/** Whether the joined rows hold none of a table's rows that have NULL in a column. */
function hasNoNulls(field: Field, conditions: Condition[]): boolean {
  const keepsNullsOut = ({ expression, matching }: Condition) =>
    (!matching || (matching.join === 'left' && isReadThrough(field.source, matching))) &&
    neverNullUnder(expression)
      .map(inlined)
      .some((value) => value.kind === 'column' && value.field === field);
  return field.column?.notNull || conditions.some(keepsNullsOut);
}

/** The values that cannot be NULL where a condition is true: both sides of `a = b`, and the `a` of `a IS NOT NULL`. */
function neverNullUnder(condition: Expression): Expression[] {
  if (condition.kind !== 'comparison' || condition.operator !== 'is')
    return equalSides(condition).map(([side]) => side);
  return condition.isNegated && isNull(condition.right[0]) ? [condition.left] : [];
}

/** Both ways to read `a = b`. */
export function equalSides(condition: Expression): [Expression, Expression][] {
  if (condition.kind !== 'comparison' || condition.isNegated || condition.quantifier) return [];
  const { operator, left, right } = condition;
  const [only, second] = right;
  const isEquality = operator === '=' || operator === 'is' || (operator === 'in' && only?.kind === 'literal');
  return isEquality && only && !second
    ? [
        [left, only],
        [only, left],
      ]
    : [];
}

/** The `row_number()` of which a condition keeps one row in each partition, as `place = 1` does. */
function firstOfPartition(condition: Expression): Call | undefined {
  if (condition.kind !== 'comparison' || condition.isNegated) return undefined;
  const place = inlined(condition.left);
  const bound = numberOf(condition.right[0]);
  const keepsOne =
    condition.operator === '=' ||
    (condition.operator === '<=' && bound === 1) ||
    (condition.operator === '<' && bound === 2);
  return isCall(place, 'row_number') && keepsOne ? place : undefined;
}

/** Whether at most one of the rows that a scope gives can have the same values for these expressions of that scope. */
export function isUniqueBy(scope: Scope, values: Expression[], presumed?: Set<Source>): boolean {
  const keepsOne = (scope.limit?.count ?? 2) <= 1 && !scope.limit?.keepsTies;
  return keepsOne || isUniqueBeforeLimit(scope, values, presumed);
}

/** The same for the rows that it would give without its LIMIT. */
export function isUniqueBeforeLimit(scope: Scope, values: Expression[], presumed?: Set<Source>): boolean {
  const outputs = scope.outputs.map(({ expression }) => expression);
  if (scope.kind !== 'select') {
    const removesRepeats = scope.operators.length > 0 && !scope.operators.at(-1)?.includes('all');
    const isOneRow =
      scope.kind === 'values' && outputs.every((value) => value.kind === 'combined' && value.parts.length === 1);
    return isOneRow || (removesRepeats && outputs.every((output) => values.includes(output)));
  }
  const known = knownFrom(scope, { values, presumed });
  const ranked = conjunctsOf(scope.qualify).flatMap((condition) => firstOfPartition(condition)?.window ?? []);
  const grains = [
    ...(scope.isGrouped ? [scope.groups] : []),
    ...(scope.isDistinct ? [outputs] : []),
    ...(scope.distinctOn.length > 0 ? [scope.distinctOn] : []),
    ...ranked.map(({ partition }) => partition),
  ];
  return known.isOneRow || grains.some((grain) => grain.every(known.has));
}

/**
 * The fewest leaves whose rows tell a scope's joined rows apart, which is what one of those rows stands for. For
 * `orders JOIN customers JOIN lines` it is `lines`. Two or more mean that their rows are paired with each other.
 */
export function grainOf(scope: Scope, presumed = new Set<Source>()): Source[] {
  let grain = rowsOf(scope).leaves;
  for (const leaf of grain.toReversed()) {
    const rest = grain.filter((other) => other !== leaf);
    if (rest.length > 0 && knownFrom(scope, { leaves: rest, presumed }).isOneRow) grain = rest;
  }
  return grain;
}

/** The fields of enclosing scopes that a subquery reads. It is correlated if there are any. */
export function outerFieldsOf(scope: Scope): Field[] {
  return scope.outer ? allFieldsOf(scope).filter(({ source }) => !isWithin(source.scope, scope)) : [];
}

const allFieldsOf = remembered(
  (scope: Scope) =>
    scopesIn(scope)
      .flatMap(expressionsOf)
      .flatMap((part) => (part.kind === 'column' ? (part.field ?? []) : [])),
  new WeakMap(),
);
