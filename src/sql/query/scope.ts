import type { Clause } from '../select-clauses.ts';
import type { Span } from '../statement.ts';
import { partsOf } from './expression.ts';
import type { Expression, Scope, Source } from './tree.ts';

/** Each expression that stands by itself in one of a scope's clauses. */
export function clauseExpressions(scope: Scope): Expression[] {
  const { sources, outputs, where, groups, having, qualify, distinctOn, order, limit } = scope;
  const values = outputs.flatMap(({ expression }) =>
    scope.kind === 'values' && expression.kind === 'combined' ? expression.parts : expression,
  );
  const all = [
    ...sources.flatMap(({ call, conditions }) => [call, ...conditions]),
    ...[where, ...values, ...groups, having, qualify, ...distinctOn],
    ...order.map(({ expression }) => expression),
    limit?.expression,
  ];
  return [...new Set(all.filter((expression) => expression !== undefined))];
}

/** Every expression of a scope at any depth, without those of its subqueries. */
export function expressionsOf(scope: Scope): Expression[] {
  return [...new Set(clauseExpressions(scope).flatMap(partsOf))];
}

/** A scope and all those within it, with each after those that it reads. */
export function scopesIn(scope: Scope): Scope[] {
  const inner = [
    ...scope.arms,
    ...scope.sources.flatMap(({ query }) => query ?? []),
    ...expressionsOf(scope).flatMap((part) => ('query' in part ? part.query : [])),
  ];
  return [...inner.flatMap(scopesIn), scope];
}

/** The scope that takes this one's rows. */
export function readerOf({ reader }: Scope): Scope | undefined {
  if (!reader) return undefined;
  return 'union' in reader ? reader.union : 'source' in reader ? reader.source.scope : reader.subquery.scope;
}

/** Whether `inner` is `outer`, or is read by it at any depth. */
export function isWithin(inner: Scope | undefined, outer: Scope): boolean {
  return inner !== undefined && (inner === outer || isWithin(readerOf(inner), outer));
}

/** The clause of its own scope in which an expression stands. */
export function clauseOf({ scope, span }: Expression): Clause | undefined {
  const holds = (clause: Span | undefined) => clause && clause.from <= span.from && span.from < clause.to;
  const clauses = ['list', 'from', 'where', 'group', 'having', 'qualify', 'order'] as const;
  return clauses.find((clause) => holds(scope.clauses[clause]));
}

/** Whether an outer join can give a row in which all of this source's columns are NULL. */
export function isOptional(source: Source): boolean {
  const { sources } = source.scope;
  const later = sources.slice(sources.indexOf(source) + 1);
  return /^(left|full|positional)$/.test(source.join) || later.some(({ join }) => join === 'right' || join === 'full');
}

/** The source, which is this one or a subquery that holds it, whose outer join can make this one's columns NULL. */
export function outerJoinOf(source: Source): Source | undefined {
  const { reader } = source.scope;
  return isOptional(source) ? source : reader && 'source' in reader ? outerJoinOf(reader.source) : undefined;
}
