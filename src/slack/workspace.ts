import { type Logger as BoltLogger, LogLevel, WebClient, type WebClientOptions } from '@slack/web-api';
import type { Logger } from 'pino';
import { z } from 'zod';
import { UserError } from '../core/errors.ts';
import { networkFault } from '../network/connection-fault.ts';
import { loggable, slackCode } from './slack-errors.ts';

// The client's defaults, no timeout and half an hour of retries, would hold a worker and a shutdown for that long.
const TIMEOUT_MS = 10_000;
const RETRIES = { retries: 3, minTimeout: 250, factor: 2 };

/** Options for a post whose text Slack is neither to scan for names and links, nor to add previews to. */
export const AS_WRITTEN = { parse: 'none', unfurl_links: false, unfurl_media: false } as const;

const BOT_TOKEN_REMEDY = 'Copy the Bot User OAuth Token (xoxb-…) from "OAuth & Permissions" in the app\'s settings.';

const identitySchema = z.object({
  team_id: z.string(),
  enterprise_id: z.string().nullish(),
  user_id: z.string(),
  bot_id: z.string(),
  url: z.url().catch('https://slack.com/'),
});

/** The workspace that the bot is installed in. A 429 pauses a whole client, so each kind of call has its own. */
export type Workspace = Awaited<ReturnType<typeof openWorkspace>>;

export async function openWorkspace(options: { botToken: string; apiUrl: string | undefined; logger: Logger }) {
  const { botToken, apiUrl, logger } = options;
  // This gives a fresh copy each time, because Bolt and its socket client write into theirs.
  const clientOptions = (): WebClientOptions => ({
    slackApiUrl: apiUrl,
    logger: boltLogger(logger),
    timeout: TIMEOUT_MS,
    retryConfig: { ...RETRIES },
  });
  const lookups = new WebClient(botToken, clientOptions());
  const reply = await lookups.auth.test().catch((error: unknown) => {
    throw tokenError(error, 'SLACK_BOT_TOKEN', BOT_TOKEN_REMEDY);
  });
  const identity = identitySchema.safeParse(reply).data;
  if (!identity) throw new UserError(`SLACK_BOT_TOKEN is not a bot's token. ${BOT_TOKEN_REMEDY}`);
  const scopes = reply.response_metadata?.scopes;
  return {
    teamId: identity.team_id,
    enterpriseId: identity.enterprise_id ?? undefined,
    botUserId: identity.user_id,
    botId: identity.bot_id,
    botToken,
    /** Links to messages start with this. */
    url: identity.url,
    /** The app's scopes as Slack reported them at the start, or undefined if it reported none. */
    scopes,
    hasScope: (scope: string) => scopes?.includes(scope) ?? true,
    lookups,
    memberships: new WebClient(botToken, clientOptions()),
    /** This client never retries or waits out a rate limit, since a post whose reply was lost may have happened. */
    posts: new WebClient(botToken, { ...clientOptions(), retryConfig: { retries: 0 }, rejectRateLimitedCalls: true }),
    updates: new WebClient(botToken, clientOptions()),
    views: new WebClient(botToken, clientOptions()),
    clientOptions,
  };
}

export function tokenError(error: unknown, setting: string, remedy: string): UserError {
  const code = slackCode(error);
  if (code && /^\w+$/.test(code)) return new UserError(`Slack turned down ${setting} (${code}). ${remedy}`);
  const fault = networkFault(error, { setting: 'SLACK_API_URL, if that is set' });
  return new UserError(
    `Slack ${fault?.message ?? 'could not be reached. Check the network, HTTPS_PROXY and SLACK_API_URL'}.`,
  );
}

/** Sends Bolt's logs to ours. Its debug lines and extra arguments hold whole payloads, so they are dropped. */
export function boltLogger(logger: Logger): BoltLogger {
  const line = (first: unknown) => (typeof first === 'string' ? first : loggable(first));
  return {
    debug() {},
    info: (first) => logger.info(line(first)),
    warn: (first) => logger.warn(line(first)),
    error: (first) => logger.error(line(first)),
    getLevel: () => LogLevel.INFO,
    setLevel() {},
    setName() {},
  };
}
