import type { Field } from '../../sql/query.ts';
import { type Finding, nameOf, type Subject } from './check.ts';
import { aggregatesOf } from './clauses.ts';

/** Keys that are also quantities. */
const MEASURE = /year|date|time|(\b|_)age|rank|level|grade|rating|score|size|amount|price/i;

export function isKey({ table, column }: Field): boolean {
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
