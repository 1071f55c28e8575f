import { conjunctsOf, partsOf } from '../../../sql/query/expression.ts';
import { knownFrom, outerFieldsOf, pathTo, rowsOf } from '../../../sql/query/grain.ts';
import { wrappedBy } from '../../../sql/query/lineage.ts';
import { clauseExpressions } from '../../../sql/query/scope.ts';
import type { Expression, Scope, Source } from '../../../sql/query/tree.ts';
import { operandSql, type Replacement } from '../../../sql/query/write-sql.ts';

/** The items of its own scope's FROM clause that an expression reads. */
export function sourcesIn(expression: Expression): Source[] {
  const fields = partsOf(expression).flatMap((part) =>
    'query' in part ? outerFieldsOf(part.query) : part.kind === 'column' ? (part.field ?? []) : [],
  );
  const aliased = partsOf(expression).flatMap((part) =>
    part.kind === 'alias' ? sourcesIn(part.output.expression) : [],
  );
  return [...new Set([...fields.map(({ source }) => source), ...aliased])].filter(
    ({ scope }) => scope === expression.scope,
  );
}

/** A source itself, or the leaves of the rows that it wraps. */
export function leavesOf(source: Source): Source[] {
  const wrapped = wrappedBy(source);
  return wrapped ? rowsOf(wrapped).leaves : [source];
}

/** The conditions of a scope's own ON clauses and its WHERE. */
export function ownConditions({ sources, where }: Scope): Expression[] {
  return [...sources.flatMap(({ conditions }) => conditions), ...conjunctsOf(where)];
}

/** `FROM a, b WHERE …` for some of a scope's sources and conditions. */
export function fromAndWhere(sources: Source[], conditions: string[]): string {
  const from = sources.map(({ scope, spans }) => scope.statement.text(spans.source)).join(' CROSS JOIN ');
  return `FROM ${from}${conditions.length > 0 ? ` WHERE ${conditions.join(' AND ')}` : ''}`;
}

/**
 * Moves the joins that repeat some rows into an EXISTS, if nothing but conditions reads them:
 *
 *     FROM orders o JOIN lines l ON l.order_id = o.id WHERE l.quantity > 1
 *     FROM orders o WHERE EXISTS (SELECT 1 FROM lines l WHERE l.order_id = o.id AND l.quantity > 1)
 */
export function asFilter(scope: Scope, leaves: Source[]): Replacement[] | undefined {
  const { sources, clauses } = scope;
  const known = knownFrom(scope, { leaves, presumed: new Set() });
  const kept = sources.filter((source) => leavesOf(source).every(known.hasRow));
  const moved = sources.filter((source) => !kept.includes(source));
  const conditions = ownConditions(scope);
  const readsMoved = (expression: Expression) => sourcesIn(expression).some((source) => moved.includes(source));
  const others = clauseExpressions(scope).filter((one) => one !== scope.where && !conditions.includes(one));
  const isPlain =
    sources.every(({ join }) => join === 'inner') &&
    leaves.every((leaf) => kept.includes(pathTo(leaf, scope)[0] ?? leaf));
  // A count of the joined rows would change its meaning.
  const countsRows = others.flatMap(partsOf).some(({ kind }) => kind === 'row');
  if (!clauses.from || !isPlain || moved.length === 0 || others.some(readsMoved) || countsRows) return undefined;

  const texts = (wanted: boolean) =>
    conditions.filter((one) => readsMoved(one) === wanted).map((one) => operandSql(one));
  const rewritten = fromAndWhere(kept, [...texts(false), `EXISTS (SELECT 1 ${fromAndWhere(moved, texts(true))})`]);
  return [[{ from: clauses.from.from - 1, to: (clauses.where ?? clauses.from).to }, rewritten]];
}
