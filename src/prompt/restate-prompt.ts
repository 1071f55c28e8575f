import type { Message } from '../model/model.ts';

const INSTRUCTION =
  'Someone asked a question about a database, and then sent a follow-up. Rewrite the follow-up as one question that ' +
  'can be understood without the earlier one. Keep what still applies, every name and number as written, and the ' +
  "follow-up's language. If it starts a new subject, repeat it unchanged. Reply with the question alone, and no SQL.";

const WORKED = [
  ['Which parcels weigh over 20 kg?', 'how many is that?', 'How many parcels weigh over 20 kg?'],
  ['total rainfall by station in May', 'and in June?', 'total rainfall by station in June'],
  ['List the bakeries in Lyon.', 'How many ovens are there?', 'How many ovens are there?'],
  ['Show the titles of all recipes.', 'Also show their calories.', 'Show the titles and calories of all recipes.'],
  ['What is the price of each boat?', 'Which one has the highest?', 'Which boat has the highest price?'],
  ['number of visits per clinic', 'only those before 2019', 'number of visits before 2019 per clinic'],
] as const;

/** Asks for a follow-up in words that stand alone. It holds nothing of the database. */
export function restatePrompt(earlier: string, followUp: string): Message[] {
  const oneLine = (text: string) => text.replace(/\s+/g, ' ');
  const asked = (first: string, next: string): Message => ({
    role: 'user',
    content: `Earlier: ${oneLine(first)}\nFollow-up: ${oneLine(next)}`,
  });
  return [
    { role: 'system', content: INSTRUCTION },
    ...WORKED.flatMap(([first, next, whole]): Message[] => [asked(first, next), { role: 'assistant', content: whole }]),
    asked(earlier, followUp),
  ];
}
