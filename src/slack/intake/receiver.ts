import { randomBytes } from 'node:crypto';
import { HTTPReceiver, type Receiver, SocketModeReceiver } from '@slack/bolt';
import { WebClient } from '@slack/web-api';
import type { Logger } from 'pino';
import { upgrade } from 'undici';
import { UserError } from '../../core/errors.ts';
import { networkFault } from '../../network/connection-fault.ts';
import { proxyDispatcher } from '../../network/proxy.ts';
import { boltLogger, tokenError, type Workspace } from '../workspace.ts';

export type Transport = { appToken: string } | { signingSecret: string; port: number };

// The socket client gives up for good when these run out, so they must outlast any outage.
const RECONNECT_RETRIES = { forever: true, retries: 5, minTimeout: 1000, maxTimeout: 30_000 };
const HANDSHAKE_TIMEOUT_MS = 15_000;
/** An empty WebSocket close frame, masked with zeros. */
const CLOSE_FRAME = Buffer.from([0x88, 0x80, 0, 0, 0, 0]);

export async function openReceiver(transport: Transport, workspace: Workspace, logger: Logger): Promise<Receiver> {
  if ('signingSecret' in transport) return new HTTPReceiver({ ...transport, logger: boltLogger(logger) });

  // The socket client would retry a token of the wrong kind or scope for ever, instead of failing.
  const url = await socketUrl(transport.appToken, workspace);
  const receiver = new SocketModeReceiver({
    appToken: transport.appToken,
    dispatcher: proxyDispatcher(),
    logger: boltLogger(logger),
    installerOptions: { clientOptions: { ...workspace.clientOptions(), retryConfig: RECONNECT_RETRIES } },
  });
  // The client keeps trying a socket that is blocked, and does not say why it fails.
  const explain = () => shakeHands(withoutTicket(url)).catch((error) => logger.error(socketError(url, error).message));
  receiver.client.once('error', explain).once('connected', () => receiver.client.off('error', explain));
  return receiver;
}

/** Asks Slack for a socket's URL. Rejects if Slack turns down the token. */
export async function socketUrl(appToken: string, workspace: Workspace): Promise<URL> {
  const { url } = await new WebClient(appToken, workspace.clientOptions()).apps.connections
    .open()
    .catch((error: unknown) => {
      const remedy = 'Make an app-level token (xapp-…) with connections:write under "Basic Information".';
      throw tokenError(error, 'SLACK_APP_TOKEN', remedy);
    });
  return new URL(String(url));
}

/**
 * Opens a socket by the bot's route, and closes it. Slack shares events among all of an app's sockets, so this one goes
 * without the ticket that would make it the app's. The ticket is used only to tell whether a refusal came from Slack
 * or from a proxy that forbids WebSockets.
 */
export async function checkSocket(url: URL): Promise<void> {
  await shakeHands(withoutTicket(url))
    .catch((error) => (networkFault(error) ? Promise.reject(error) : shakeHands(url)))
    .catch((error) => Promise.reject(socketError(url, error)));
}

function withoutTicket(url: URL): URL {
  return new URL(url.pathname, url);
}

/** Makes a WebSocket handshake by hand, since undici's WebSocket hides why one failed. */
async function shakeHands(url: URL): Promise<void> {
  const { socket } = await upgrade(url.href.replace(/^ws/, 'http'), {
    protocol: 'websocket',
    headers: { 'sec-websocket-version': '13', 'sec-websocket-key': randomBytes(16).toString('base64') },
    signal: AbortSignal.timeout(HANDSHAKE_TIMEOUT_MS),
  });
  socket.on('error', () => socket.destroy()).end(CLOSE_FRAME, () => socket.destroy());
}

function socketError({ hostname }: URL, error: unknown): UserError {
  const reason = networkFault(error, { setting: 'the network' })?.message ?? 'did not open';
  return new UserError(
    `Slack's socket at ${hostname} ${reason}. Socket Mode needs the proxy and the firewall to allow WebSockets to that host.`,
  );
}
