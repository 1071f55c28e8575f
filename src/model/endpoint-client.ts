import OpenAI, { type ClientOptions } from 'openai';
import { networkFault, refusalByProxy } from '../network/connection-fault.ts';
import { OPENAI_URL } from './chat-request.ts';
import { isOutOfCredit } from './endpoint-errors.ts';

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

/** The client retries every 429, even one for money or one whose wait outlasts the deadline, unless a header says no. */
async function forbidFutileRetry(response: Response, timeoutMs: number): Promise<Response> {
  if (response.status !== 429) return response;
  const body = await response.json().catch(() => ({}));
  const headers = new Headers(response.headers);
  if (isOutOfCredit(body) || Number(headers.get('retry-after')) * 1000 >= timeoutMs) {
    headers.set('x-should-retry', 'false');
  }
  return Response.json(body, { status: response.status, headers });
}
