import type { Message } from '../../model/model.ts';
import type { PromptExample, PromptParts } from '../build-prompt.ts';
import { notesSection, questionMessage } from '../wording.ts';
import { askedText, fittingTables, listing, shortExample } from './short-forms.ts';
import { variedExamples } from './starter-examples.ts';

/** A prompt with one line for each table, then the joins, then examples that go straight to their SQL. */
export function compactPrompt(parts: PromptParts): Message[] {
  const { schema, examples } = parts;
  const tables = fittingTables(parts);
  const system = `Write one ${schema.dialect.label} query for each question.\n${listing(tables, schema)}${notesSection(parts.notes.stable)}`;
  const pairs: Pick<PromptExample, 'question' | 'sql' | 'day'>[] = [
    ...examples.filter(({ id }) => id),
    ...variedExamples(schema, tables),
  ];
  const shown = pairs
    .toReversed()
    .flatMap(({ question, day, sql }) => shortExample(questionMessage(question, day), sql));
  return [{ role: 'system', content: system }, ...shown, { role: 'user', content: askedText(parts) }];
}
