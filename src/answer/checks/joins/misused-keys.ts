import { searchWords } from '../../../core/words.ts';
import { entityOf, isNamedAsId, referenceOf, type TableColumn } from '../../../sql/keys.ts';
import { isCall } from '../../../sql/query/expression.ts';
import { equalSides, rowsOf } from '../../../sql/query/grain.ts';
import { type Origin, originOf } from '../../../sql/query/lineage.ts';
import type { Expression, Scope } from '../../../sql/query/tree.ts';
import { fieldSql } from '../../../sql/query/write-sql.ts';
import type { Schema, Table } from '../../../sql/schema.ts';
import { columnLabel, rowLabel, rowsLabel } from '../../labels.ts';
import { type Finding, foundRows, type OtherReading, type Subject } from '../check.ts';
import { nameOf } from '../probe-sql.ts';
import { nounOf } from '../wording.ts';

/** Keys that are also quantities. */
const MEASURE = /year|date|time|(\b|_)age|rank|level|grade|rating|score|size|amount|price/i;

function isDeclaredKey({ table, column }: TableColumn): boolean {
  const keys = [table.primaryKey.length === 1 ? table.primaryKey : [], ...table.foreignKeys.map((key) => key.columns)];
  return keys.some((names) => names.includes(column.name));
}

export function* summedKey({ query }: Subject): Iterable<Finding> {
  for (const call of query.scopes.flatMap(({ aggregates }) => aggregates)) {
    const origin = isCall(call, 'sum', 'total', 'avg') ? originOf(call.args[0]) : undefined;
    if (!origin || !(isNamedAsId(origin.column) || (isDeclaredKey(origin) && !MEASURE.test(origin.column.name))))
      continue;
    yield {
      kind: 'summed-key',
      warning: `This ${call.name === 'avg' ? 'averages' : 'adds up'} the ${columnLabel(origin)} of ${rowsLabel(origin.table)}, which is an identifier and not an amount.`,
      advice: `${nameOf(origin)} is a key, so its ${call.name.toUpperCase()} means nothing. Use COUNT to count rows, or use the column that holds the amount.`,
    };
  }
}

/** Two stored columns that a query requires to be equal. */
interface Link {
  a: Origin;
  b: Origin;
  condition: Expression;
}

/** Finds a match between columns that identify different things, such as an order's id and a customer's. */
export function* unrelatedJoin(subject: Subject): Iterable<Finding> {
  const { query } = subject;
  const { schema } = query;
  const links = [...new Map(query.scopes.flatMap(linksOf).map((link) => [link.condition, link])).values()];
  for (const link of links) {
    const { a, b } = link;
    const isBetween = (other: Link) =>
      [other.a, other.b].every(({ source }) => source === a.source || source === b.source);
    if (links.filter(isBetween).some((other) => mayBeRelated(schema, other.a, other.b))) continue;
    const path = keyPath(schema, a.table, b.table);
    if (!isProvenUnrelated(subject, link, path !== undefined)) continue;
    const words = (side: Origin) => `the ${columnLabel(side)} of ${rowsLabel(side.table)}`;
    yield {
      kind: 'unrelated-join',
      warning: `This matches ${words(a)} with ${words(b)}, which is not how the database links them.`,
      advice: `${nameOf(a)} and ${nameOf(b)} are not related.${path ? ` These tables are joined by ${path}.` : ''}`,
      other: alongTheKey(schema, link),
    };
  }
}

function isProvenUnrelated({ query: { schema }, result }: Subject, { a, b }: Link, hasKeyPath: boolean): boolean {
  const [isKey, isOtherKey] = [a, b].map((side) => entityOf(schema, side) !== undefined);
  // Two tables may share their ids with no key to say so.
  if (isKey && isOtherKey) return hasKeyPath || [a, b].some((side) => referenceOf(schema, side));
  // A column that is no key may be a reference that nobody declared, unless nothing matched.
  return isKey !== isOtherKey && hasKeyPath && !foundRows(result);
}

function linksOf(scope: Scope): Link[] {
  return rowsOf(scope).conditions.flatMap(({ expression: condition }) => {
    const [a, b] = matchedIn(condition).map(originOf);
    return a && b && a.source !== b.source ? { a, b, condition } : [];
  });
}

/** The `a` and `b` of `a = b` or of `a IN (SELECT b …)`. */
function matchedIn(condition: Expression): (Expression | undefined)[] {
  if (condition.kind !== 'comparison' || !/^(=|in)$/.test(condition.operator)) return [];
  const [right] = condition.right;
  if (right?.kind === 'subquery') return [condition.left, right.query.outputs[0]?.expression];
  return equalSides(condition)[0] ?? [];
}

/** A view declares no keys, so the `id` of `customer_overview` may well be a customer's. */
function isViewOf({ kind, name }: Table, entity: Table | undefined): boolean {
  return kind === 'view' && entity !== undefined && searchWords(name).includes(nounOf(entity));
}

function mayBeRelated(schema: Schema, a: TableColumn, b: TableColumn): boolean {
  const plain = (name: string) => name.toLowerCase().replaceAll('_', '');
  const [first, second] = [plain(a.column.name), plain(b.column.name)];
  if (a.column === b.column || (first === second && first !== 'id')) return true;
  if (first === plain(b.table.name) + second || second === plain(a.table.name) + first) return true;
  const [entity, other] = [entityOf(schema, a), entityOf(schema, b)];
  if (!entity || !other) return false;
  return entity === other || isViewOf(entity, other) || isViewOf(other, entity);
}

/** The pairs of columns by which one table refers to another, either way round. */
function keysBetween(schema: Schema, a: Table, b: Table): [TableColumn, TableColumn][] {
  const from = (table: Table, target: Table) =>
    table.columns.flatMap((column): [TableColumn, TableColumn][] => {
      const reference = referenceOf(schema, { table, column });
      return reference?.table === target ? [[{ table, column }, reference]] : [];
    });
  return [
    ...from(a, b),
    ...(a === b ? [] : from(b, a).map(([own, other]): [TableColumn, TableColumn] => [other, own])),
  ];
}

/** The join conditions between two tables, or through a third. */
function keyPath(schema: Schema, a: Table, b: Table): string | undefined {
  const step = (one: Table, other: Table) =>
    keysBetween(schema, one, other)
      .map((pair) => pair.map(nameOf).join(' = '))
      .join(' or ');
  if (step(a, b)) return step(a, b);
  const middle = schema.tables.find((table) => step(a, table) && step(table, b));
  return middle && `${step(a, middle)} and ${step(middle, b)}`;
}

/** The same match along the one key between the two tables, where the condition names them both itself. */
function alongTheKey(schema: Schema, { a, b, condition }: Link): OtherReading | undefined {
  const [key, another] = keysBetween(schema, a.table, b.table);
  const sides = condition.operands.flatMap((side, at) => {
    const fields = side.kind === 'column' ? side.field?.source.fields : undefined;
    const isKey = (stored: Origin | undefined) =>
      stored?.column === key?.[at]?.column && stored?.source === [a, b][at]?.source;
    return (
      fields?.find((field) =>
        field.output ? isKey(originOf(field.output.expression)) : field.column === key?.[at]?.column,
      ) ?? []
    );
  });
  if (!key || another || a.table === b.table || sides.length !== 2 || condition.impliedSql) return undefined;
  const label = `Match each ${rowLabel(a.table)} by its key`;
  return { label, replacements: [[condition.span, sides.map(fieldSql).join(' = ')]] };
}
