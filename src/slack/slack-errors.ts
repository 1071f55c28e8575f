import { WebAPIPlatformError } from '@slack/web-api';

/** Slack's code for a call that it turned down, such as "not_in_channel". Undefined for any other failure. */
export function slackCode(error: unknown): string | undefined {
  return error instanceof WebAPIPlatformError ? error.data.error : undefined;
}

/** For logs. Bolt's and the client's errors carry requests and responses, which hold questions, rows and tokens. */
export function loggable(error: unknown): string {
  return error instanceof Error ? `${error.name}: ${error.message}` : 'Unknown error';
}
