import type { Block, Field, Query, Source } from '../../sql/query.ts';
import { conditionsOf } from './clauses.ts';
import { asComparison } from './comparisons.ts';

/** The pairs of columns that a SELECT requires to be equal. */
export function linksOf(query: Query, block: Block): [Field, Field][] {
  return conditionsOf(query, block).flatMap((condition): [Field, Field][] => {
    const comparison = asComparison(query, condition);
    if (comparison?.operator !== '=') return [];
    const [a, b] = [comparison.left, ...comparison.right].map((side) => query.field(side));
    return a && b && a.source !== b.source ? [[a, b]] : [];
  });
}

/** What has one value once some columns or rows are fixed, going by primary keys and joins alone. */
export function determinedBy(query: Query, block: Block, fields: Field[], sources: Source[] = []) {
  const known = [...fields];
  const rows = new Set(sources);
  const hasColumn = (source: Source, name: string) =>
    rows.has(source) || known.some((field) => field.source === source && field.column.name === name);
  const has = (field: Field) => hasColumn(field.source, field.column.name);
  const links = linksOf(query, block);
  for (let before = -1; before < known.length + rows.size; ) {
    before = known.length + rows.size;
    for (const [a, b] of links) if (has(a) !== has(b)) known.push(has(a) ? b : a);
    for (const source of block.sources) {
      const key = source.stored?.primaryKey ?? [];
      if (key.length > 0 && key.every((name) => hasColumn(source, name))) rows.add(source);
    }
  }
  return { has, isOneRow: block.sources.every((source) => rows.has(source)) };
}
