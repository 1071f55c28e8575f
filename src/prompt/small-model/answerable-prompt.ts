import type { Message } from '../../model/model.ts';
import type { PromptParts } from '../build-prompt.ts';
import { notesSection } from '../wording.ts';
import { askedOn, fittingTables, tableText } from './short-forms.ts';

const INSTRUCTIONS =
  'Some words of each question are not in the tables. Reply yes if the question can be answered from the tables all ' +
  'the same, and no if those words ask for data that the tables lack.';
const LESSON_TABLES = 'Tables:\nparcel(id, sender, weight_kg, sent_on, depot_id)\ndepot(id, town, size)';
const LESSONS = [
  ['Who shipped the heaviest parcel?', 'shipped, heaviest', 'yes'],
  ['What was the average postage in each town?', 'postage', 'no'],
  ['Which depots are located in the city of Turku?', 'located, city', 'yes'],
  ['How many parcels arrived damaged?', 'arrived, damaged', 'no'],
  ['Which towns have handled fewer than five packages?', 'handled, packages', 'yes'],
  ['How many couriers does each depot have?', 'couriers', 'no'],
] as const;

/**
 * A prompt that asks whether the database can answer, which a small model seldom says while it is writing a query.
 * `unknownWords` are those of the question that the database does not have.
 */
export function answerablePrompt(parts: PromptParts, unknownWords: string[]): Message[] {
  const tables = fittingTables(parts).map((table) => tableText(table, parts.schema));
  const { content } = askedOn(['Tables:', ...tables].join('\n'), parts);
  return [
    { role: 'system', content: INSTRUCTIONS + notesSection(parts.notes.stable) },
    ...LESSONS.flatMap(([question, words, reply]): Message[] => [
      { role: 'user', content: `${LESSON_TABLES}\nQuestion: ${question}\nWords: ${words}` },
      { role: 'assistant', content: reply },
    ]),
    { role: 'user', content: `${content}\nWords: ${unknownWords.join(', ')}` },
  ];
}
