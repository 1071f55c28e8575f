import { WebAPIHTTPError, WebAPIPlatformError, WebAPIRateLimitedError } from '@slack/web-api';
import type { Logger } from 'pino';
import { DeliveryError } from '../worker/delivery.ts';

/** Slack's code for a call that it turned down, such as "not_in_channel". Undefined for any other failure. */
export function slackCode(error: unknown): string | undefined {
  return error instanceof WebAPIPlatformError ? error.data.error : undefined;
}

const INTERNAL_FAILURES = ['fatal_error', 'internal_error', 'update_failed', 'file_update_failed'];

// These failures may pass: they come from trouble at Slack, or from a token that the operator can replace.
const PASSING = new Set([
  ...INTERNAL_FAILURES,
  'service_unavailable',
  'request_timeout',
  'ratelimited',
  'rate_limited',
  'team_added_to_org',
  'invalid_auth',
  'token_expired',
  'token_revoked',
]);

/** Slack's code for a refusal that trying again will not change. */
export function lastingRefusal(error: unknown): string | undefined {
  const code = slackCode(error);
  // The client reports a reply that is not JSON, such as a proxy's error page, as if its text were a code.
  return code && /^\w+$/.test(code) && !PASSING.has(code) ? code : undefined;
}

/** Whether Slack broke on a call without saying why. That may be an outage, or something in this one request. */
export function isInternalFailure(error: unknown): boolean {
  if (error instanceof WebAPIHTTPError) return error.statusCode >= 500;
  return INTERNAL_FAILURES.includes(slackCode(error) ?? '');
}

/** Gives only the name and message, as Bolt's and the client's errors carry questions, rows and tokens. */
export function loggable(error: unknown): string {
  return error instanceof Error ? `${error.name}: ${error.message}` : 'Unknown error';
}

/** Makes the handler for an error that is only to be logged, as a warning. */
export function warnOf({ logger }: { logger: Logger }, message: string, questionId?: string) {
  return (error: unknown): undefined => void logger.warn({ questionId, error: loggable(error) }, message);
}

/** Throws an error that makes the worker try again, no sooner than Slack has asked. */
export function putOff(error: unknown): never {
  const retryAfterMs = error instanceof WebAPIRateLimitedError ? error.retryAfter * 1000 : undefined;
  throw new DeliveryError(loggable(error), { retryAfterMs });
}
