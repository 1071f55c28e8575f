import { viewsLast } from '../catalog/catalog.ts';
import type { ColumnProfile } from '../catalog/profile-table.ts';
import { searchWords } from '../core/words.ts';
import type { Schema, Table } from '../sql/schema.ts';
import type { BlendLesson } from './blend-lesson.ts';
import { type CountedText, statementText } from './table-texts.ts';
import { ValueBudget } from './value-budget.ts';

export interface SchemaParts {
  schema: Schema;
  /** Every table, the most likely first. */
  ranked: Table[];
  profiles: Map<Table, ColumnProfile[]>;
  lesson: BlendLesson;
  /** The most that may go to JSON keys and to lists beyond those of low-cardinality columns. */
  listTokens: number;
}

/** Where tables must be left out, more of them are worth more than values for any but the first few. */
export const TABLES_WITH_VALUES = 5;

export function bareSchemaTokens(schema: Schema): number {
  return schema.tables.reduce((sum, table) => sum + statementText(table, schema).tokens, 0);
}

/** Every table, with the values that `roomTokens` allows. The text does not depend on the question. */
export function wholeSchema(schema: Schema, values: ValueBudget, roomTokens: number): CountedText {
  const bare = bareSchemaTokens(schema);
  // A view mostly repeats the values of its tables, so theirs come first.
  const { comments, tokens } = values.spend(viewsLast(schema.tables), roomTokens - bare);
  const text = schema.tables.map((table) => statementText(table, schema).text + (comments.get(table) ?? '')).join('');
  return { text, tokens: bare + tokens };
}

/** The likeliest tables that fit, in the schema's own order, so that the same tables always give the same text. */
export function partOfSchema(parts: SchemaParts, question: string, roomTokens: number): string {
  const { schema, ranked, profiles, listTokens } = parts;
  const texts = new Map<Table, string>();
  let room = roomTokens;
  const add = (table: Table, shown = table) => {
    const { text, tokens } = statementText(shown, schema);
    if (tokens > room) return;
    texts.set(table, text);
    room -= tokens;
  };

  const first = ranked.slice(0, TABLES_WITH_VALUES);
  for (const table of first) add(table, narrowed(table, schema, question, room * 0.7));
  const values = new ValueBudget(schema, profiles, listTokens);
  const { comments, tokens } = values.spend([...texts.keys()], room / 2, 'examples');
  room -= tokens;
  for (const table of ranked.slice(TABLES_WITH_VALUES)) add(table);
  return schema.tables.map((table) => (texts.get(table) ?? '') + (comments.get(table) ?? '')).join('');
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
