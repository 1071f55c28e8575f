import { APIConnectionError, APIError } from 'openai';
import { UserError } from '../../core/errors.ts';
import { networkFault } from '../../network/connection-fault.ts';
import { isOpenAiUrl } from '../chat-request.ts';
import { isOutOfCredit } from '../endpoint-errors.ts';

const OTHER_ROUTES =
  'Set OPENAI_BASE_URL to a provider that serves the fine-tuning API, or train open weights: see docs/training.md.';

export function checkTakesJobs(baseUrl: string | undefined): void {
  if (!isOpenAiUrl(baseUrl)) return;
  throw new UserError(
    `OpenAI has taken no fine-tuning jobs since 2026-12-15, so nothing was sent there. ${OTHER_ROUTES}`,
  );
}

/** Whether the provider may have acted on a request that failed. */
export function mayHaveActed(error: unknown): boolean {
  const status = error instanceof APIError ? error.status : undefined;
  return status === undefined || status === 408 || status >= 500;
}

/** With the provider's own words, which alone say what it disliked, but never the key. */
export function explainRefusal(error: unknown, apiKey?: string): string {
  const fault = networkFault(error);
  if (fault) return `The provider ${fault.message}. Then run this again.`;
  // fetch reports a connection that broke in the middle of the body as a TypeError.
  if (error instanceof APIConnectionError || error instanceof TypeError) {
    return 'The provider could not be reached, or did not reply. Check OPENAI_BASE_URL, and run this again.';
  }
  if (!(error instanceof APIError)) return `The reply was not that of a fine-tuning API. ${OTHER_ROUTES}`;
  // Providers quote part of a wrong key.
  if (error.status === 401) return 'The provider did not accept the key. Check OPENAI_API_KEY.';
  const said = apiKey ? error.message.replaceAll(apiKey, '…') : error.message;
  return `${remedy(error)}\nThe provider said: ${said.slice(0, 500)}`;
}

function remedy(error: APIError): string {
  const { status = 0, code, param } = error;
  if (status === 402 || isOutOfCredit(error)) return 'The account is out of credit or over its spending limit.';
  if (param === 'model' || /model/i.test(code ?? '')) return 'The provider does not tune this model. Check --model.';
  if (status === 403) return `This account may not fine-tune there. ${OTHER_ROUTES}`;
  if ([404, 405, 410, 501].includes(status)) return `This endpoint takes no fine-tuning jobs. ${OTHER_ROUTES}`;
  if (status === 429) return 'The provider has too many requests or jobs from this account. Run this again later.';
  return status >= 500 ? 'The provider failed. Run this again later.' : 'The provider refused the request.';
}
