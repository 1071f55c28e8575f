import { parseTableId, type Schema, type Table, type TableName, tableId } from '../sql/schema.ts';
import type { KnownTable } from '../store/settings/databases.ts';

/**
 * What one request may read. No database is read without a grant, and "every table" has to be written out, so a caller
 * that forgets the limit gets a type error.
 */
export interface Grant {
  readonly database: string;
  /** Patterns such as `marts.fin_*` for the tables that may be read. Hiding applies on top of them. */
  readonly tables: string[] | 'all';
}

/** The grant for a limit as the store keeps it, in a binding, a question or a schedule. There, null means no limit. */
export function grantOf({ database, only }: { database: string; only: string[] | null }): Grant {
  return { database, tables: only ?? 'all' };
}

/** For the operator at the terminal, and for maintenance that shows no data to anyone. */
export function wholeDatabase({ name }: { name: string }): Grant {
  return { database: name, tables: 'all' };
}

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
