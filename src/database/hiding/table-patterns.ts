import { parseTableId, type Schema, type Table, type TableName, tableId } from '../../sql/schema.ts';
import type { KnownTable } from '../../store/settings/databases.ts';
import { hasAllNames } from './follow-changes.ts';

/** Whether a pattern such as `marts.fin_*` takes in a table. One with no schema means the default schema. */
export function matchesPattern(pattern: string, table: TableName, schema: Schema): boolean {
  const parts = pattern.replace(/["`]/g, '').split(/\*+/);
  const expression = new RegExp(
    `^${parts.map((part) => part.replace(/[\\^$.+?()[\]{}|]/g, '\\$&')).join('.*')}$`,
    'is',
  );
  const inDefault = table.schema === schema.defaultSchema;
  const id = pattern.includes('.') || pattern === '*' ? `${table.schema}.${table.name}` : inDefault && table.name;
  return pattern === tableId(table, schema) || (id !== false && expression.test(id));
}

/**
 * Sorts the tables that match a channel's patterns. One that was outside them and matches only since it was renamed is
 * withheld, until an admin gives a channel one of those patterns again.
 */
export function tablesInReach(
  only: string[],
  schema: Schema,
  known: KnownTable[],
): { given: Table[]; withheld: Table[] } {
  const renames = new Map(known.map((one) => [one.table, one.renames ?? []]));
  const matching = schema.tables.filter((table) => only.some((pattern) => matchesPattern(pattern, table, schema)));
  const { given = [], withheld = [] } = Object.groupBy(matching, (table) => {
    const wasAlwaysGiven = (renames.get(tableId(table, schema)) ?? []).every(({ from, acceptedBy }) => {
      const earlier = parseTableId(from, schema.defaultSchema);
      return only.some((pattern) => acceptedBy.includes(pattern) || matchesPattern(pattern, earlier, schema));
    });
    return wasAlwaysGiven ? 'given' : 'withheld';
  });
  return { given, withheld };
}

/** Notes on each table of `now` its earlier names. A table counts as renamed when its columns left one name and came to another. */
export function withRenames(before: KnownTable[], now: KnownTable[]): KnownTable[] {
  const earlier = new Map(before.map((one) => [one.table, one]));
  const present = new Map(now.filter((one) => !one.isMissing).map((one) => [one.table, one]));
  const departed = before.filter((old) => !old.isMissing && !hasAllNames(old, present.get(old.table)?.columns ?? []));
  return now.map((known) => {
    const own = earlier.get(known.table);
    // A table is often rebuilt under another name, perhaps with more columns, and then takes its own name back.
    const isRebuild = (old: KnownTable) =>
      own !== undefined &&
      (hasAllNames(old, own.columns) || (hasAllNames(own, old.columns) && !present.has(old.table)));
    const sources = departed.filter(
      (old) => old !== own && !known.isMissing && hasAllNames(old, known.columns) && !isRebuild(old),
    );
    if (sources.length === 0) return { ...known, renames: own?.renames };
    const renames = sources.flatMap((old) => [...(old.renames ?? []), { from: old.table, acceptedBy: [] }]);
    return { ...known, renames: [...new Map(renames.map((rename) => [rename.from, rename])).values()] };
  });
}

/** Records that an admin gave a channel these patterns, and so the tables that match them now. */
export function withPatternsAccepted(known: KnownTable[], only: string[], schema: Schema): KnownTable[] {
  return known.map((one) => {
    const table = parseTableId(one.table, schema.defaultSchema);
    const patterns = only.filter((pattern) => matchesPattern(pattern, table, schema));
    const renames = one.renames?.map(({ from, acceptedBy }) => ({
      from,
      acceptedBy: [...new Set([...acceptedBy, ...patterns])],
    }));
    return { ...one, renames };
  });
}
