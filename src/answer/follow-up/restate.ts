import { MAX_QUESTION_CHARS } from '../../core/question-limit.ts';
import { UserError } from '../../core/user-error.ts';
import { type Model, ModelError } from '../../model/model.ts';
import { restatePrompt } from '../../prompt/restate-prompt.ts';
import { withoutThinking } from '../../prompt/without-thinking.ts';
import { CLARIFY_MARK, DECLINE_MARK } from '../../prompt/wording.ts';
import { isFaithful } from './is-faithful.ts';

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

export function clarified(question: string, reading: string): string {
  return `${question} (meaning: ${reading})`;
}

/**
 * The follow-up as a question that stands alone. A rewording that loses part of either question would answer
 * something else, so the two are then simply put together.
 */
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
