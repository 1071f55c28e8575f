import type { Message } from '../../model/model.ts';
import type { PromptParts } from '../build-prompt.ts';
import { notesSection } from '../wording.ts';
import { askedOn, fittingTables, tableText } from './short-forms.ts';

const LESSON_TABLES = 'Tables:\nparcel(id, sender, weight_kg, sent_on, depot_id)\ndepot(id, town, size)';
const LESSONS = [
  ['Who sent the heaviest parcel through Turku?', 'yes'],
  ['What was the average postage paid in each town?', 'no'],
  ['Which depots had fewer than five parcels last year?', 'yes'],
  ['How many parcels arrived damaged?', 'no'],
] as const;

/** A prompt that asks whether the database can answer, which a small model never says while it is writing a query. */
export function answerablePrompt(parts: PromptParts): Message[] {
  const system = 'Do the tables have columns for all that the question asks about? Reply yes or no.';
  const tables = fittingTables(parts).map((table) => tableText(table, parts.schema));
  return [
    { role: 'system', content: system + notesSection(parts.notes.stable) },
    ...LESSONS.flatMap(([question, reply]): Message[] => [
      { role: 'user', content: `${LESSON_TABLES}\nQuestion: ${question}` },
      { role: 'assistant', content: reply },
    ]),
    askedOn(['Tables:', ...tables].join('\n'), parts),
  ];
}
