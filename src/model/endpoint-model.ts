import { hash } from 'node:crypto';
import { APIError, BadRequestError, type OpenAI } from 'openai';
import { z } from 'zod';
import { startDeadline } from '../start-deadline.ts';
import { buildChatRequest, type ChatSettings, type TokenLimitField } from './chat-request.ts';
import { createEndpointClient } from './endpoint-client.ts';
import { endpointError, explainClientError } from './endpoint-errors.ts';
import type { Completion, CompletionRequest, Message, Model } from './model.ts';
import { type ReplyShape, shapeAsJsonSchema } from './reply-shape.ts';

export interface EndpointSettings extends ChatSettings {
  apiKey?: string;
  /** For a whole call, retries included. */
  timeoutMs: number;
}

const choiceSchema = z.object({
  finish_reason: z.string().nullish(),
  message: z.object({ content: z.string().nullish(), refusal: z.string().nullish() }).optional(),
});

const responseSchema = z.object({
  choices: z.tuple([choiceSchema], z.unknown()),
  usage: z.object({ prompt_tokens: z.number().nullish(), completion_tokens: z.number().nullish() }).nullish(),
});

export class EndpointModel implements Model {
  readonly name: string;
  readonly identity: string;
  readonly #settings: EndpointSettings;
  readonly #client: OpenAI;
  #tokenLimitField: TokenLimitField | undefined;
  #takesSchemas = true;

  constructor(settings: EndpointSettings) {
    this.name = settings.name;
    const { name, baseUrl, temperature, reasoningEffort, maxReplyTokens } = settings;
    this.identity = hash('sha256', JSON.stringify([name, baseUrl, temperature, reasoningEffort, maxReplyTokens]));
    this.#settings = settings;
    this.#client = createEndpointClient(settings);
  }

  async complete({ messages, signal, shape }: CompletionRequest): Promise<Completion> {
    signal?.throwIfAborted();
    const deadline = startDeadline(this.#settings.timeoutMs, signal);
    const response = await this.#send(messages, shape, deadline.signal)
      .catch((error: unknown) => {
        signal?.throwIfAborted();
        throw deadline.hasPassed() ? endpointError('stalled') : explainClientError(error);
      })
      .finally(deadline.end);
    return readCompletion(response);
  }

  async close(): Promise<void> {}

  async #send(messages: Message[], shape: ReplyShape | undefined, signal: AbortSignal): Promise<unknown> {
    const field = this.#tokenLimitField;
    const request = buildChatRequest(this.#settings, messages, field);
    if (shape && this.#takesSchemas) {
      request.response_format = {
        type: 'json_schema',
        json_schema: { name: 'answer', strict: true, schema: shapeAsJsonSchema(shape) },
      };
    }
    try {
      return await this.#client.chat.completions.create(request, { signal });
    } catch (error) {
      // Behind a gateway, the host name does not tell that the model is one of OpenAI's.
      if (
        !field &&
        error instanceof BadRequestError &&
        error.param === 'max_tokens' &&
        error.code === 'unsupported_parameter'
      ) {
        this.#tokenLimitField = 'max_completion_tokens';
        return this.#send(messages, shape, signal);
      }
      // Servers have no common code for "no schemas here". If the request works without one, that was it.
      if (!request.response_format || !(error instanceof APIError) || ![400, 422].includes(error.status)) throw error;
      const response = await this.#send(messages, undefined, signal);
      this.#takesSchemas = false;
      return response;
    }
  }
}

function readCompletion(response: unknown): Completion {
  const parsed = responseSchema.safeParse(response);
  if (!parsed.success) throw endpointError('notChat');
  const { choices, usage } = parsed.data;
  const [{ finish_reason: finishReason, message }] = choices;
  const spent = { promptTokens: usage?.prompt_tokens ?? 0, completionTokens: usage?.completion_tokens ?? 0 };
  // A query that lost its end can still be valid SQL, with another meaning.
  if (finishReason === 'length') throw Object.assign(endpointError('cutOff'), { spent });
  if (finishReason === 'content_filter') throw endpointError('filtered');
  if (message?.refusal) throw endpointError('refused');
  if (!message?.content?.trim()) throw endpointError('empty');
  return { text: message.content, ...spent };
}
