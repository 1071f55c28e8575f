import { readFileSync } from 'node:fs';
import { pino } from 'pino';
import { parse } from 'yaml';
import { checkAppToken } from '../../slack/receiver.ts';
import { openWorkspace } from '../../slack/workspace.ts';
import { chooseTransport, requireBotToken } from '../bot-settings.ts';
import type { Settings } from '../settings.ts';
import { type Finding, ok, problem, warning } from './finding.ts';

const MANIFEST = new URL('../../../manifest.yml', import.meta.url);
// Without these scopes, the bot still answers in channels. A token cannot list the app's events, so each names its own.
const FEATURES = new Map([
  ['files:write', 'charts and CSV files are not uploaded.'],
  ['im:history', 'direct messages are not heard. They also need the message.im event and the Messages tab.'],
  ['metadata.message:read', 'a placeholder whose post got no reply may be left behind in a channel.'],
  [
    'im:write',
    'there are no schedules, and no answers by direct message only. ' +
      'Schedules are managed in the Home tab, which needs the app_home_opened event.',
  ],
]);
const UPGRADE = 'Paste the output of `askrows manifest` under "App Manifest", reinstall the app, and restart askrows.';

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
  else {
    const { optional = [], essential } = Object.groupBy(missing, (one) =>
      FEATURES.has(one) ? 'optional' : 'essential',
    );
    if (essential) yield problem(`It lacks ${essential.join(', ')}. ${UPGRADE}`);
    const losses = optional.map((scope) => `It lacks ${scope}, so ${FEATURES.get(scope)}`);
    if (losses.length > 0) yield warning([...losses, UPGRADE].join('\n'));
  }

  const transport = chooseTransport(settings);
  if ('appToken' in transport) {
    await checkAppToken(transport.appToken, workspace);
    yield ok('The app token works, for Socket Mode.');
  } else yield ok(`HTTP mode, on port ${transport.port}. Only a request from Slack can test the signing secret.`);
}
