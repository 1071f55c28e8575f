import OpenAI, { APIConnectionError, APIConnectionTimeoutError, APIError, type ClientOptions } from 'openai';
import { networkFault, refusalByProxy } from '../../network/connection-fault.ts';
import { ModelError, type ModelErrorCode, type Tokens } from '../model.ts';
import { OPENAI_URL } from './request.ts';

/** The `openai` client reads OPENAI_* variables by itself. This one uses only the options that it is given. */
class ClientWithoutEnvironment extends OpenAI {
  constructor(options: ClientOptions) {
    super({ adminAPIKey: null, organization: null, project: null, webhookSecret: null, logLevel: 'off', ...options });
    // No option stops the client from merging OPENAI_CUSTOM_HEADERS into these.
    this._options.defaultHeaders = options.defaultHeaders;
  }
}

export function createEndpointClient(settings: { apiKey?: string; baseUrl?: string; timeoutMs: number }): OpenAI {
  let hasConnected = false;
  return new ClientWithoutEnvironment({
    baseURL: settings.baseUrl ?? OPENAI_URL,
    // The client insists on a key. For a keyless server it gets a placeholder, and the header is removed.
    apiKey: settings.apiKey || 'none',
    defaultHeaders: settings.apiKey ? undefined : { Authorization: null },
    timeout: settings.timeoutMs,
    maxRetries: 2,
    async fetch(url, init) {
      const response = await fetch(url, init).catch((error: unknown) => {
        throw networkFault(error, { hasConnected, setting: 'OPENAI_BASE_URL' }) ?? error;
      });
      const refusal = refusalByProxy(response);
      if (refusal) {
        await response.body?.cancel();
        throw refusal;
      }
      hasConnected = true;
      return forbidFutileRetry(response, settings.timeoutMs);
    },
  });
}

/** The client retries every 429 unless a header forbids it, as this does for no credit or too long a wait. */
async function forbidFutileRetry(response: Response, timeoutMs: number): Promise<Response> {
  if (response.status !== 429) return response;
  const body = await response.json().catch((error: unknown) => {
    // A gateway may send a page of text, and the status alone then tells what happened.
    if (error instanceof SyntaxError) return {};
    throw error;
  });
  const headers = new Headers(response.headers);
  if (isOutOfCredit(body) || Number(headers.get('retry-after')) * 1000 >= timeoutMs) {
    headers.set('x-should-retry', 'false');
  }
  return Response.json(body, { status: response.status, headers });
}

/** Each way in which a call can fail, with its code and what the asker is told. */
const FAILURES = {
  badKey: ['bad-key', 'The model provider did not accept the key. Check OPENAI_API_KEY.'],
  forbidden: ['bad-key', 'The key is not allowed to use this model. Check OPENAI_API_KEY and ASKROWS_MODEL.'],
  noCredit: [
    'no-credit',
    'The model account is out of credit or over its spending limit. Add credit, or set another OPENAI_API_KEY.',
  ],
  dailyQuota: [
    'no-credit',
    "The model account has used up today's quota, or has none for this model. Upgrade its plan, or change ASKROWS_MODEL.",
  ],
  region: [
    'unavailable',
    'The model provider does not serve this account in the region that askrows runs in. Run it elsewhere, or change OPENAI_BASE_URL.',
  ],
  dataPolicy: [
    'unknown-model',
    "No provider of this model meets the account's data policy. Change its privacy settings, or ASKROWS_MODEL.",
  ],
  outOfMemory: [
    'unavailable',
    'The model server has too little memory for this model. Choose a smaller ASKROWS_MODEL.',
  ],
  unknownModel: [
    'unknown-model',
    'The model server does not know this model. Check ASKROWS_MODEL and OPENAI_BASE_URL.',
  ],
  rateLimited: ['rate-limited', 'The model provider is getting too many requests. Ask again in a minute.'],
  stalled: ['stalled', 'The model did not reply in time. Ask again, or raise ASKROWS_MODEL_TIMEOUT_MS.'],
  timedOut: ['stalled', 'The model server did not reply in time. Ask again in a minute.'],
  cutOff: [
    'cut-off',
    "The model's reply was cut off, so it was not used. Ask a simpler question, or raise ASKROWS_MODEL_REPLY_TOKENS.",
  ],
  brokeOff: ['unavailable', 'The model server failed in the middle of its reply, so it was not used. Ask again.'],
  unfinished: [
    'cut-off',
    "The model server did not mark its reply as finished, so it was not used. Ask again, or check the server's log.",
  ],
  promptCut: [
    'prompt-too-long',
    'The model server read only part of the prompt, so its reply was not used. Give it a context window of twice ' +
      'ASKROWS_PROMPT_TOKENS (on Ollama, set OLLAMA_CONTEXT_LENGTH=16384 and restart it), or lower that setting.',
  ],
  promptTooLong: ['prompt-too-long', 'The prompt is too long for this model. Lower ASKROWS_PROMPT_TOKENS.'],
  badReplyLimit: ['unavailable', 'The model does not accept this reply limit. Lower ASKROWS_MODEL_REPLY_TOKENS.'],
  badParameter: [
    'unavailable',
    'The model does not accept the temperature or reasoning effort that is set. Unset it, or change ASKROWS_MODEL.',
  ],
  refused: ['refused', 'The model refused this question. Try asking it in other words.'],
  filtered: ['refused', "The model provider's content filter blocked this question. Try asking it in other words."],
  empty: ['unavailable', 'The model sent an empty reply. Ask again, or change ASKROWS_MODEL.'],
  unreachable: ['unavailable', 'The model server could not be reached. Check that it is up, and OPENAI_BASE_URL.'],
  serverFault: ['unavailable', 'The model server failed. Ask again in a minute.'],
  rejected: ['unavailable', 'The model server rejected the request. Check ASKROWS_MODEL and OPENAI_BASE_URL.'],
  notChat: ['unavailable', 'The reply was not a chat completion. Check OPENAI_BASE_URL, which usually ends in /v1.'],
} satisfies Record<string, [ModelErrorCode, string]>;

export type Failure = keyof typeof FAILURES;

const TEMPORARY_FAILURES: Failure[] = ['rateLimited', 'unreachable', 'serverFault', 'timedOut', 'brokeOff'];

/**
 * Providers agree on neither statuses nor codes: Gemini sends 400 for a bad key, Anthropic 400 for no credit, and
 * OpenRouter 403 for moderation. So what an error says is read before its status. The first match counts.
 */
const WORDINGS: [Failure, RegExp][] = [
  [
    'noCredit',
    /insufficient (quota|credit|balance|funds)|credit balance|(no|any|more|out of|available) credits|credits are depleted|(spend(ing)?|organization usage|specified \w+( API)? usage) (limit|cap)|key limit exceeded|billing (error|disabled|not active|hard limit)/i,
  ],
  ['dailyQuota', /per[ -]?day|daily (limit|quota)|limit: 0\b/i],
  ['filtered', /content (filter|policy|management policy)|moderation|flagged|prohibited content/i],
  [
    'region',
    /(location|country|region|territory)\b.{0,30}not (supported|available)|not available in your (country|region)/i,
  ],
  ['dataPolicy', /data policy/i],
  ['outOfMemory', /requires more \w+ memory/i],
  [
    'badKey',
    /(invalid|incorrect|missing|valid) (x-)?api[ -]key|api key (is )?(not valid|invalid|expired|not found|was reported)|missing.{0,15} authorization/i,
  ],
  [
    'promptTooLong',
    /context (length|size|window|limit)|(prompt|input) is too long|input token count.*exceeds|maximum prompt length/i,
  ],
  ['badReplyLimit', /max ?(completion|output)? ?tokens/i],
  ['badParameter', /temperature|reasoning[ .]effort|thinking/i],
  [
    'unknownModel',
    /model not (found|exist)|(invalid|unknown|not a valid) model|model \S+ (not found|does not exist)|unexpected model name|decommissioned/i,
  ],
];

const STATUSES: Record<number, Failure> = {
  401: 'badKey',
  402: 'noCredit',
  403: 'forbidden',
  404: 'unknownModel',
  408: 'timedOut',
  413: 'promptTooLong',
  429: 'rateLimited',
  504: 'timedOut',
};

/** The fields in which providers describe an error. Others may quote the prompt, whose words must not count. */
const DESCRIBING_FIELDS = new Set(
  'error message msg code type param detail details reason violations quotaId metadata error_type raw'.split(' '),
);

/** All that an error's body says, with codes such as `API_KEY_INVALID` spelled as words. Gemini's body is an array. */
export function wordsOf(body: unknown): string {
  if (typeof body === 'string') return body.replaceAll('_', ' ');
  if (typeof body !== 'object' || body === null) return '';
  const fields = Object.entries(body).filter(([name]) => Array.isArray(body) || DESCRIBING_FIELDS.has(name));
  return fields.map(([, value]) => wordsOf(value)).join('\n');
}

/** Tells which failure an error response stands for. */
export function classify(status: number, body: unknown): Failure {
  if (status === 402) return 'noCredit';
  const words = wordsOf(body);
  const described = WORDINGS.find(([, wording]) => wording.test(words))?.[0];
  // These statuses are clear, and their text may mention tokens or keys in passing.
  const isClear = status === 401 || status === 429 || status > 500;
  if (described && (!isClear || described === 'noCredit' || described === 'dailyQuota')) return described;
  return STATUSES[status] ?? (status >= 500 ? 'serverFault' : 'rejected');
}

/** Whether a 429 is about money or a day's quota, so that trying again is futile. */
export function isOutOfCredit(body: unknown): boolean {
  return classify(429, body) !== 'rateLimited';
}

export function endpointError(failure: Failure, details?: { cause?: unknown; spent?: Tokens }): ModelError {
  const [code, message] = FAILURES[failure];
  return new ModelError(code, message, { ...details, isTemporary: TEMPORARY_FAILURES.includes(failure) });
}

/** The provider's text can quote the key or the prompt, and causes get logged, so only the status and code are kept. */
export function explainClientError(error: unknown): ModelError {
  const fault = networkFault(error);
  if (fault)
    return new ModelError('unavailable', `The model server ${fault.message}.`, { isTemporary: fault.isTemporary });
  if (error instanceof APIConnectionTimeoutError) return endpointError('timedOut');
  // fetch reports a connection that broke in the middle of the body as a TypeError.
  if (error instanceof APIConnectionError || error instanceof TypeError) return endpointError('unreachable');
  // The message of a JSON error quotes the body, so it is not kept.
  if (error instanceof SyntaxError) return endpointError('notChat');
  if (!(error instanceof APIError)) return endpointError('notChat', { cause: error });
  const cause = new Error(`HTTP ${error.status} ${error.code ?? error.type ?? ''}`.trim());
  return endpointError(classify(error.status ?? 0, error.error ?? error.message), { cause });
}
