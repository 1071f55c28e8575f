import { splitCamelCase } from '../core/text.ts';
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

const knownKeys = new WeakMap<Schema, Map<Table, ForeignKey[]>>();

/** A table's foreign keys, and those that nobody declared: a column named like just one other table's primary key. */
export function keysOf(schema: Schema, table: Table): ForeignKey[] {
  let keys = knownKeys.get(schema);
  if (!keys) {
    const owners = Map.groupBy(schema.tables.filter(isNamedByKey), keyName);
    keys = new Map(schema.tables.map((one) => [one, [...one.foreignKeys, ...impliedKeys(one, owners)]]));
    knownKeys.set(schema, keys);
  }
  return keys.get(table) ?? table.foreignKeys;
}

function impliedKeys(table: Table, owners: Map<string, Table[]>): ForeignKey[] {
  return table.columns.flatMap(({ name }) => {
    const [target, another] = owners.get(name.toLowerCase()) ?? [];
    const isDeclared = table.foreignKeys.some(({ columns }) => columns.includes(name));
    if (!target || another || target === table || target.schema !== table.schema || isDeclared) return [];
    const isLinked = table.foreignKeys.some((key) => sameTable(key.target, target));
    return isLinked ? [] : { columns: [name], target, targetColumns: target.primaryKey };
  });
}

function keyName({ primaryKey }: Table): string {
  return primaryKey.join().toLowerCase();
}

/** Whether a primary key names its table. `customer_id` names `customers`, not `customer_bans`, which has only some. */
function isNamedByKey(table: Table): boolean {
  const stem = /^(.{3,}?)_?id$/.exec(keyName(table))?.[1];
  if (stem === undefined) return false;
  const name = splitCamelCase(table.name, { separator: '_' }).toLowerCase();
  const words = name.split(/[^\p{L}\p{N}]+/u);
  const letters = stem.replace(/y$/, '').replace(/[^\p{L}\p{N}]+/gu, '');
  return words.join('').startsWith(letters) && words.slice(0, -1).join('').length < letters.length;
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
