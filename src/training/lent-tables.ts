import type { ColumnProfile } from '../catalog/profile-table.ts';
import { fold, searchWords } from '../core/words.ts';
import { type CountedText, statementText, valuesText } from '../prompt/table-texts.ts';
import type { Schema, Table, TableName } from '../sql/schema.ts';

/** A table that may pad the lines of another database. */
export interface LentTable {
  table: Table;
  parts: CountedText[];
}

/** After this many tables that do not fit, a line is as good as full. */
const MISSES = 20;

export function lendTables(schema: Schema, profiles: Map<Table, ColumnProfile[]>): LentTable[] {
  return schema.tables.map((table) => ({
    table,
    parts: [statementText(table, schema), valuesText(table, profiles.get(table), schema)],
  }));
}

/**
 * Offers `add` the tables that cannot be taken for a line's own. Beside `student`, a lent `Students` or `student_list`
 * would be a second right answer, and a lent key that references `student` would be a join that does not exist.
 */
export function borrowTables(
  lent: Iterable<LentTable>,
  { own, needed }: { own: Table[]; needed: Table[] },
  add: (one: LentTable) => boolean,
): void {
  const ownKeys = new Set(own.flatMap((table) => nameOf(table).keys));
  const neededWords = new Set(needed.flatMap((table) => nameOf(table).words));
  const taken = new Set(ownKeys);
  let misses = 0;
  for (const one of lent) {
    const { keys, words } = nameOf(one.table);
    if (keys.some((key) => taken.has(key)) || words.some((word) => neededWords.has(word))) continue;
    if (one.table.foreignKeys.some(({ target }) => nameOf(target).keys.some((key) => ownKeys.has(key)))) continue;
    if (add(one)) for (const key of keys) taken.add(key);
    else if (++misses === MISSES) return;
  }
}

// Splitting a name into words is slow, and each is looked at for thousands of lines.
const names = new WeakMap<TableName, { keys: string[]; words: string[] }>();

/** Two names share a key if they differ only in case, separators or number. */
function nameOf(table: TableName) {
  let name = names.get(table);
  if (!name) {
    const words = searchWords(table.name);
    name = { words, keys: [fold(table.name).replace(/[\s_-]|s$/g, ''), words.join('')].filter(Boolean) };
    names.set(table, name);
  }
  return name;
}
