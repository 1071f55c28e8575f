import { readFileSync } from 'node:fs';
import { WebAPIPlatformError, type WebClient } from '@slack/web-api';
import { pino } from 'pino';
import { parse } from 'yaml';
import { z } from 'zod';
import { noUsage } from '../../model/model.ts';
import { networkFault } from '../../network/connection-fault.ts';
import { checkSocket, socketUrl } from '../../slack/intake/receiver.ts';
import type { Exchange } from '../../slack/messages/exchange.ts';
import { messageForms } from '../../slack/messages/message-forms.ts';
import { repeatForm } from '../../slack/messages/schedules.ts';
import { correctionForm } from '../../slack/review/correction-form.ts';
import { loggable } from '../../slack/slack-errors.ts';
import { openWorkspace, tokenError, type Workspace } from '../../slack/workspace.ts';
import type { Outcome } from '../../store/outcome.ts';
import { chooseTransport, MANIFEST, requireBotToken } from '../bot-settings.ts';
import type { Settings } from '../settings.ts';
import { type Finding, ok, problem, warning } from './finding.ts';

/**
 * The scopes without which the bot still answers in channels, and what is lost without each. The text also names the
 * events that a feature needs, because a token cannot list the app's events for us to check.
 */
const FEATURES = new Map([
  [
    'channels:history',
    'a follow-up in a public channel needs a mention. The scope goes with the message.channels event.',
  ],
  ['groups:history', 'a follow-up in a private channel needs a mention. The scope goes with the message.groups event.'],
  ['users:read.email', 'row access and "my" know only the email addresses that an admin has set.'],
  ['usergroups:read', 'what row access gives to a user group reaches nobody.'],
  ['files:write', 'charts and CSV files are not uploaded.'],
  ['im:history', 'direct messages are not heard. They also need the message.im event and the Messages tab.'],
  ['metadata.message:read', 'a placeholder whose post got no reply may be left behind in a channel.'],
  [
    'im:write',
    'there are no schedules, and no answers by direct message only. ' +
      'Schedules are managed in the Home tab, which needs the app_home_opened event.',
  ],
]);
const TIMEOUT_MS = 15_000;
const UPGRADE = 'Paste the output of `askrows manifest` under "App Manifest", reinstall the app, and restart askrows.';

export async function* checkSlack(settings: Settings): AsyncGenerator<Finding> {
  const botToken = requireBotToken(settings);
  const logger = pino({ level: 'silent' });
  const workspace = await openWorkspace({ botToken, apiUrl: settings.SLACK_API_URL, logger });
  yield ok(`The bot token works, in workspace ${workspace.teamId}.`);

  const { scopes } = workspace;
  const needed: string[] = parse(readFileSync(MANIFEST, 'utf8')).oauth_config.scopes.bot;
  const missing = needed.filter((scope) => !scopes?.includes(scope));
  if (!scopes) yield warning("Slack did not say which scopes the token has. Compare them with manifest.yml's.");
  else if (missing.length === 0) yield ok('It has every scope that askrows uses.');
  else {
    const essential = missing.filter((scope) => !FEATURES.has(scope));
    if (essential.length > 0) yield problem(`It lacks ${essential.join(', ')}. ${UPGRADE}`);
    const optional = missing.filter((scope) => FEATURES.has(scope));
    const losses = optional.map((scope) => `It lacks ${scope}, so ${FEATURES.get(scope)}`);
    if (losses.length > 0) yield warning([...losses, UPGRADE].join('\n'));
  }

  yield* checkBlocks(workspace.posts, workspace.botUserId);
  if (workspace.hasScope('files:write')) yield* checkOtherHosts(workspace);

  const transport = chooseTransport(settings);
  if ('appToken' in transport) {
    await checkSocket(await socketUrl(transport.appToken, workspace));
    yield ok('The app token works, and a socket opens.');
  } else yield ok(`HTTP mode, on port ${transport.port}. Only a request from Slack can test the signing secret.`);
}

/** Uploads and private replies go to other hosts than the API's, which a proxy may not allow. */
async function* checkOtherHosts({ lookups }: Workspace): AsyncGenerator<Finding> {
  // Slack discards an upload that is not completed.
  const { upload_url: uploadUrl } = await lookups.files
    .getUploadURLExternal({ filename: 'doctor.txt', length: 2 })
    .catch((error) => Promise.reject(tokenError(error, 'an upload', 'Ask an admin whether apps may upload files.')));
  const files = new URL(String(uploadUrl));
  const body = new FormData();
  body.set('body', new Blob(['ok']), 'doctor.txt');
  yield await checkHost('uploads', files, { method: 'POST', body });
  if (!files.host.startsWith('files.')) return;
  // Slack gives a real reply URL only with a command, so this checks just that its host answers.
  const hooks = new URL(files.origin.replace('//files.', '//hooks.'));
  yield await checkHost('private replies', hooks, { method: 'HEAD', redirect: 'manual' });
}

async function checkHost(purpose: string, url: URL, request: RequestInit): Promise<Finding> {
  const subject = `Slack's host for ${purpose}, ${url.hostname},`;
  try {
    const response = await fetch(url, { ...request, signal: AbortSignal.timeout(TIMEOUT_MS) });
    await response.body?.cancel();
    if (response.ok || !request.body) return ok(`${subject} answers.`);
    return problem(`${subject} refused a file (HTTP ${response.status}). Have the proxy and the firewall allow it.`);
  } catch (error) {
    return problem(`${subject} ${networkFault(error, { setting: 'the network' })?.message ?? 'did not answer'}.`);
  }
}

const QUESTION = 'What were the sales in each region?';
const SQL = 'SELECT region, sum(total) AS sales FROM orders GROUP BY region';
const READINGS = ['Before tax', 'After tax'];
const ANSWER: Outcome = {
  usage: noUsage(),
  status: 'answered',
  sql: SQL,
  result: {
    columns: ['region', 'sales'],
    rows: Object.entries({ North: '1200', South: '950', East: '700', West: '430' }).map(([region, sales]) => [
      { type: 'text', text: region },
      { type: 'number', text: sales },
    ]),
    truncated: false,
  },
  queryMs: 10,
  judged: [],
  warnings: [{ kind: 'caveat', text: 'This is a made-up answer.' }],
};
/** Between them, these have every kind of block that a question's message can have. */
const OUTCOMES: Record<string, Exchange['outcome']> = {
  'a placeholder': null,
  'an answer with a table': ANSWER,
  'an answer with one figure': {
    ...ANSWER,
    result: { ...ANSWER.result, columns: ['sales'], rows: [[{ type: 'number', text: '3280' }]] },
  },
  'a request to choose': { status: 'clarify', message: QUESTION, readings: READINGS, usage: noUsage() },
};

const refusalSchema = z.object({
  error: z.string().regex(/^invalid_(blocks|message|view)/),
  errors: z.array(z.object({ pointer: z.string(), message: z.string() }).partial()).catch([]),
});

/** Asks Slack to validate the messages and forms that the bot would build for a made-up question. Nothing is posted. */
async function* checkBlocks(client: WebClient, userId: string): AsyncGenerator<Finding> {
  try {
    let isSound = true;
    for await (const finding of findRefusals(client, userId)) {
      isSound = false;
      yield finding;
    }
    if (isSound) yield ok('Slack accepts the blocks of our messages and forms.');
  } catch (error) {
    yield warning(`Slack did not check the blocks of our messages (${loggable(error)}).`);
  }
}

async function* findRefusals(client: WebClient, userId: string): AsyncGenerator<Finding> {
  const questionId = crypto.randomUUID();
  for (const [name, outcome] of Object.entries(OUTCOMES)) {
    const exchange = { questionId, userId, question: QUESTION, database: 'shop', outcome, mayRepeat: true };
    // Like the bot, this tries ever plainer forms until one is accepted. The last is bare text, which has no blocks.
    let firstRefusal: string | undefined;
    let refusal: string | undefined;
    for (const { message } of messageForms(exchange)) {
      if (message.blocks.length === 0) break;
      refusal = await refusalOf(client, { blocks: message.blocks });
      firstRefusal ??= refusal;
      if (!refusal) break;
    }
    if (refusal) yield problem(`Slack refuses all blocks for ${name} (${refusal}). Upgrade askrows.`);
    else if (firstRefusal) yield warning(`Slack refuses ${name} (${firstRefusal}), so it is sent in a plainer form.`);
  }
  const forms = {
    'a correction': correctionForm({ questionId, sql: SQL }),
    'a schedule': repeatForm(questionId, QUESTION, 'UTC'),
  };
  for (const [name, view] of Object.entries(forms)) {
    const refusal = await refusalOf(client, { view });
    if (refusal) yield problem(`Slack refuses the form for ${name} (${refusal}). Upgrade askrows.`);
  }
}

/** Why Slack refuses these blocks or this view, or undefined if it accepts them. */
async function refusalOf(client: WebClient, payload: Parameters<WebClient['blocks']['validate']>[0]) {
  try {
    await client.blocks.validate(payload);
    return undefined;
  } catch (error) {
    const refusal = error instanceof WebAPIPlatformError && refusalSchema.safeParse(error.data).data;
    if (!refusal) throw error;
    const [first] = refusal.errors;
    return first ? [first.pointer, first.message].filter(Boolean).join(': ') : refusal.error;
  }
}
