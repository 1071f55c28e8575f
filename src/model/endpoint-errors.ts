import { APIConnectionError, APIConnectionTimeoutError, APIError } from 'openai';
import { ModelError, type ModelErrorCode } from './model.ts';

const FAILURES = {
  badKey: ['bad-key', 'The model provider did not accept the key. Check OPENAI_API_KEY.'],
  forbidden: ['bad-key', 'The key is not allowed to use this model. Check OPENAI_API_KEY and ASKROWS_MODEL.'],
  noCredit: [
    'no-credit',
    'The model account is out of credit or over its spending limit. Add credit, or set another OPENAI_API_KEY.',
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

const TEMPORARY: Failure[] = ['rateLimited', 'unreachable', 'serverFault', 'timedOut', 'brokeOff'];

const NO_CREDIT_CODES: unknown[] = [
  'insufficient_quota',
  'credit_balance_exhausted',
  'organization_spend_limit_exceeded',
  'project_spend_limit_exceeded',
  'organization_usage_limit_exceeded',
];

export function isOutOfCredit(error: { type?: unknown; code?: unknown }): boolean {
  return NO_CREDIT_CODES.includes(error.type) || NO_CREDIT_CODES.includes(error.code);
}

export function endpointError(failure: Failure, cause?: Error): ModelError {
  const [code, message] = FAILURES[failure];
  return Object.assign(new ModelError(code, message, cause && { cause }), { isTemporary: TEMPORARY.includes(failure) });
}

/** The provider's text can quote the key or the prompt, and causes get logged, so only the status and code are kept. */
export function explainClientError(error: unknown): ModelError {
  if (error instanceof APIConnectionTimeoutError) return endpointError('timedOut');
  // fetch reports a connection that broke in the middle of the body as a TypeError.
  if (error instanceof APIConnectionError || error instanceof TypeError) return endpointError('unreachable');
  if (!(error instanceof APIError)) return endpointError('notChat');
  return endpointError(classify(error), new Error(`HTTP ${error.status} ${error.code ?? error.type ?? ''}`.trim()));
}

function classify(error: APIError): Failure {
  const { status = 0, code, type, param } = error;
  if (status === 402 || isOutOfCredit(error)) return 'noCredit';
  if (status === 401 || code === 'invalid_api_key') return 'badKey';
  if (status === 404 || code === 'model_not_found') return 'unknownModel';
  if (status === 403) return 'forbidden';
  if (status === 408 || status === 504) return 'timedOut';
  if (status === 429) return 'rateLimited';
  if (code === 'content_filter') return 'filtered';
  if (status === 413 || code === 'context_length_exceeded' || type === 'exceed_context_size_error') {
    return 'promptTooLong';
  }
  if (param === 'max_tokens' || param === 'max_completion_tokens') return 'badReplyLimit';
  if (param === 'temperature' || param === 'reasoning_effort') return 'badParameter';
  // Several compatible servers give this failure no code of its own.
  if (status === 400 && /context (length|size|window)/i.test(error.message)) return 'promptTooLong';
  return status >= 500 ? 'serverFault' : 'rejected';
}
