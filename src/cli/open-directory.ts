import type { Directory } from '../app/access.ts';
import type { Services } from './services.ts';

/** Adds Slack's directory if a bot token is set, so that a person's email and groups count as they do in Slack. */
export async function withDirectory<Parts extends Services>(
  services: Parts,
): Promise<Parts & { directory?: Directory }> {
  const { settings, logger } = services;
  const { SLACK_BOT_TOKEN: botToken, SLACK_API_URL: apiUrl, ASKROWS_ADMINS: adminIds = [] } = settings;
  if (!botToken) return services;
  const [{ openWorkspace }, { slackDirectory }] = await Promise.all([
    import('../slack/workspace.ts'),
    import('../slack/directory.ts'),
  ]);
  return { ...services, directory: slackDirectory(await openWorkspace({ botToken, apiUrl, logger }), adminIds) };
}
