import { setTimeout as sleep } from 'node:timers/promises';
import { App, type BlockAction, type ReceiverEvent } from '@slack/bolt';
import type { JobQueue } from '../jobs/job-queue.ts';
import { UserError } from '../user-error.ts';
import { boltLogger } from './bolt-logger.ts';
import { adminCommand } from './listeners/admin-command.ts';
import { askCommand } from './listeners/ask-command.ts';
import { confirmClick } from './listeners/confirm-click.ts';
import { saveEvent } from './listeners/save-event.ts';
import { voteClick } from './listeners/vote-click.ts';
import { CONFIRM_ACTION } from './messages/confirm-buttons.ts';
import { VOTE_ACTION } from './messages/vote-buttons.ts';
import { openReceiver, type Transport } from './receiver.ts';
import { loggable } from './slack-errors.ts';
import type { SlackParts } from './slack-parts.ts';

// Docker kills a container 10 s after asking it to stop.
const GRACE_MS = 7000;

/** Resolves once Slack can reach this process. `stop` takes nothing new, and lets what is in hand finish. */
export async function startListening(
  parts: SlackParts & { queue: JobQueue },
  transport: Transport,
): Promise<{ stop(): Promise<void> }> {
  const { workspace, logger } = parts;
  const inHand = new Set<Promise<void>>();

  // Bolt acks an event before any listener runs, so a listener would be too late to save it.
  class SavingApp extends App {
    override processEvent(event: ReceiverEvent): Promise<void> {
      const handling = saveEvent(parts, event.body?.event).then(() => super.processEvent(event));
      inHand.add(handling);
      return handling.finally(() => inHand.delete(handling));
    }
  }

  const app = new SavingApp({
    receiver: await openReceiver(transport, workspace, logger),
    token: workspace.botToken,
    botId: workspace.botId,
    botUserId: workspace.botUserId,
    clientOptions: workspace.clientOptions(),
    logger: boltLogger(logger),
    convoStore: false,
  });
  app.command('/ask', (args) => askCommand(parts, args));
  app.command('/ask-admin', (args) => adminCommand(parts, args));
  app.action<BlockAction>(VOTE_ACTION, (args) => voteClick(parts, args));
  app.action<BlockAction>(CONFIRM_ACTION, (args) => confirmClick(parts, args));
  app.error(async (error) => logger.error({ error: loggable(error) }, 'A Slack listener failed'));

  await app.start().catch((error: NodeJS.ErrnoException) => {
    if (!('port' in transport) || error.syscall !== 'listen') throw error;
    throw new UserError(`Cannot listen on port ${transport.port} (${error.code}). Set PORT to a free one.`);
  });

  return {
    async stop() {
      const drained = app.stop().then(() => Promise.allSettled(inHand));
      await Promise.race([drained, sleep(GRACE_MS, undefined, { ref: false })]);
    },
  };
}
