import type { ColumnProfile } from '../catalog/profile-table.ts';
import { searchWords } from '../catalog/words.ts';
import type { Schema, Table } from '../sql/schema.ts';
import type { BlendLesson } from './blend-lesson.ts';
import { statementText, valuesText } from './table-texts.ts';

export interface SchemaParts {
  schema: Schema;
  /** Every table, the most likely first. */
  ranked: Table[];
  profiles: Map<Table, ColumnProfile[]>;
  lesson: BlendLesson;
}

/** Where tables must be left out, more of them are worth more than values for any but the first few. */
export const TABLES_WITH_VALUES = 5;

export function bareSchemaTokens(schema: Schema): number {
  return schema.tables.reduce((sum, table) => sum + statementText(table, schema).tokens, 0);
}

/** As much of the schema as fits, in the schema's own order, so that the same tables always give the same text. */
export function fitSchema({ schema, ranked, profiles }: SchemaParts, question: string, roomTokens: number): string {
  const texts = new Map<Table, string>();
  let room = roomTokens;
  const add = (table: Table, { text, tokens }: { text: string; tokens: number }, limit = room) => {
    if (tokens > limit) return;
    texts.set(table, (texts.get(table) ?? '') + text);
    room -= tokens;
  };
  const addValues = (table: Table, limit?: number) => {
    if (texts.has(table)) add(table, valuesText(table, profiles.get(table), schema), limit);
  };

  if (bareSchemaTokens(schema) <= room) {
    for (const table of ranked) add(table, statementText(table, schema));
    for (const table of ranked) addValues(table);
  } else {
    const first = ranked.slice(0, TABLES_WITH_VALUES);
    for (const table of first) add(table, statementText(narrowed(table, schema, question, room * 0.7), schema));
    for (const table of first) addValues(table, room / 3);
    for (const table of ranked.slice(TABLES_WITH_VALUES)) add(table, statementText(table, schema));
  }
  return schema.tables.map((table) => texts.get(table) ?? '').join('');
}

/** A table that is too wide by itself keeps its keys, then the columns that the question names, then its first ones. */
export function narrowed(table: Table, schema: Schema, question: string, roomTokens: number): Table {
  if (statementText(table, schema).tokens <= roomTokens) return table;
  const asked = new Set(searchWords(question));
  const keys = new Set([...table.primaryKey, ...table.foreignKeys.flatMap((key) => key.columns)]);
  const worth = (name: string) => (keys.has(name) ? 100 : searchWords(name).filter((word) => asked.has(word)).length);
  const byWorth = table.columns.toSorted((a, b) => worth(b.name) - worth(a.name));
  for (let count = byWorth.length; ; ) {
    count = Math.floor(count * 0.8);
    const kept = new Set(byWorth.slice(0, Math.max(count, 1)));
    const smaller = { ...table, columns: table.columns.filter((column) => kept.has(column)) };
    if (count <= 1 || statementText(smaller, schema).tokens <= roomTokens) return smaller;
  }
}
