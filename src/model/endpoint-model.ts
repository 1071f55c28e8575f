import { BadRequestError, type OpenAI } from 'openai';
import { z } from 'zod';
import { buildChatRequest, type ChatSettings, type TokenLimitField } from './chat-request.ts';
import { createEndpointClient } from './endpoint-client.ts';
import { endpointError, explainClientError } from './endpoint-errors.ts';
import type { Completion, CompletionRequest, Message, Model } from './model.ts';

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
  readonly #settings: EndpointSettings;
  readonly #client: OpenAI;
  #tokenLimitField: TokenLimitField | undefined;

  constructor(settings: EndpointSettings) {
    this.name = settings.name;
    this.#settings = settings;
    this.#client = createEndpointClient(settings);
  }

  async complete({ messages, signal }: CompletionRequest): Promise<Completion> {
    const deadline = AbortSignal.timeout(this.#settings.timeoutMs);
    const response = await this.#send(messages, signal ? AbortSignal.any([signal, deadline]) : deadline).catch(
      (error: unknown) => {
        signal?.throwIfAborted();
        throw deadline.aborted ? endpointError('stalled') : explainClientError(error);
      },
    );
    return readCompletion(response);
  }

  async close(): Promise<void> {}

  async #send(messages: Message[], signal: AbortSignal): Promise<unknown> {
    const field = this.#tokenLimitField;
    try {
      return await this.#client.chat.completions.create(buildChatRequest(this.#settings, messages, field), { signal });
    } catch (error) {
      // Behind a gateway, the host name does not tell that the model is one of OpenAI's.
      if (field || !(error instanceof BadRequestError) || error.param !== 'max_tokens') throw error;
      if (error.code !== 'unsupported_parameter') throw error;
      this.#tokenLimitField = 'max_completion_tokens';
      return this.#send(messages, signal);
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
