import { remembered } from '../core/remembered.ts';
import { namesakeKeyOf } from './keys.ts';
import { type ForeignKey, type Schema, sameTable, type Table } from './schema.ts';

/** One foreign key, followed in either direction. */
export interface JoinStep {
  from: Table;
  to: Table;
  pairs: [fromColumn: string, toColumn: string][];
}

const MAX_STEPS = 3;

/** Every shortest way along foreign keys from any of `starts` to `goal`. */
export function joinPaths(schema: Schema, starts: Table[], goal: Table): JoinStep[][] {
  const reached = new Set(starts);
  let paths: JoinStep[][] = starts.flatMap((start) => stepsFrom(schema, start).map((step) => [step]));
  for (let length = 1; length <= MAX_STEPS; length += 1) {
    const ends = paths.flatMap((path) => {
      const end = path.at(-1)?.to;
      return end && !reached.has(end) ? { path, end } : [];
    });
    const arrived = ends.filter(({ end }) => end === goal);
    if (arrived.length > 0) return arrived.map(({ path }) => path);
    for (const { end } of ends) reached.add(end);
    paths = ends.flatMap(({ path, end }) => stepsFrom(schema, end).map((step) => [...path, step]));
  }
  return [];
}

const knownKeys = remembered((_: Schema) => new Map<Table, ForeignKey[]>(), new WeakMap());

/**
 * A table's foreign keys, and those that nobody declared. Joins are written from these with no look at the data, so
 * only the surest guess counts: a column that is named like another table's primary key.
 */
function keysOf(schema: Schema, table: Table): ForeignKey[] {
  return remembered(() => [...table.foreignKeys, ...impliedKeys(schema, table)], knownKeys(schema))(table);
}

function impliedKeys(schema: Schema, table: Table): ForeignKey[] {
  return table.columns.flatMap((column) => {
    const target = namesakeKeyOf(schema, { table, column })?.table;
    const isDeclared = (key: ForeignKey) =>
      key.columns.includes(column.name) || (target && sameTable(key.target, target));
    if (!target || table.foreignKeys.some(isDeclared)) return [];
    return { columns: [column.name], target, targetColumns: target.primaryKey };
  });
}

function stepsFrom(schema: Schema, from: Table): JoinStep[] {
  const zip = (a: string[], b: string[]) => a.map((name, at): [string, string] => [name, b[at] ?? '']);
  const own = keysOf(schema, from);
  const steps = schema.tables.flatMap((to) => [
    ...own
      .filter((key) => sameTable(key.target, to))
      .map((key) => ({ from, to, pairs: zip(key.columns, key.targetColumns) })),
    ...keysOf(schema, to)
      .filter((key) => sameTable(key.target, from))
      .map((key) => ({ from, to, pairs: zip(key.targetColumns, key.columns) })),
  ]);
  // A key may be declared twice.
  return [...new Map(steps.map((step) => [JSON.stringify([step.to.schema, step.to.name, step.pairs]), step])).values()];
}
