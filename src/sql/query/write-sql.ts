import { spellField } from '../bind/resolve-name.ts';
import type { Cte } from '../select-clauses.ts';
import { covers, type Span } from '../statement.ts';
import { partsOf } from './expression.ts';
import { outerFieldsOf, pathTo } from './grain.ts';
import { isWithin, scopesIn } from './scope.ts';
import type { Expression, Field, Scope, Source } from './tree.ts';

// New SQL is always cut from the text of the query, and never regenerated from its tree.

/** New text for a span. An empty span inserts after the token before it. */
export type Replacement = [Span, string];

export const after = ({ to }: Span): Span => ({ from: to, to });

/** An expression's text in a form that can stand elsewhere in its scope: an alias becomes what it stands for. */
export function sqlOf(expression: Expression, replacements: Replacement[] = []): string {
  if (expression.impliedSql) return expression.impliedSql;
  const aliases = partsOf(expression).flatMap((part): Replacement[] =>
    part.kind === 'alias' && !replacements.some(([span]) => covers(span, part.span))
      ? [[part.span, operandSql(part.output.expression)]]
      : [],
  );
  return expression.scope.statement.text(expression.span, [...replacements, ...aliases]).trim();
}

/** The same, in brackets unless it binds more tightly than any operator. */
export function operandSql(expression: Expression, replacements: Replacement[] = []): string {
  const sql = sqlOf(expression, replacements);
  return /^(literal|column|call|subquery|case|row)$/.test(expression.kind) ? sql : `(${sql})`;
}

export function fieldSql(field: Field): string {
  return spellField(field, field.source.scope.statement);
}

/** A value that a scope can use, and the changes to the query without which it cannot. */
export interface Carried {
  sql: string;
  replacements: Replacement[];
}

/**
 * Brings a value of an inner scope up to one that reads it, by adding it to the select list of each scope between:
 *
 *     WITH sold AS (SELECT o.total FROM orders o JOIN lines l …) SELECT … FROM sold
 *
 * gives `o.id` as `sold.order_key`, and adds `, o.id AS order_key` to the CTE.
 */
export function carry(sql: string, name: string, from: Scope, to: Scope): Carried {
  const { reader, clauses } = from;
  if (from === to || !reader || !('source' in reader) || !clauses.list) return { sql, replacements: [] };
  const { source } = reader;
  const above = carry(source.name ? `${source.name.text}.${name}` : name, name, source.scope, to);
  // A star has already taken the new column of the subquery below.
  const isTaken = sql.endsWith(name) && from.outputs.some(({ expression }) => isFromStarOver(expression, sql));
  const added = isTaken ? [] : addToList(from, [`${sql} AS ${name}`]);
  if (source.columnList) added.push([after(source.columnList), `, ${name}`]);
  return { sql: above.sql, replacements: [...added, ...above.replacements] };
}

/** Adds items to the end of a scope's select list. */
export function addToList({ clauses: { list, from }, statement }: Scope, items: string[]): Replacement[] {
  if (!list) return [];
  // A query that starts with FROM may have no list, and then selects everything.
  if (list.from === list.to) return [[after(from ?? list), `SELECT *, ${items.join(', ')}`]];
  const hasTrailingComma = statement.word(list.to - 1) === ',';
  // Each addition starts with its own comma, so that several can be made at once.
  const withoutComma: Replacement[] = hasTrailingComma ? [[{ from: list.to - 1, to: list.to }, '']] : [];
  return [...withoutComma, [after(list), `, ${items.join(', ')}`]];
}

/** Whether a column comes from a star over the subquery to which a qualified name belongs. */
function isFromStarOver(column: Expression, qualified: string): boolean {
  if (column.kind !== 'column' || !column.impliedSql || !column.field?.output) return false;
  const { name } = column.field.source;
  return name ? qualified.startsWith(`${name.text}.`) : !qualified.includes('.');
}

/** Brings a field up from the source that has it, under a name that is the same each time. */
export function carryField(field: Field, to: Scope): Carried {
  const { source } = field;
  const place = pathTo(source, to).map(({ spans }) => spans.source.from);
  return carry(fieldSql(field), `askrows_${place.join('_')}_${source.fields.indexOf(field) + 1}`, source.scope, to);
}

/** Makes replacements fit to apply together: equal ones are made once, and one inside another is left out. */
export function merged(replacements: Replacement[]): Replacement[] {
  const distinct = [...new Map(replacements.map((one) => [`${one[0].from} ${one[0].to} ${one[1]}`, one])).values()];
  const isInside = ([span]: Replacement, [outer]: Replacement) =>
    span.from === span.to ? outer.from < span.from && span.to < outer.to : covers(outer, span);
  return distinct.filter(
    (one, at) =>
      !distinct.some((other, place) => place !== at && isInside(one, other) && (place < at || !isInside(other, one))),
  );
}

/** Whether a condition of a scope reads a column of an enclosing query, so that it cannot run by itself. */
export function isCorrelated(condition: Expression, scope: Scope): boolean {
  const fields = partsOf(condition).flatMap((part) =>
    'query' in part ? outerFieldsOf(part.query) : part.kind === 'column' ? (part.field ?? []) : [],
  );
  return fields.some(({ source }) => !isWithin(source.scope, scope));
}

/** Puts before some SQL the CTEs that a scope reads, so that text which was cut from that scope can run by itself. */
export function withCtesOf(scope: Scope, sql: string, replacements: Replacement[] = []): string {
  const read = scopesIn(scope).flatMap(({ sources }) => sources.flatMap(({ cte }: Source) => cte ?? []));
  const all = [...new Map(read.map((cte): [number, Cte] => [cte.whole.from, cte])).values()];
  const isInside = (cte: Cte) =>
    covers(scope.span, cte.whole) || all.some((other) => other !== cte && covers(other.whole, cte.whole));
  const needed = all.filter((cte) => !isInside(cte)).sort((a, b) => a.whole.from - b.whole.from);
  if (needed.length === 0) return sql;
  const list = needed.map(({ whole }) => scope.statement.text(whole, replacements));
  return `WITH ${needed.some(({ isRecursive }) => isRecursive) ? 'RECURSIVE ' : ''}${list.join(', ')} ${sql}`;
}
