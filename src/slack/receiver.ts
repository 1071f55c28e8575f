import { HTTPReceiver, type Receiver, SocketModeReceiver } from '@slack/bolt';
import { WebClient } from '@slack/web-api';
import type { Logger } from 'pino';
import { boltLogger } from './bolt-logger.ts';
import { tokenError, type Workspace } from './workspace.ts';

export type Transport = { appToken: string } | { signingSecret: string; port: number };

// The socket client gives up for good when these run out, so they must outlast any outage.
const RECONNECT_RETRIES = { forever: true, retries: 5, minTimeout: 1000, maxTimeout: 30_000 };

export async function openReceiver(transport: Transport, workspace: Workspace, logger: Logger): Promise<Receiver> {
  if ('signingSecret' in transport) return new HTTPReceiver({ ...transport, logger: boltLogger(logger) });

  // The socket client would retry a token of the wrong kind or scope for ever, instead of failing.
  await checkAppToken(transport.appToken, workspace);
  return new SocketModeReceiver({
    appToken: transport.appToken,
    logger: boltLogger(logger),
    installerOptions: { clientOptions: { ...workspace.clientOptions(), retryConfig: RECONNECT_RETRIES } },
  });
}

export async function checkAppToken(appToken: string, workspace: Workspace): Promise<void> {
  await new WebClient(appToken, workspace.clientOptions()).apps.connections.open().catch((error: unknown) => {
    const remedy = 'Make an app-level token (xapp-…) with connections:write under "Basic Information".';
    throw tokenError(error, 'SLACK_APP_TOKEN', remedy);
  });
}
