import { hash } from 'node:crypto';
import { APIError, type OpenAI } from 'openai';
import { startDeadline } from '../../core/async.ts';
import { type Completion, type CompletionRequest, type Model, ModelError, type Tokens } from '../model.ts';
import { classify, createEndpointClient, endpointError, explainClientError, wordsOf } from './client.ts';
import { buildChatRequest, type ChatSettings, defaultTemperature, isOpenAiUrl, responseFormat } from './request.ts';
import { doubledPrompt, mayBeCut, parseResponse, readsWhole, readText, type TokenCounts, textOf } from './response.ts';

export interface EndpointSettings extends ChatSettings {
  apiKey?: string;
  /** For a whole call, retries included. */
  timeoutMs: number;
}

/** Only a doubled prompt's token count matters, so its reply is cut short. OpenAI's models accept no lower limit. */
const TRIAL_REPLY_TOKENS = 16;

/** Fields that askrows adds by itself, and does without where a server refuses them. */
type Extra = 'response_format' | 'temperature';

/** A model behind a server that speaks OpenAI's Chat Completions API. */
export class EndpointModel implements Model {
  readonly name: string;
  readonly identity: string;
  readonly #settings: EndpointSettings;
  readonly #client: OpenAI;
  #refusesMaxTokens = false;
  /** The extra fields that this server has refused, which are not sent again. */
  readonly #refused = new Set<Extra>();
  /** The length of the longest prompt that the server is known to read whole. */
  #provenLength: number;

  constructor(settings: EndpointSettings) {
    this.name = settings.name;
    const { name, baseUrl, temperature = defaultTemperature(settings), reasoningEffort, maxReplyTokens } = settings;
    this.identity = hash('sha256', JSON.stringify([name, baseUrl, temperature, reasoningEffort, maxReplyTokens]));
    this.#settings = settings;
    this.#client = createEndpointClient(settings);
    // OpenAI refuses a prompt that is too long, and never cuts one.
    this.#provenLength = isOpenAiUrl(baseUrl) ? Infinity : 0;
  }

  async complete(request: CompletionRequest): Promise<Completion> {
    const response = await this.#call(request, this.#settings);
    const { counts } = response;
    const spent = { promptTokens: counts.promptTokens, completionTokens: counts.completionTokens };
    if (await this.#wasCut(request, counts, spent)) throw endpointError('promptCut', { spent });
    const reply = readText(response, request);
    if ('failure' in reply) throw endpointError(reply.failure, { spent });
    return { ...reply, ...spent };
  }

  async close(): Promise<void> {}

  /** Whether the server dropped part of the prompt. What it costs to find that out is added to `spent`. */
  async #wasCut({ messages, signal }: CompletionRequest, counts: TokenCounts, spent: Tokens) {
    if (textOf(messages).length <= this.#provenLength || !mayBeCut(messages, counts)) return false;
    const doubled = doubledPrompt(messages);
    const settings = { ...this.#settings, maxReplyTokens: TRIAL_REPLY_TOKENS };
    try {
      const { counts: trial } = await this.#call({ messages: doubled, signal }, settings);
      spent.promptTokens += trial.promptTokens;
      spent.completionTokens += trial.completionTokens;
      if (!readsWhole(doubled, counts, trial)) return true;
      this.#provenLength = textOf(doubled).length;
    } catch (error) {
      if (!(error instanceof ModelError && error.code === 'prompt-too-long')) throw error;
      // This server refuses a prompt that is too long, so it never cuts one.
      this.#provenLength = Infinity;
    }
    return false;
  }

  async #call({ signal, ...request }: CompletionRequest, settings: EndpointSettings) {
    signal?.throwIfAborted();
    const deadline = startDeadline(settings.timeoutMs, signal);
    const body = await this.#send({ ...request, signal: deadline.signal }, settings)
      .catch((error: unknown) => {
        signal?.throwIfAborted();
        throw deadline.hasPassed() ? endpointError('stalled') : explainClientError(error);
      })
      .finally(deadline.end);
    return parseResponse(body);
  }

  /** Sends the request, and again without any extra field that the server refuses. `without` lists those so far. */
  async #send(asked: CompletionRequest, settings: ChatSettings, without: Extra[] = []): Promise<unknown> {
    const { messages, shape, signal } = asked;
    const request = buildChatRequest(settings, messages, this.#refusesMaxTokens);
    const wanted: Extra[] = [];
    if (shape) wanted.push('response_format');
    if (settings.temperature === undefined && defaultTemperature(settings) !== undefined) wanted.push('temperature');
    const extras = wanted.filter((extra) => !this.#refused.has(extra) && !without.includes(extra));
    if (extras.includes('temperature')) request.temperature = defaultTemperature(settings);
    if (shape && extras.includes('response_format')) request.response_format = responseFormat(shape);
    try {
      const response = await this.#client.chat.completions.create(request, { signal });
      for (const extra of without.slice(-1)) this.#refused.add(extra);
      return response;
    } catch (error) {
      if (!(error instanceof APIError)) throw error;
      // Behind a gateway, the host name does not tell that the model is one of OpenAI's.
      const isUnsupported = error.status === 400 && error.code === 'unsupported_parameter';
      if (isUnsupported && error.param === 'max_tokens' && 'max_tokens' in request) {
        this.#refusesMaxTokens = true;
        return this.#send(asked, settings, without);
      }
      // Servers have no common code for an unknown field. If the request works without it, that was the cause.
      if (!['rejected', 'badParameter'].includes(classify(error.status, error.error))) throw error;
      const suspect = extras.find((extra) => wordsOf(error.error).includes(wordsOf(extra))) ?? extras[0];
      if (!suspect) throw error;
      return this.#send(asked, settings, [...without, suspect]);
    }
  }
}
