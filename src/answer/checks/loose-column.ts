import { contains } from '../../sql/statement.ts';
import { type Finding, nameOf, type Subject } from './check.ts';
import { aggregatesOf, determinedBy, groupsOf } from './clauses.ts';

export async function* looseColumn({ query, probe }: Subject): AsyncIterable<Finding> {
  const { ungroupedColumns } = query.dialect;
  if (ungroupedColumns !== 'any-row' && ungroupedColumns !== 'extreme-row') return;
  for (const block of query.blocks) {
    const aggregates = aggregatesOf(query, block);
    if (!block.group && aggregates.length === 0) continue;
    const extremes = aggregates.filter(({ name }) => name === 'min' || name === 'max');
    const isFromExtreme = new Set(extremes.map(({ whole }) => query.key(whole))).size === 1;
    if (ungroupedColumns === 'extreme-row' && isFromExtreme) continue;

    const groups = groupsOf(query, block);
    const grouped = groups.flatMap((group) => query.field(group) ?? []);
    const fixed = determinedBy(query, block, grouped);
    const loose = query
      .outputs(block)
      .filter(({ value }) => !groups.some((group) => query.key(group) === query.key(value)))
      .filter(({ value }) => query.find(value, 'select', 'over').length === 0)
      .flatMap(({ value }) => {
        const free = query
          .fields(value)
          .filter(({ span }) => !aggregates.some(({ whole }) => contains(whole, span.from)))
          .filter((field) => !fixed.has(field) && block.sources.includes(field.source));
        const isMixed = aggregates.some(({ whole }) => contains(value, whole.from));
        const isInGroup = (key: string) => groups.some((group) => query.key(group).includes(key));
        return isMixed
          ? free.filter(({ span }) => !isInGroup(query.key(span))).map((field) => ({ field, value: field.span }))
          : free.slice(0, 1).map((field) => ({ field, value }));
      });
    if (loose.length === 0) continue;

    // The query keeps its HAVING and LIMIT, so that only the groups it gives are judged.
    const counts = loose.map(({ value }) => `count(DISTINCT ${query.text(value)})`);
    const whole = { from: block.whole.from, to: (block.isArm && (block.order?.from ?? 2) - 2) || block.whole.to };
    const list = [query.text(block.list), ...counts].join(', ');
    const seen = await probe(query.text(whole, [[block.list, list]]), whole.from);
    const varying = loose.find((_, place) => seen?.rows.some((row) => Number(row.at(place - loose.length)?.text) > 1));
    if (!varying) continue;
    const name = nameOf(varying.field);
    yield {
      kind: 'loose-column',
      warning: `Rows with different values of ${name} were combined, and the value used is just one of them.`,
      advice: `${name} is selected but neither grouped nor aggregated, and it varies within a group. Group by it, aggregate it or leave it out; for the row with the highest or lowest value, use ORDER BY with LIMIT.`,
    };
  }
}
