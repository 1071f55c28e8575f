import { type Message, type Model, ModelError } from '../../model/model.ts';
import type { Answer } from '../ingredient.ts';
import { type Batch, batchPrompt } from './batch.ts';
import { ingredientMessages, type Request, readAnswer, replyShape } from './messages.ts';

/** Whether the provider turned down what the prompt holds, so that another prompt may still be answered. */
export function isRejection(error: unknown): error is ModelError {
  return error instanceof ModelError && (error.code === 'refused' || error.code === 'prompt-too-long');
}

/** Asks one request. An answer outside the options gets a second try, and one that does not fit is undefined. */
export async function askAlone(model: Model, request: Request, signal: AbortSignal): Promise<Answer | undefined> {
  const { type, inputs } = request;
  const isOneLine = !type.list && !type.isLong && type.scalar !== 'json' && inputs.length > 0;
  const isComplete = (text: string) => isOneLine && /^\s*[^\s<`].*\n/.test(text);
  const messages = ingredientMessages(request);
  const send = async (all: Message[]) =>
    (await model.complete({ messages: all, signal, isComplete, shape: replyShape(request) })).text;
  const reply = await send(messages);
  const answer = readAnswer(reply, type, inputs[0]?.[1]);
  if (answer !== undefined || !type.options) return answer;
  const again = `That is not one of the options. Try once more.\n${messages.at(-1)?.content}`;
  const retry: Message[] = [...messages, { role: 'assistant', content: reply }, { role: 'user', content: again }];
  return readAnswer(await send(retry), type, inputs[0]?.[1]);
}

/** Asks a batch in one call. The answer is undefined for each request that must be asked again alone. */
export async function askTogether(model: Model, batch: Batch, signal: AbortSignal): Promise<(Answer | undefined)[]> {
  const { messages, isComplete, read } = batchPrompt(batch);
  try {
    return read((await model.complete({ messages, signal, isComplete })).text);
  } catch (error) {
    if (isRejection(error) || (error instanceof ModelError && error.code === 'cut-off')) return [];
    throw error;
  }
}
