import { readFileSync } from 'node:fs';
import { UserError } from '../core/errors.ts';
import type { Transport } from '../slack/intake/receiver.ts';
import { hasChosenModel } from './model-settings.ts';
import { loadSettings, type Settings } from './settings.ts';

export const MANIFEST = new URL('../../manifest.yml', import.meta.url);

export function requireBotToken({ SLACK_BOT_TOKEN: botToken }: Settings): string {
  if (botToken) return botToken;
  throw new UserError('Set SLACK_BOT_TOKEN to the Slack app\'s "Bot User OAuth Token" (xoxb-…).');
}

export function chooseTransport(settings: Settings): Transport {
  const { SLACK_APP_TOKEN: appToken, SLACK_SIGNING_SECRET: signingSecret, PORT: port } = settings;
  if (appToken) return { appToken };
  if (signingSecret) return { signingSecret, port };
  throw new UserError('Set SLACK_APP_TOKEN (xapp-…) for Socket Mode, or SLACK_SIGNING_SECRET for HTTP mode.');
}

/** Prints manifest.yml, with the commands under the names that the settings give them. */
export function printManifest(): void {
  const { ASKROWS_COMMAND: ask, ASKROWS_ADMIN_COMMAND: admin } = loadSettings();
  const shipped = readFileSync(MANIFEST, 'utf8');
  process.stdout.write(shipped.replace(/(?<=command: )\S+/g, (name) => (name.endsWith('-admin') ? admin : ask)));
}

export function requireModel(settings: Settings): void {
  if (hasChosenModel(settings)) return;
  throw new UserError(
    'Choose a model. Set OPENAI_API_KEY for OpenAI, OPENAI_BASE_URL and ASKROWS_MODEL for a compatible server, ' +
      'or ASKROWS_MODEL=local to run one on this machine.',
  );
}

export function requireDatabase({ databases }: Settings): void {
  if (databases.size > 0) return;
  throw new UserError('There is no database to ask. Register one, such as ASKROWS_DB_SHOP=./shop.sqlite.');
}
