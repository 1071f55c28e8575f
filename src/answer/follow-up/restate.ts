import { UserError } from '../../core/errors.ts';
import { MAX_QUESTION_CHARS } from '../../core/text.ts';
import { type Message, type Model, ModelError } from '../../model/model.ts';
import { withoutThinking } from '../../prompt/read-reply.ts';
import { CLARIFY_MARK, DECLINE_MARK } from '../../prompt/wording.ts';
import type { Answered, Outcome } from '../../store/outcome.ts';
import { isFaithful } from './is-faithful.ts';

/** The question that a follow-up continues, in words that stand alone. */
export interface Earlier {
  /** The Slack id of the person who asked it. */
  askerId?: string;
  question: string;
  /** Its answer, unless it has none or an admin has marked that as wrong. */
  answer?: Outcome & Answered;
  /** The day on which it was asked, if that may not be today. */
  askedOn?: string | null;
}

const NOT_A_QUESTION = new RegExp(
  `\`\`\`|\\bSELECT\\b.+\\bFROM\\b|^SELECT\\b|^I use these|^(${DECLINE_MARK}|${CLARIFY_MARK})`,
  'm',
);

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

export function clarified(question: string, reading: string): string {
  return `${question} (meaning: ${reading})`;
}

/** The follow-up as a question that stands alone. If a rewording loses part of either, the two are simply joined. */
export async function restate(model: Model, earlier: string, followUp: string, signal?: AbortSignal): Promise<string> {
  const isComplete = (text: string) => /\S.*\n/.test(withoutThinking(text));
  const reply = await model.complete({ messages: restatePrompt(earlier, followUp), signal, isComplete }).then(
    ({ text }) => withoutThinking(text).trim(),
    (error) => (error instanceof ModelError && error.code === 'cut-off' ? '' : Promise.reject(error)),
  );
  const [line = ''] = reply.split('\n');
  const isQuestion = line !== '' && !line.endsWith(':') && !NOT_A_QUESTION.test(reply);
  const whole = isQuestion && isFaithful(earlier, followUp, line) ? line.trim() : `${earlier} (and then: ${followUp})`;
  if (whole.length <= MAX_QUESTION_CHARS) return whole;
  throw new UserError('With what came before it, this question is too long. Ask it afresh, in full.');
}

/** Asks for a follow-up in words that stand alone. It holds nothing of the database. */
function restatePrompt(earlier: string, followUp: string): Message[] {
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
