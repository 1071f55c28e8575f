import { z } from 'zod';
import { classify, endpointError, type Failure } from './endpoint-errors.ts';
import type { CompletionRequest } from './model.ts';

const count = z.number().nullish();

const choiceSchema = z.object({
  finish_reason: z.string().nullish(),
  /** LiteLLM turns a reason that it does not know into `stop`, and keeps the original here. */
  provider_specific_fields: z.object({ native_finish_reason: z.string() }).optional().catch(undefined),
  /** OpenRouter reports here a provider that failed after it had begun to reply. */
  error: z.unknown().optional(),
  message: z.object({ content: z.string().nullish(), refusal: z.string().nullish() }).optional(),
});

const responseSchema = z.object({
  choices: z.tuple([choiceSchema], z.unknown()),
  error: z.unknown().optional(),
  usage: z
    .object({
      prompt_tokens: count,
      completion_tokens: count,
      prompt_tokens_details: z.object({ cached_tokens: count }).nullish(),
      cache_read_input_tokens: count,
      cache_creation_input_tokens: count,
    })
    .nullish(),
});

/** OpenRouter sends its status before the provider has replied, so a 200 may hold an error with the real status. */
const lateErrorSchema = z.object({ code: z.coerce.number().int().min(400).max(599) });

type ChatResponse = z.output<typeof responseSchema>;

/** The server's own counts, each 0 where it gives none. */
export interface TokenCounts {
  promptTokens: number;
  completionTokens: number;
  /** Most servers include these in `promptTokens`, and some do not. */
  cachedTokens: number;
}

/** What each `finish_reason` means. OpenAI's words come first, then those of compatible servers. */
const ENDINGS = new Map<string, Failure | 'normal'>(
  (
    [
      ['normal', 'stop eos eos_token end end_turn stop_sequence complete completed'],
      ['cutOff', 'length max_tokens model_length'],
      ['filtered', 'content_filter safety recitation'],
      ['refused', 'refusal'],
      ['brokeOff', 'error network_error insufficient_system_resource'],
    ] as const
  ).flatMap(([ending, reasons]) => reasons.split(' ').map((reason) => [reason, ending] as const)),
);

export function parseResponse(body: unknown): ChatResponse {
  const parsed = responseSchema.safeParse(body);
  if (parsed.success) return parsed.data;
  const error = z.object({ error: z.unknown() }).safeParse([body].flat()[0]).data?.error;
  throw endpointError(error ? lateFailure(error) : 'notChat');
}

function lateFailure(error: unknown): Failure {
  const failure = classify(lateErrorSchema.safeParse(error).data?.code ?? 500, error);
  return failure === 'serverFault' ? 'brokeOff' : failure;
}

export function tokenCounts({ usage }: ChatResponse): TokenCounts {
  const cacheRead = usage?.prompt_tokens_details?.cached_tokens ?? usage?.cache_read_input_tokens ?? 0;
  return {
    promptTokens: usage?.prompt_tokens ?? 0,
    completionTokens: usage?.completion_tokens ?? 0,
    cachedTokens: cacheRead + (usage?.cache_creation_input_tokens ?? 0),
  };
}

/** The reply's text, or why it cannot be used. A query that lost its end can still be valid SQL, with another meaning. */
export function readText(response: ChatResponse, request: CompletionRequest): { text: string } | { failure: Failure } {
  const [choice] = response.choices;
  const text = choice.message?.content ?? '';
  if (response.error || choice.error) return { failure: lateFailure(response.error || choice.error) };
  if (choice.message?.refusal) return { failure: 'refused' };
  const ending = endingOf(choice, text, request);
  if (ending !== 'normal') return { failure: ending };
  return text.trim() ? { text } : { failure: 'empty' };
}

function endingOf(choice: ChatResponse['choices'][0], text: string, request: CompletionRequest): Failure | 'normal' {
  const reason = choice.finish_reason;
  const original = choice.provider_specific_fields?.native_finish_reason ?? '';
  if (reason) return ENDINGS.get(original.toLowerCase()) ?? ENDINGS.get(reason.toLowerCase()) ?? 'unfinished';
  // A server that never sends the field cannot be asked. Ollama sends null when its model stopped in mid-reply, and
  // some other servers always do, so the text must then show that it is whole.
  const isClosedJson = request.shape !== undefined && /^\s*\{.*\}\s*$/s.test(text);
  return reason === undefined || isClosedJson || request.isComplete?.(text) ? 'normal' : 'unfinished';
}
