import type { Dialect } from './dialect.ts';
import { commentsIn } from './tokens.ts';
import { askingWhy, periodsInComment } from './why-comment.ts';

// A query says in a comment that a standing rule is not to apply to it. Being part of its text, that passes to the
// example or the schedule that is made from it.

const MARK = /\bwithout rule ([\da-f]{6})\b/gi;

/** The ids of the rules that a query says it goes without. */
export function rulesLiftedByComment(sql: string, dialect: Dialect): string[] {
  if (!/without rule/i.test(sql)) return [];
  return [...commentsIn(sql, dialect).matchAll(MARK)].map(([, id = '']) => id.toLowerCase());
}

export function liftingRule(id: string, sql: string): string {
  return `-- without rule ${id}\n${sql}`;
}

/** A query that was made from another, which goes without the same rules as that one, and asks the same why. */
export function withSameMarks(made: string, from: string, dialect: Dialect): string {
  const lost = new Set(rulesLiftedByComment(from, dialect)).difference(new Set(rulesLiftedByComment(made, dialect)));
  const periods = periodsInComment(made, dialect) ? undefined : periodsInComment(from, dialect);
  return [...lost].reduce((sql, id) => liftingRule(id, sql), periods ? askingWhy(periods, made) : made);
}
