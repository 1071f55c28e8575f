import type { BoundQuery } from '../../../sql/bind/bind-query.ts';
import { isCall } from '../../../sql/query/expression.ts';
import { hasAggregate, inputsOf, isSameValue, orderOf, resolved, unwrapped } from '../../../sql/query/lineage.ts';
import type { Expression, Scope } from '../../../sql/query/tree.ts';
import { addToList, carry, merged, operandSql, type Replacement } from '../../../sql/query/write-sql.ts';
import type { Cell, QueryResult } from '../../../sql/result.ts';

// A tie at the end of a sorted list shows only in the rows after its limit, and in sort keys that may not be selected.

/** Tied rows that look the same as the last one shown are no loss, so a few more are read. */
export const ROWS_AHEAD = 20;
const MAX_RANKED = 1000;

/** How to read a sorted scope a little past its limit. */
export interface ReadingAhead {
  replacements: Replacement[];
  /** The limit as it was written. */
  count: number;
  /** How many columns are added at the end of each row. */
  added: number;
  /** The values by which a row was sorted. */
  keysOf(row: Cell[]): (Cell | undefined)[];
}

export function readingAhead(scope: Scope, rowsAhead: number): ReadingAhead | undefined {
  const count = scope.limit?.count;
  const keys = orderOf(scope).map(({ expression }) => expression);
  if (!count || count > MAX_RANKED || scope.limit?.keepsTies || keys.length === 0 || keys.some(isUnknown))
    return undefined;
  const longer = withLimit(scope, count + rowsAhead);
  const places = keys.map((key) => placeOf(key, scope));
  // A union has no list to add to, and can only be sorted by its columns.
  if (scope.kind === 'union' && !places.includes(-1))
    return { replacements: longer, count, added: 0, keysOf: (row) => places.map((place) => row[place]) };

  if (!scope.clauses.list || !keys.every((key) => canSelect(key, scope))) return undefined;
  const carried = keys.map((key, at) => carry(operandSql(key), `askrows_rank${at}`, key.scope, scope));
  const columns = carried.map(({ sql }, at) => `${sql} AS askrows_key${at}`);
  return {
    replacements: [...carried.flatMap(({ replacements }) => replacements), ...addToList(scope, columns), ...longer],
    count,
    added: keys.length,
    keysOf: (row) => row.slice(-keys.length),
  };
}

/** Makes a scope keep another number of rows, from the same offset. */
export function withLimit({ clauses, limit }: Scope, count: number): Replacement[] {
  const offset = limit?.offset ? ` OFFSET ${limit.offset}` : '';
  return clauses.limit ? [[clauses.limit, `LIMIT ${count}${offset}`]] : [];
}

/** Which of a scope's columns a sort key is, or -1. */
export function placeOf(key: Expression, { outputs }: Scope): number {
  return outputs.findIndex(({ expression }) => isSameValue(resolved(key), resolved(expression)));
}

/** A random key has another value each time, and `COLUMNS(…)` stands for any number of keys. */
function isUnknown(key: Expression): boolean {
  return key.kind === 'unknown' || inputsOf(key).some((part) => isCall(part, 'random', 'rand', 'columns'));
}

/** Whether selecting a sort key leaves the rows as they are. DISTINCT and GROUP BY ALL go by what is selected. */
function canSelect(key: Expression, scope: Scope): boolean {
  const { clauses, statement, isDistinct } = scope;
  if (placeOf(key, scope) >= 0) return true;
  const groupsByAll = clauses.group !== undefined && /^(all|\*)$/i.test(statement.text(clauses.group).trim());
  return !isDistinct && (!groupsByAll || hasAggregate(key));
}

/** An index may give the rows one at a time, and each further one then costs time. All groups are worked out anyway. */
export function rowsAheadOf({ isGrouped, limit }: Scope): number {
  return isGrouped ? ROWS_AHEAD : Math.min(limit?.count ?? 1, ROWS_AHEAD);
}

/**
 * The same query, changed to give what `cutTie` needs as well, so that it need not be run twice. `restore` cuts its
 * result back to that of the query as it was written.
 */
export function lookAhead(query: BoundQuery): { sql: string; restore(result: QueryResult): QueryResult } | undefined {
  const main = unwrapped(query.root);
  // The asker sees this result, so nothing below the main scope is changed. A column that is added to a subquery could
  // come out through a star, or change what another reader of the same CTE gets.
  const ahead = main.order.length > 0 && passesNewColumns(query.root) && readingAhead(main, rowsAheadOf(main));
  if (!ahead) return undefined;
  const { count, added } = ahead;
  const withoutKeys = <Item>(items: Item[]) => items.slice(0, items.length - added);
  return {
    sql: query.text(query.all, merged(ahead.replacements)),
    restore: (result) => ({
      ...result,
      columns: withoutKeys(result.columns),
      rows: result.rows.slice(0, count).map(withoutKeys),
      truncated: result.truncated && result.rows.length < count,
    }),
  };
}

/** Whether a column that is added to the main scope comes out last, since each scope around that says `SELECT *`. */
function passesNewColumns(scope: Scope): boolean {
  if (scope === unwrapped(scope)) return true;
  const [source] = scope.sources;
  const isStar = scope.outputs.every(({ expression }) => expression.impliedSql);
  return isStar && source?.query !== undefined && !source.columnList && passesNewColumns(source.query);
}
