import type { ValueMatch } from '../catalog/match-values.ts';
import { spellName } from '../sql/dialect.ts';
import { type Schema, spellTable } from '../sql/schema.ts';

import { literal } from './describe-table.ts';

const oneLine = (note: string) => `- ${note.replace(/\s+/g, ' ')}`;

export function notesSection(notes: string[]): string {
  return notes.length > 0 ? `\n\n# Notes from the people who run it\n${notes.map(oneLine).join('\n')}` : '';
}

/** The notes and stored values that were found for this question. */
export function questionAids({
  notes,
  values,
  schema,
}: {
  notes: { matched: string[] };
  values: ValueMatch[];
  schema: Schema;
}): string[] {
  const { dialect } = schema;
  const spelled = values.map(
    ({ table, column, text }) =>
      `${spellTable(table, schema)}.${spellName(column, dialect)} = ${literal({ type: 'text', text }, dialect)}`,
  );
  return [
    ...(notes.matched.length > 0 ? ['Notes:', ...notes.matched.map(oneLine)] : []),
    ...(spelled.length > 0 ? [`Stored values like words in the question: ${spelled.join('; ')}`] : []),
  ];
}
