import { type Column, type ForeignKey, type Schema, sameTable, type Table, tableId } from '../sql/schema.ts';
import type { Note, NoteContent } from '../store/settings/notes.ts';
import type { SharingLevel } from '../store/tables.ts';
import type { VisibleSchema } from './hiding/visible-schema.ts';
import { isSensitiveValue } from './sensitive/values.ts';

// A prompt shows 300 characters of a comment, which the description shares.
const VALUES_CHARS = 150;
const DESCRIPTION_CHARS_BESIDE_VALUES = 110;

/**
 * Adds the descriptions and accepted values from notes to the full schema. `plain` is what the asker sees
 * without them. A note on a table or column that no longer exists has no effect.
 */
export function overlayNotes(full: Schema, notes: Note[], plain: VisibleSchema, sharing: SharingLevel): Schema {
  const tables = new Map(full.tables.map((table) => [tableId(table, full), table]));
  const byTable = Map.groupBy(notes, (note) => 'table' in note && tables.get(note.table));
  if (!full.tables.some((table) => byTable.has(table))) return full;

  function descriptionOf(own: Note[], column: string | null) {
    const all = own.flatMap((note) => (note.kind === 'description' && note.column === column ? note : []));
    return all.find(({ source }) => source === 'admin') ?? all[0];
  }

  function described(own: Note[], column: string | null): string | undefined {
    const chosen = descriptionOf(own, column);
    return chosen && !plain.hiddenNameIn(chosen.text) ? chosen.text : undefined;
  }

  /** An answer that reads what an admin described says so if the model could not be shown the description. */
  function caveat(own: Note[], table: Table, column?: Column): string | undefined {
    const chosen = descriptionOf(own, column?.name ?? null);
    const existing = (column ?? table).caveat;
    if (chosen?.source !== 'admin' || !plain.hiddenNameIn(chosen.text)) return existing;
    const subject = column ? `${table.name}.${column.name}` : table.name;
    const leftOut = `A note on ${subject} was left out, because it names data that cannot be used here. The answer may not follow it.`;
    return existing ? `${existing} ${leftOut}` : leftOut;
  }

  function comment(own: Note[], column: Column): string | undefined {
    const description = described(own, column.name) ?? column.comment;
    if (sharing === 'schema' || plain.personal.has(column) || column.choices) return description;
    const values = own.flatMap((note) => (note.kind === 'values' && note.column === column.name ? note.values : []));
    if (values.some((value) => isSensitiveValue(String(value)))) return description;
    let room = VALUES_CHARS;
    const listed = [...new Set(values)]
      .map((value) => (typeof value === 'string' ? full.dialect.quoteText(value) : String(value)))
      .filter((literal) => {
        room -= literal.length + 2;
        return room >= 0;
      });
    if (listed.length === 0) return description;
    // The list does not claim to be complete, since a dbt test may be failing or never run.
    const list = `Expected values include ${listed.join(', ')}.`;
    const listFirst = (description?.length ?? 0) > DESCRIPTION_CHARS_BESIDE_VALUES;
    return (listFirst ? [list, description] : [description, list]).filter(Boolean).join(' | ');
  }

  return {
    ...full,
    tables: full.tables.map((table) => {
      const own = byTable.get(table);
      if (!own) return table;
      return {
        ...table,
        comment: described(own, null) ?? table.comment,
        caveat: caveat(own, table),
        columns: table.columns.map((column) => ({
          ...column,
          comment: comment(own, column),
          caveat: caveat(own, table, column),
        })),
      };
    }),
  };
}

/** Adds the join paths from notes to the schema's foreign keys. It is the same object if they add nothing. */
export function withLinks(full: Schema, notes: NoteContent[]): Schema {
  const byTable = Map.groupBy(
    notes.filter((note) => note.kind === 'join'),
    (note) => note.table,
  );
  if (byTable.size === 0) return full;
  const byId = new Map(full.tables.map((table) => [tableId(table, full), table]));
  const tables = Array.from(byId, ([id, table]) => {
    const foreignKeys: ForeignKey[] = [...table.foreignKeys];
    for (const { column, targetTable, targetColumn } of byTable.get(id) ?? []) {
      const target = byId.get(targetTable);
      const isThere = (one: Table | undefined, name: string) => one?.columns.some((own) => own.name === name);
      if (!isThere(table, column) || !isThere(target, targetColumn)) continue;
      if (!target || foreignKeys.some((key) => sameTable(key.target, target) && key.columns.includes(column))) continue;
      foreignKeys.push({
        columns: [column],
        target: { schema: target.schema, name: target.name },
        targetColumns: [targetColumn],
      });
    }
    return foreignKeys.length > table.foreignKeys.length ? { ...table, foreignKeys } : table;
  });
  return tables.every((table, at) => table === full.tables[at]) ? full : { ...full, tables };
}
