import { spellName } from '../../sql/dialect.ts';
import type { TableColumn } from '../../sql/keys.ts';
import { equalSides, rowsOf } from '../../sql/query/grain.ts';
import { wrappedBy } from '../../sql/query/lineage.ts';
import { isOptional } from '../../sql/query/scope.ts';
import type { Expression, Scope } from '../../sql/query/tree.ts';
import {
  after,
  isCorrelated,
  merged,
  operandSql,
  type Replacement,
  sqlOf,
  withCtesOf,
} from '../../sql/query/write-sql.ts';
import type { Cell } from '../../sql/result.ts';
import { type Schema, spellTable } from '../../sql/schema.ts';
import type { Subject } from './check.ts';

// The SQL of probes and of other readings, cut from the query that is being checked.

/** The scope in which this one's rows are finally grouped, limited or shown, above any that only pass them on. */
export function homeOf(scope: Scope): Scope {
  const source = scope.reader && 'source' in scope.reader ? scope.reader.source : undefined;
  return source && wrappedBy(source) && !isOptional(source) ? homeOf(source.scope) : scope;
}

/** Whether a scope only says which rows another keeps, as after EXISTS or IN. */
export function isFilter(scope: Scope): boolean {
  const { reader } = homeOf(scope);
  if (!reader || !('subquery' in reader)) return false;
  const { kind, parent } = reader.subquery;
  return kind === 'exists' || (parent?.kind === 'comparison' && parent.operator === 'in');
}

/**
 * Selects from a scope's joined rows, before any grouping. A correlated subquery loses the conditions that tie it to its
 * outer query, and so gives the rows of all its runs at once. `around` puts the SELECT into a larger one.
 */
export function selectRows(
  scope: Scope,
  list: string,
  changes: Replacement[] = [],
  around = (rows: string) => rows,
): string {
  const untied = tiesOf(scope).map(({ span }): Replacement => [span, '1 = 1']);
  const replacements = merged([...untied, ...changes]);
  const where = scope.where ? ` WHERE ${sqlOf(scope.where, replacements)}` : '';
  const rows = `SELECT ${list} FROM ${scope.statement.text(scope.clauses.from, replacements)}${where}`;
  return withCtesOf(scope, around(rows), replacements);
}

/** The whole of a scope as a query of its own. */
export function selectWhole(scope: Scope, changes: Replacement[] = [], around = (rows: string) => rows): string {
  const replacements = merged(changes);
  return withCtesOf(scope, around(scope.statement.text(scope.span, replacements)), replacements);
}

/** The conditions that tie a correlated subquery to its outer query. */
export function tiesOf(scope: Scope): Expression[] {
  const conditions = scope.outer ? rowsOf(scope).conditions : [];
  return conditions.map(({ expression }) => expression).filter((condition) => isCorrelated(condition, scope));
}

/** What parts the rows that `selectRows` gives into those that are combined: the groups, and the runs of a subquery. */
export function partitionOf(scope: Scope): Expression[] {
  const tied = tiesOf(scope)
    .flatMap(equalSides)
    .map(([side]) => side);
  return [...scope.groups, ...tied.filter((side) => side.scope === scope && !isCorrelated(side, scope))];
}

/** Adds conditions to a scope's WHERE, or gives it one. */
export function addCondition({ where, clauses }: Scope, condition: string): Replacement[] {
  if (!where) return clauses.from ? [[after(clauses.from), `WHERE ${condition}`]] : [];
  if (where.kind === 'or') return [[where.outerSpan, `${operandSql(where)} AND ${condition}`]];
  return [[after(where.outerSpan), `AND ${condition}`]];
}

const textOf = (cells: (Cell | undefined)[]) => JSON.stringify(cells.map((cell) => cell?.text));

export function areSameCells(a: (Cell | undefined)[], b: (Cell | undefined)[]): boolean {
  return textOf(a) === textOf(b);
}

/** Whether two versions of the whole query give different rows, in whatever order. */
export async function resultsDiffer({ query, data }: Subject, a: Replacement[], b: Replacement[]): Promise<boolean> {
  const rowsFrom = async (sql: string) => (await data.need(sql))?.rows.map(textOf).sort().join();
  const [sql, otherSql] = [query.text(query.all, a), query.text(query.all, b)];
  const [rows, otherRows] = [await rowsFrom(sql), await rowsFrom(otherSql)];
  if (rows === undefined || otherRows === undefined || rows === otherRows) return false;
  // A query that reads the clock differs from itself too. The space keeps the first run's result from being reused.
  return rows === (await rowsFrom(`${sql} `));
}

/** A stored column and its table, as a query should write them. */
export function spelled(schema: Schema, { table, column }: TableColumn) {
  return { table: spellTable(table, schema), column: spellName(column.name, schema.dialect) };
}

/** A stored column as the model knows it. */
export function nameOf({ table, column }: TableColumn): string {
  return `${table.name}.${column.name}`;
}

/** Names values `prefix0`, `prefix1` and so on, so that a query around them can group by them. */
export function numbered(prefix: string, values: string[]) {
  const names = values.map((_, at) => `askrows_${prefix}${at}`);
  return { names, items: values.map((value, at) => `${value} AS ${names[at]}`) };
}

export const groupBy = (names: string[]) => (names.length > 0 ? `GROUP BY ${names.join(', ')}` : '');
