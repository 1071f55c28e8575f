import { joinsIn, type Select } from '../sql/select-clauses.ts';
import { contains, type Span, type Statement } from '../sql/statement.ts';
import { holdsCall, isVolatile } from './calls.ts';

/** Rows that include every row on which an expression is evaluated: a FROM clause, and conditions that may narrow it. */
export interface RowSource {
  from: string;
  conditions: string[];
}

/** Only whole conjuncts are used or dropped, which is sound under NOT, OR and CASE alike. */
export function settledConjuncts(statement: Statement, condition: Span | undefined): string[] {
  return statement
    .conjuncts(condition)
    .filter((conjunct) => !holdsCall(statement, conjunct) && !isVolatile(statement, conjunct))
    .map((conjunct) => `(${statement.text(conjunct)})`);
}

export function rowSourceAt(statement: Statement, select: Select | undefined, index: number): RowSource {
  const conditions = settledConjuncts(statement, select?.where);
  if (!select?.from || !contains(select.from, index)) return { from: statement.text(select?.from), conditions };

  const joins = joinsIn(statement, select.from);
  const isSettled = joins.every(({ isInner, source }) => isInner && !holdsCall(statement, source));
  if (!isSettled) return { from: pairsAt(statement, select.from, index), conditions: [] };
  const ons = joins.flatMap(({ on }): [Span, string][] => (on ? [[on, allOf(settledConjuncts(statement, on))]] : []));
  return { from: statement.text(select.from, ons), conditions };
}

/** In an outer join, the pairs that its ON is tried on. What comes later, WHERE included, depends on the answers. */
function pairsAt(statement: Statement, from: Span, index: number): string {
  const own = joinsIn(statement, from).find(({ whole }) => contains(whole, index));
  if (!own) return '';
  const earlier = statement.text({ from: from.from, to: own.whole.from });
  if (contains(own.on, index)) {
    return `${earlier} JOIN ${statement.text(own.source)} ON ${allOf(settledConjuncts(statement, own.on))}`;
  }
  const isBracketedJoin = statement.word(own.source.from) === '(';
  return isBracketedJoin ? pairsAt(statement, statement.levelOf(own.source.from + 1), index) : earlier;
}

export function allOf(conditions: string[]): string {
  return conditions.join(' AND ') || '1 = 1';
}
