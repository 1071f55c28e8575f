import { type BoundQuery, bindQuery } from '../bind/bind-query.ts';
import type { Column, Schema, Table } from '../schema.ts';
import { isCall } from './expression.ts';
import { namesFor, originOf } from './lineage.ts';
import { clauseOf, expressionsOf } from './scope.ts';
import type { Expression } from './tree.ts';

export interface ColumnUse {
  table: Table;
  /** The column, or null for `*`. */
  column: Column | null;
}

export interface SchemaUsage {
  tables: Table[];
  columns: ColumnUse[];
}

/**
 * The tables and columns that queries read, each once. It describes queries that have passed the guard, and must not
 * decide what may be read or shown: `columnsShown` does that.
 */
export function schemaUsage(sql: string | string[], schema: Schema): SchemaUsage {
  const queries = [sql].flat().map((one) => bindQuery(one, schema));
  return joinUsages(queries.map((query) => ({ tables: tablesOf(query), columns: columnsOf(query) })));
}

export function joinUsages(usages: SchemaUsage[]): SchemaUsage {
  const tables = [...new Set(usages.flatMap((usage) => usage.tables))];
  const distinct = new Map(usages.flatMap((usage) => usage.columns).map((use) => [use.column ?? use.table, use]));
  return {
    tables,
    columns: [...distinct.values()].sort((a, b) => tables.indexOf(a.table) - tables.indexOf(b.table)),
  };
}

function tablesOf({ scopes, unusedScopes }: BoundQuery): Table[] {
  return [...scopes, ...unusedScopes]
    .flatMap(({ sources }) => sources)
    .sort((a, b) => a.spans.source.from - b.spans.source.from)
    .flatMap(({ table }) => table ?? []);
}

/** The columns in the order of the text, except that those which join a scope's tables come before its others. */
function columnsOf({ scopes, unusedScopes }: BoundQuery): ColumnUse[] {
  const placeOf = (expression: Expression) =>
    (clauseOf(expression) === 'from' ? expression.scope : expression).span.from;
  return [...scopes, ...unusedScopes]
    .flatMap((scope) => [...expressionsOf(scope), ...scope.outputKeys])
    .sort((a, b) => placeOf(a) - placeOf(b) || a.span.from - b.span.from)
    .flatMap((expression) => useOf(expression) ?? []);
}

function useOf(expression: Expression): ColumnUse | undefined {
  if (expression.kind === 'row') return expression.source?.table && { table: expression.source.table, column: null };
  if (expression.kind === 'column' && expression.impliedSql && !expression.parent) {
    const table = expression.field?.source.table;
    return table && { table, column: null };
  }
  const origin = originOf(expression);
  return origin && { table: origin.table, column: origin.column };
}

/**
 * Whether a query may sort a column, compare it for size or work something out from it. It is false only where the
 * column is taken as it is at every depth: listed, grouped by, counted or tested for equality.
 */
export function computesOn({ scopes, expressions, isComplete }: BoundQuery, column: Column): boolean {
  const isRead = (expression: Expression) => expression.kind === 'column' && expression.field?.column === column;
  const hidesColumns =
    scopes.some(({ hasUnknownOutputs, sources }) => hasUnknownOutputs || sources.some(({ modifier }) => modifier)) ||
    expressions.some((part) => (part.kind === 'row' && part.source) || isCall(part, 'columns'));
  return !isComplete || hidesColumns || !expressions.filter(isRead).flatMap(namesFor).every(isTakenAsItIs);
}

function isTakenAsItIs(value: Expression): boolean {
  const { parent, scope } = value;
  if (value.kind === 'exists') return true;
  if (!parent) return !scope.order.some(({ expression }) => expression === value);
  if (parent.kind === 'comparison') return /^(=|in|is)$/.test(parent.operator);
  if (parent.kind !== 'call') return false;
  return (parent.name === 'count' && parent.args.includes(value)) || parent.window?.partition.includes(value) === true;
}
