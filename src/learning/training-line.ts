import { hash } from 'node:crypto';
import type { Message } from '../model/model.ts';
import { notesSection } from '../prompt/aids.ts';
import { exampleMessages, type PromptExample } from '../prompt/build-prompt.ts';
import { countMessageTokens, countTokens } from '../prompt/count-tokens.ts';
import type { SchemaParts } from '../prompt/fit-schema.ts';
import { statementText, valuesText } from '../prompt/table-texts.ts';
import { instructions } from '../prompt/wording.ts';
import type { Table } from '../sql/schema.ts';

export interface TrainingOptions {
  budgetTokens: number;
  seed: string;
}

/**
 * An example with the tables that it needs, padded with others and shuffled, so that a model learns to choose its
 * tables and learns nothing from their order. Undefined when its own tables do not fit.
 */
export function trainingLine(
  example: PromptExample,
  { schema, profiles, lesson, notes }: Omit<SchemaParts, 'ranked'> & { notes: string[] },
  { budgetTokens, seed }: TrainingOptions,
): Message[] | undefined {
  const system: Message = { role: 'system', content: instructions(schema, lesson) };
  const pair = exampleMessages(example, schema);
  let room = budgetTokens - countMessageTokens([system, ...pair]) - countTokens(notesSection(notes));
  const texts = new Map<Table, string>();
  const add = (table: Table, ...parts: { text: string; tokens: number }[]) => {
    const tokens = parts.reduce((sum, part) => sum + part.tokens, 0);
    if (tokens > room) return false;
    room -= tokens;
    texts.set(table, (texts.get(table) ?? '') + parts.map((part) => part.text).join(''));
    return true;
  };
  const values = (table: Table) => valuesText(table, profiles.get(table), schema);
  const shuffled = (tables: Table[], purpose: string) =>
    shuffle(tables, [seed, purpose, example.question, example.sql]);

  const needed = example.usage.tables;
  if (!needed.every((table) => add(table, statementText(table, schema)))) return undefined;
  for (const table of needed) add(table, values(table));
  for (const table of shuffled(schema.tables, 'padding')) {
    if (!texts.has(table)) add(table, statementText(table, schema), values(table));
  }
  const tables = shuffled([...texts.keys()], 'order').map((table) => texts.get(table));
  return [{ ...system, content: system.content + tables.join('') + notesSection(notes) }, ...pair];
}

/** By a hash, so that a line does not change when other examples come and go. */
function shuffle(tables: Table[], seed: string[]): Table[] {
  const salt = hash('sha1', JSON.stringify(seed));
  const keyed = tables.map((table) => ({ table, key: hash('sha1', `${salt}${table.schema}.${table.name}`) }));
  return keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ table }) => table);
}
