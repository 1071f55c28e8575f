import type Database from 'better-sqlite3';
import { MARK_TABLE } from './move-mark.ts';

type Row = Record<string, unknown>;

// PostgreSQL binds at most 65,535 values to a statement.
const BATCH_VALUES = 20_000;
// One row can hold megabytes of results, so a number of rows does not bound memory.
const BATCH_CHARACTERS = 2_000_000;

/** The store's tables in the file, each after those that its foreign keys lead to. */
export function listTables(file: Database.Database): string[] {
  const names = file
    .prepare<[string], string>(
      `select name from sqlite_master
      where type = 'table' and name not glob 'sqlite_*' and name not glob 'kysely_*' and name <> ? order by name`,
    )
    .pluck()
    .all(MARK_TABLE);
  const parentsOf = file.prepare<[string], string>('select "table" from pragma_foreign_key_list(?)').pluck();
  const seen = new Set<string>();
  function withParents(name: string): string[] {
    if (seen.has(name)) return [];
    seen.add(name);
    return [...parentsOf.all(name).flatMap(withParents), name];
  }
  return names.flatMap(withParents);
}

/** All of a table's rows, as many at a time as one insert should take. Integers keep all their digits. */
export function* readBatches(file: Database.Database, table: string): Generator<Row[]> {
  const rows = file.prepare<[], Row>(`select * from "${table.replaceAll('"', '""')}"`).safeIntegers();
  let batch: Row[] = [];
  let characters = 0;
  for (const row of rows.iterate()) {
    batch.push(row);
    const values = Object.values(row);
    for (const value of values) characters += typeof value === 'string' ? value.length : 0;
    if (batch.length * values.length < BATCH_VALUES && characters < BATCH_CHARACTERS) continue;
    yield batch;
    batch = [];
    characters = 0;
  }
  if (batch.length > 0) yield batch;
}
