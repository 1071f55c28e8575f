import type { WallTime } from '../../../core/calendar.ts';
import { select } from '../../../metrics/compile/plan.ts';
import { periodSql } from '../../../metrics/compile/time.ts';
import { metricError } from '../../../metrics/language/calls.ts';
import { type Comparison, readComparison } from '../../../metrics/language/comparison.ts';
import { hasMacro } from '../../../metrics/language/macro.ts';
import type { SemanticLayer } from '../../../metrics/semantic-layer.ts';
import { bindQuery } from '../../../sql/bind/bind-query.ts';
import { conjunctsOf } from '../../../sql/query/expression.ts';
import { unwrapped } from '../../../sql/query/lineage.ts';
import type { Expression, Scope } from '../../../sql/query/tree.ts';
import { merged, type Replacement, sqlOf, withCtesOf } from '../../../sql/query/write-sql.ts';
import type { Schema } from '../../../sql/schema.ts';
import { periodsInComment } from '../../../sql/why-comment.ts';
import { type QueryFigure, readFigure } from './read-figure.ts';
import { type QueryTime, readTime } from './read-time.ts';

/** A plain query with the mark `-- why BEFORE AFTER`, taken apart. */
export interface WhyQuery {
  scope: Scope;
  periods: Comparison;
  figure: QueryFigure;
  time: QueryTime;
  /** The parts of its WHERE clause, except those that only restate the periods. */
  conditions: Expression[];
}

/** Throws a `QueryError` that says how to put the query right, if its change cannot be divided among segments. */
export function readWhyQuery(sql: string, schema: Schema, now: WallTime): WhyQuery {
  const [before, after, another] = periodsInComment(sql, schema.dialect) ?? [];
  if (!before || !after || another) throw metricError('why needs two periods, as in: -- why 2026-02 2026-03');
  const periods = readComparison(before, after);
  if (hasMacro(sql, schema.dialect))
    throw metricError('The line "-- why" is for plain SQL. For a metric, call semantic_layer.why instead.');
  const { root, isComplete } = bindQuery(sql, schema);
  const scope = unwrapped(root);
  if (!isComplete || scope.kind !== 'select' || scope.sources.length === 0 || !scope.isGrouped) {
    throw metricError(
      'To explain a change, the query must end in one SELECT that adds up, counts or averages rows, as in SELECT SUM(amount) FROM orders. Do not compare the periods in it.',
    );
  }
  const keepsSome = scope.groups.length > 0 && (scope.limit || scope.isDistinct || scope.distinctOn.length > 0);
  if (scope.having || scope.qualify || keepsSome) {
    throw metricError(
      'A change cannot be explained for only some of the groups. Leave out HAVING, QUALIFY, DISTINCT and LIMIT, and choose the rows with WHERE.',
    );
  }
  const figure = readFigure(scope, schema);
  const time = readTime(scope, figure.expression, periods, now);
  const conditions = conjunctsOf(scope.where).filter((condition) => !time.restated.includes(condition));
  return { scope, periods, figure, time, conditions };
}

/** A query over the marked query's own FROM clause. `replacements` bring values up from its CTEs and subqueries. */
export function selectFrom({ scope }: WhyQuery, items: string[], where: string[], replacements: Replacement[] = []) {
  const edits = merged(replacements);
  const from = scope.statement.text(scope.clauses.from, edits);
  return withCtesOf(scope, select(items, { from, where }), edits);
}

export function conditionSql(condition: Expression): string {
  return condition.kind === 'or' ? `(${sqlOf(condition)})` : sqlOf(condition);
}

/** The figure alone, for all time. */
export function figureSql(query: WhyQuery): string {
  return selectFrom(query, [query.figure.itemSql], query.conditions.map(conditionSql));
}

/** The figure alone, from the start of the earlier period to the end of the later one. */
export function totalSql(query: WhyQuery, layer: SemanticLayer): string {
  const { figure, time, periods, conditions } = query;
  const during = periodSql(layer, time.sql, { from: periods[0].from, until: periods[1].until });
  return selectFrom(query, [figure.itemSql], [...conditions.map(conditionSql), ...during], time.replacements);
}
