import { MAX_QUESTION_CHARS } from '../answer/question-limit.ts';
import { fold, isQuestionWord, searchWords } from '../catalog/words.ts';
import { type Model, ModelError } from '../model/model.ts';
import { restatePrompt } from '../prompt/restate-prompt.ts';
import { withoutThinking } from '../prompt/without-thinking.ts';
import { CLARIFY_MARK, DECLINE_MARK } from '../prompt/wording.ts';
import { UserError } from '../user-error.ts';

/** The question that a follow-up continues, in words that stand alone. */
export interface Earlier {
  /** The Slack id of the person who asked it. */
  askerId?: string;
  question: string;
  sql: string | null;
}

const NOT_A_QUESTION = new RegExp(
  `\`\`\`|\\bSELECT\\b.+\\bFROM\\b|^SELECT\\b|^I use these|^(${DECLINE_MARK}|${CLARIFY_MARK})`,
  'm',
);

const NARROWS = /^\W*(but |now |and )?(only|just|except|excluding|without)\b/i;

export function clarified(question: string, reading: string): string {
  return `${question} (meaning: ${reading})`;
}

/**
 * The follow-up as a question that stands alone. A rewording that ignores it, loses one of its numbers, or loses
 * part of a question that it only narrows would answer something else, so the two are then simply put together.
 */
export async function restate(model: Model, earlier: string, followUp: string, signal?: AbortSignal): Promise<string> {
  const isComplete = (text: string) => /\S.*\n/.test(withoutThinking(text));
  const reply = await model.complete({ messages: restatePrompt(earlier, followUp), signal, isComplete }).then(
    ({ text }) => withoutThinking(text).trim(),
    (error) => (error instanceof ModelError && error.code === 'cut-off' ? '' : Promise.reject(error)),
  );
  const [line = ''] = reply.split('\n');
  const kept = new Set(numbersIn(line));
  const isFaithful =
    (!NARROWS.test(followUp) || subjectOf(earlier).every((word) => subjectOf(line).includes(word))) &&
    numbersIn(followUp).every((number) => kept.has(number)) &&
    (fold(line) !== fold(earlier) || fold(followUp) === fold(earlier));
  const isQuestion = line !== '' && !line.endsWith(':') && !NOT_A_QUESTION.test(reply);
  const whole = isQuestion && isFaithful ? line.trim() : `${earlier} (and then: ${followUp})`;
  if (whole.length <= MAX_QUESTION_CHARS) return whole;
  throw new UserError('With what came before it, this question is too long. Ask it afresh, in full.');
}

function subjectOf(question: string): string[] {
  return searchWords(question).filter((word) => !isQuestionWord(word) && !/^\d/.test(word));
}

function numbersIn(text: string): string[] {
  return (
    fold(text)
      .replace(/(?<=\d)[,.](?=\d)/g, '')
      .match(/\d+/g) ?? []
  );
}
