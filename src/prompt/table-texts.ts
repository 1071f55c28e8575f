import type { ColumnProfile } from '../catalog/profile-table.ts';
import type { Schema, Table } from '../sql/schema.ts';
import { countTokens } from './count-tokens.ts';
import { createStatement, valueComments, valueLines } from './describe-table.ts';

export interface CountedText {
  text: string;
  tokens: number;
}

const NOTHING: CountedText = { text: '', tokens: 0 };
// Counting a large schema's tokens takes longer than all the rest of a prompt. Tables and profiles never change.
const remembered = new WeakMap<Table | ColumnProfile[], CountedText>();

export function statementText(table: Table, schema: Schema): CountedText {
  return remember(table, () => `\n\n${createStatement(table, schema)}`);
}

/** A table's values in brief: its short lists, and examples of its other columns. */
export function valuesText(table: Table, profiles: ColumnProfile[] | undefined, schema: Schema): CountedText {
  if (!profiles) return NOTHING;
  const briefs = () => profiles.flatMap((profile) => valueLines(profile, schema.dialect).brief ?? []);
  return remember(profiles, () => valueComments(table, briefs(), schema));
}

function remember(key: Table | ColumnProfile[], write: () => string): CountedText {
  let counted = remembered.get(key);
  if (!counted) {
    const text = write();
    counted = { text, tokens: countTokens(text) };
    remembered.set(key, counted);
  }
  return counted;
}
