import type { Field } from '../../sql/query.ts';
import { type Schema, sameTable, type Table, type TableName } from '../../sql/schema.ts';
import { type Finding, foundRows, nameOf, type Subject } from './check.ts';
import { aggregatesOf, linksOf } from './clauses.ts';

/** Keys that are also quantities. */
const MEASURE = /year|date|time|(\b|_)age|rank|level|grade|rating|score|size|amount|price/i;

function isKey({ table, column }: Field): boolean {
  const keys = [table.primaryKey.length === 1 ? table.primaryKey : [], ...table.foreignKeys.map((key) => key.columns)];
  return keys.some((names) => names.includes(column.name));
}

export function* summedKey({ query }: Subject): Iterable<Finding> {
  for (const { name, argument } of query.blocks.flatMap((block) => aggregatesOf(query, block))) {
    const field = /^(sum|total|avg)$/.test(name) && query.field(argument);
    if (!field) continue;
    const isIdentifier = /(^|_)id$/i.test(field.column.name) || (isKey(field) && !MEASURE.test(field.column.name));
    if (!isIdentifier) continue;
    yield {
      kind: 'summed-key',
      warning: `This ${name === 'avg' ? 'averages' : 'adds up'} ${nameOf(field)}, which identifies rows and is not an amount.`,
      advice: `${nameOf(field)} is a key, so its ${name.toUpperCase()} means nothing. Use COUNT to count rows, or use the column that holds the amount.`,
    };
  }
}

export function* unrelatedJoin({ query, result }: Subject): Iterable<Finding> {
  const { schema } = query;
  for (const block of query.blocks) {
    const links = linksOf(query, block);
    for (const [a, b] of links) {
      const between = links.filter((link) => link.every(({ source }) => source === a.source || source === b.source));
      if (a.table === b.table || between.some(([one, other]) => mayBeRelated(schema, one, other))) continue;
      // A column that is no key may be a reference that nobody declared, unless nothing matched.
      const keys = [a, b].filter(isKey).length;
      const path = keys >= (foundRows(result) ? 2 : 1) && declaredPath(schema, a.table, b.table);
      if (!path) continue;
      yield {
        kind: 'unrelated-join',
        warning: `This matches ${nameOf(a)} with ${nameOf(b)}, which is not how the database links those tables.`,
        advice: `${nameOf(a)} and ${nameOf(b)} are not related. The foreign keys join these tables by ${path}.`,
      };
    }
  }
}

function mayBeRelated(schema: Schema, a: Field, b: Field): boolean {
  const plain = (name: string) => name.toLowerCase().replaceAll('_', '');
  const [first, second] = [plain(a.column.name), plain(b.column.name)];
  if (first === second && first !== 'id') return true;
  if (first === plain(b.table.name) + second || second === plain(a.table.name) + first) return true;
  const targets = referenced(schema, a.table, a.column.name);
  return [...referenced(schema, b.table, b.column.name)].some((target) => targets.has(target));
}

/** A column, and all that it refers to, directly or not. */
function referenced(schema: Schema, name: TableName, column: string, found = new Set<string>()): Set<string> {
  const id = JSON.stringify([name.schema, name.name, column]).toLowerCase();
  if (found.has(id)) return found;
  found.add(id);
  for (const key of schema.tables.find((table) => sameTable(table, name))?.foreignKeys ?? []) {
    const target = key.targetColumns[key.columns.indexOf(column)];
    if (target) referenced(schema, key.target, target, found);
  }
  return found;
}

/** The join conditions between two tables, or through a third. */
function declaredPath(schema: Schema, a: Table, b: Table): string | undefined {
  const keysTo = (from: Table, to: Table) =>
    from.foreignKeys
      .filter(({ target }) => sameTable(target, to))
      .map(({ columns, targetColumns }) =>
        columns.map((column, place) => `${from.name}.${column} = ${to.name}.${targetColumns[place]}`).join(' AND '),
      );
  const step = (one: Table, other: Table) => [...keysTo(one, other), ...keysTo(other, one)].join(' or ');
  if (step(a, b)) return step(a, b);
  const middle = schema.tables.find((table) => step(a, table) && step(table, b));
  return middle && `${step(a, middle)} and ${step(middle, b)}`;
}
