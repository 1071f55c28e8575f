import type { ChatCompletionCreateParamsNonStreaming } from 'openai/resources/chat/completions';
import type { ReasoningEffort } from 'openai/resources/shared';
import type { Message, ReplyShape } from '../model.ts';

export const OPENAI_URL = 'https://api.openai.com/v1';

export interface ChatSettings {
  name: string;
  baseUrl?: string;
  maxReplyTokens?: number;
  temperature?: number;
  reasoningEffort?: string;
}

export type TokenLimitField = 'max_tokens' | 'max_completion_tokens';

const OPENAI_HOST = /(^|\.)api\.openai\.com$/;
const AZURE_HOST = /\.(openai|cognitiveservices|services\.ai)\.azure\.com$/;

export function isOpenAiUrl(baseUrl = OPENAI_URL): boolean {
  return OPENAI_HOST.test(new URL(baseUrl).hostname);
}

/** The newer models of these families refuse a temperature, or are tuned for their own. */
const OWN_TEMPERATURE = /(^|[/.])(gpt-\d|o\d|claude|gemini)/i;

/**
 * The temperature where the operator set none. Without one, Ollama and vLLM sample at 1, so the same question gets
 * another query each time.
 */
export function defaultTemperature({ name, baseUrl = OPENAI_URL }: ChatSettings): number | undefined {
  return isOpenAiUrl(baseUrl) || AZURE_HOST.test(new URL(baseUrl).hostname) || OWN_TEMPERATURE.test(name)
    ? undefined
    : 0;
}

/** Holds only what the operator set: newer models refuse parameters such as `temperature` and `n`. */
export function buildChatRequest(
  settings: ChatSettings,
  messages: Message[],
  tokenLimitField?: TokenLimitField,
): ChatCompletionCreateParamsNonStreaming {
  const { hostname } = new URL(settings.baseUrl ?? OPENAI_URL);
  const isOpenAi = isOpenAiUrl(settings.baseUrl);
  // OpenAI's reasoning models refuse max_tokens, and Ollama ignores max_completion_tokens.
  const field = tokenLimitField ?? (isOpenAi || AZURE_HOST.test(hostname) ? 'max_completion_tokens' : 'max_tokens');
  return {
    model: settings.name,
    messages,
    [field]: settings.maxReplyTokens,
    temperature: settings.temperature,
    reasoning_effort: settings.reasoningEffort as ReasoningEffort | undefined,
    // Keeps prompts out of OpenAI's stored completions. Other servers may refuse the field.
    store: isOpenAi ? false : undefined,
  };
}

/** OpenAI's strict mode takes this many choices, and no control characters or quotes in them. */
const MAX_CHOICES = 250;
const JSON_TYPES = { text: 'string', date: 'string', integer: 'integer', number: 'number', boolean: 'boolean' };

/** For an endpoint, which then replies `{"answer": …}`: strict mode wants an object at the root. */
export function shapeAsJsonSchema({ type, choices, list }: ReplyShape): Record<string, unknown> {
  const listed = choices && choices.length <= MAX_CHOICES && !choices.some((choice) => /["\\\p{Cc}]/u.test(choice));
  const value = choices ? { type: 'string', enum: listed ? choices : undefined } : { type: JSON_TYPES[type] };
  const answer = { anyOf: [list ? { type: 'array', items: value } : value, { type: 'null' }] };
  return { type: 'object', properties: { answer }, required: ['answer'], additionalProperties: false };
}
