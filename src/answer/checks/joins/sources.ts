import { conjunctsOf, isCall, literalOf, partsOf } from '../../../sql/query/expression.ts';
import { knownFrom, outerFieldsOf, pathTo, rowsOf } from '../../../sql/query/grain.ts';
import { fieldsOf, wrappedBy } from '../../../sql/query/lineage.ts';
import { clauseExpressions } from '../../../sql/query/scope.ts';
import type { Expression, Scope, Source } from '../../../sql/query/tree.ts';
import { operandSql, type Replacement } from '../../../sql/query/write-sql.ts';
import type { Table } from '../../../sql/schema.ts';
import { homeOf } from '../probe-sql.ts';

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

/** The table that a source's rows stand for. A summary stands for the first table that it reads. */
export function tableOf(source: Source): Table | undefined {
  const [leaf] = leavesOf(source);
  const [inner] = leaf?.query?.sources ?? [];
  return leaf?.table ?? (inner && tableOf(inner));
}

/** Whether a source is made of tables that have at most one row for each of another's. */
export function isLookUp(source: Source, from: Source): boolean {
  const known = knownFrom(from.scope, { leaves: leavesOf(from), presumed: new Set() });
  return leavesOf(source).every((leaf) => leaf.table && known.hasRow(leaf));
}

/** Whether some condition reads nothing but this source. */
export function isFiltered(source: Source): boolean {
  const leaves = leavesOf(source);
  return rowsOf(homeOf(source.scope)).conditions.some(({ expression }) => {
    const read = fieldsOf(expression);
    return read.length > 0 && read.every((field) => leaves.includes(field.source));
  });
}

/** Whether a call counts all the joined rows, as `count(*)`, `count(1)` and `sum(1)` do. */
export function isRowCount(value: Expression): boolean {
  if (!isCall(value, 'count', 'sum') || value.isDistinct) return false;
  return value.args.every((argument) => argument.kind === 'row' || literalOf(argument));
}

/** `FROM … WHERE …` for some of a scope's sources and conditions, and perhaps one more condition. */
export function fromAndWhere(sources: Source[], conditions: Expression[], ...more: string[]): string {
  const from = sources.map(({ scope, spans }) => scope.statement.text(spans.source)).join(', ');
  const where = [...conditions.map((condition) => operandSql(condition)), ...more].join(' AND ');
  return `FROM ${from}${where && ` WHERE ${where}`}`;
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
  const countsRows = others.flatMap(partsOf).some((part) => part.kind === 'row' || isRowCount(part));
  if (!clauses.from || !isPlain || moved.length === 0 || others.some(readsMoved) || countsRows) return undefined;

  const exists = `EXISTS (SELECT 1 ${fromAndWhere(moved, conditions.filter(readsMoved))})`;
  const rewritten = fromAndWhere(
    kept,
    conditions.filter((one) => !readsMoved(one)),
    exists,
  );
  return [[{ from: clauses.from.from - 1, to: (clauses.where ?? clauses.from).to }, rewritten]];
}
