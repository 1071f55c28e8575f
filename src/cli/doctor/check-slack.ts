import { readFileSync } from 'node:fs';
import { pino } from 'pino';
import { parse } from 'yaml';
import { checkAppToken } from '../../slack/receiver.ts';
import { openWorkspace } from '../../slack/workspace.ts';
import { chooseTransport, requireBotToken } from '../bot-settings.ts';
import type { Settings } from '../settings.ts';
import { type Finding, ok, problem, warning } from './finding.ts';

const MANIFEST = new URL('../../../manifest.yml', import.meta.url);

export async function* checkSlack(settings: Settings): AsyncGenerator<Finding> {
  const botToken = requireBotToken(settings);
  const workspace = await openWorkspace({
    botToken,
    apiUrl: settings.SLACK_API_URL,
    logger: pino({ level: 'silent' }),
  });
  yield ok(`The bot token works, in workspace ${workspace.teamId}.`);

  const { scopes } = workspace;
  const needed: string[] = parse(readFileSync(MANIFEST, 'utf8')).oauth_config.scopes.bot;
  const missing = needed.filter((scope) => !scopes?.includes(scope));
  if (!scopes) yield warning("Slack did not say which scopes the token has. Compare them with manifest.yml's.");
  else if (missing.length === 0) yield ok('It has every scope that askrows uses.');
  else yield problem(`It lacks ${missing.join(', ')}. Add them under "OAuth & Permissions", and reinstall the app.`);

  const transport = chooseTransport(settings);
  if ('appToken' in transport) {
    await checkAppToken(transport.appToken, workspace);
    yield ok('The app token works, for Socket Mode.');
  } else yield ok(`HTTP mode, on port ${transport.port}. Only a request from Slack can test the signing secret.`);
}
