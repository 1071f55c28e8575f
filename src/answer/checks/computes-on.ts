import { Query } from '../../sql/query.ts';
import type { Column, Schema } from '../../sql/schema.ts';
import type { Span } from '../../sql/statement.ts';
import { aggregatesOf, sortKeysOf } from './clauses.ts';
import { comparisonsIn } from './comparisons.ts';

/**
 * False only where a query plainly takes a column as it is: it lists it, groups by it, counts it or tests it for
 * equality. What becomes of a column that passes through a subquery is not followed.
 */
export function computesOn(sql: string, schema: Schema, column: Column): boolean {
  const query = new Query(sql, schema);
  const { main, all } = query;
  if (!main || query.blocks.length > 1 || query.find(all, 'columns', 'pivot', 'unpivot').length > 0) return true;
  const outputs = query.outputs(main);
  const isColumn = (span: Span) => query.field(span)?.column === column;
  const isSorted = sortKeysOf(query, main).some(({ value }) => {
    const isPosition = query.only(value)?.kind === 'number' || query.key(value) === 'all';
    return isPosition || isColumn(value);
  });
  // DuckDB lets the rest of a query use an output's alias.
  const isUsedAgain = outputs.some(({ value, alias }) => {
    const mentions = query.tokens.filter(({ text }) => text.toLowerCase() === alias?.text.toLowerCase());
    return isColumn(value) && mentions.length > 1;
  });
  const plain = [
    ...outputs.map(({ value }) => value),
    ...query.items(main.group),
    ...aggregatesOf(query, main).flatMap(({ name, argument }) => (name === 'count' ? argument : [])),
    ...comparisonsIn(query, query.own(main)).flatMap(({ operator, left }) =>
      /^(=|<>|(not )?i[ns])$/.test(operator) ? left : [],
    ),
  ].filter(isColumn);
  const mentions = query
    .names(all)
    .filter((span) => query.key({ from: span.to - 1, to: span.to }) === column.name.toLowerCase());
  return isSorted || isUsedAgain || mentions.some(({ to }) => !plain.some((span) => query.bare(span).to === to));
}
