import type { DatabaseView } from '../../database/database-view.ts';

/** What a change to a database's definitions takes away: metrics that no longer work, and tables that a rule no longer reaches. */
export function lossesBetween(before: DatabaseView, after: DatabaseView): string[] {
  const lost = before.metrics.offered.filter(({ name }) => !after.metrics.offered.some((one) => one.name === name));
  const unreached = after.rules.all.flatMap(({ id, conditions }) => {
    const earlier = before.rules.all.find((rule) => rule.id === id)?.conditions.keys() ?? [];
    const tables = [...earlier].filter((table) => !conditions.has(table));
    return tables.length > 0 ? `Rule ${id} no longer passes to ${tables.join(', ')}.` : [];
  });
  return [
    ...(lost.length > 0 ? [`These metrics can no longer be used: ${lost.map(({ name }) => name).join(', ')}.`] : []),
    ...unreached,
  ];
}
