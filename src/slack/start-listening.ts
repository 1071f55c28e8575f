import { setTimeout as sleep } from 'node:timers/promises';
import { App, type BlockAction, type ReceiverEvent, SocketModeReceiver } from '@slack/bolt';
import { GRACE_MS } from '../jobs/grace.ts';
import { type Actor, ASKROWS, actAs } from '../store/actor.ts';
import { UserError } from '../user-error.ts';
import { boltLogger } from './bolt-logger.ts';
import { publishHome } from './home/publish-home.ts';
import { REVIEW_ACTION } from './home/review-section.ts';
import { SCHEDULE_ACTION } from './home/schedules-section.ts';
import { adminCommand } from './listeners/admin-command.ts';
import { askCommand } from './listeners/ask-command.ts';
import { decideClick } from './listeners/decide-click.ts';
import { repeatClick, repeatSubmission } from './listeners/repeat-click.ts';
import { reviewClick } from './listeners/review-click.ts';
import { saveEvent } from './listeners/save-event.ts';
import { scheduleClick } from './listeners/schedule-click.ts';
import { stopClick } from './listeners/stop-click.ts';
import { voteClick } from './listeners/vote-click.ts';
import { DECIDE_ACTION, REPEAT_ACTION, STOP_ACTION } from './messages/question-buttons.ts';
import { REPEAT_FORM } from './messages/repeat-form.ts';
import { VOTE_ACTION } from './messages/vote-buttons.ts';
import { openReceiver, type Transport } from './receiver.ts';
import { CORRECTION_FORM, submitCorrection } from './review/correction-form.ts';
import { EDIT_FORM, submitEdit } from './review/edit-form.ts';
import { RELATED_FORM, submitRelated } from './review/related-form.ts';
import { replyToForm } from './review/reply-to-form.ts';
import { loggable } from './slack-errors.ts';
import type { ListenerParts } from './slack-parts.ts';

/** Resolves once Slack can reach this process. `stop` takes nothing new, and lets what is in hand finish. */
export async function startListening(
  parts: ListenerParts,
  transport: Transport,
): Promise<{ isConnected(): boolean; stop(): Promise<void> }> {
  const { workspace, logger } = parts;
  const inHand = new Set<Promise<void>>();

  // Bolt acks an event before any listener runs, so a listener would be too late to save it.
  class SavingApp extends App {
    override processEvent(event: ReceiverEvent): Promise<void> {
      const start = performance.now();
      const ack: ReceiverEvent['ack'] = (reply) => event.ack(reply).then(() => parts.onAck(performance.now() - start));
      const handling = actAs(actorOf(event.body), async () => {
        await saveEvent(parts, event.body?.event);
        await super.processEvent({ ...event, ack });
      });
      inHand.add(handling);
      return handling.finally(() => inHand.delete(handling));
    }
  }

  const receiver = await openReceiver(transport, workspace, logger);
  const app = new SavingApp({
    receiver,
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
  app.action<BlockAction>(DECIDE_ACTION, (args) => decideClick(parts, args));
  app.action<BlockAction>(STOP_ACTION, (args) => stopClick(parts, args));
  app.action<BlockAction>(REPEAT_ACTION, (args) => repeatClick(parts, args));
  app.view(REPEAT_FORM, (args) => repeatSubmission(parts, args));
  app.action<BlockAction>(SCHEDULE_ACTION, (args) => scheduleClick(parts, args));
  app.action<BlockAction>(REVIEW_ACTION, (args) => reviewClick(parts, args));
  app.view(CORRECTION_FORM, (args) => replyToForm(parts, args, submitCorrection));
  app.view(EDIT_FORM, (args) => replyToForm(parts, args, submitEdit));
  app.view(RELATED_FORM, (args) => replyToForm(parts, args, submitRelated));
  app.event('app_home_opened', async ({ event }) => {
    if (event.tab === 'home') await publishHome(parts, event.user);
  });
  app.error(async (error) => logger.error({ error: loggable(error) }, 'A Slack listener failed'));

  await app.start().catch((error: NodeJS.ErrnoException) => {
    if (!('port' in transport) || error.syscall !== 'listen') throw error;
    throw new UserError(`Cannot listen on port ${transport.port} (${error.code}). Set PORT to a free one.`);
  });

  return {
    isConnected: () => !(receiver instanceof SocketModeReceiver) || receiver.client.websocket?.isActive() === true,
    async stop() {
      const drained = app.stop().then(() => Promise.allSettled(inHand));
      await Promise.race([drained, sleep(GRACE_MS, undefined, { ref: false })]);
    },
  };
}

/** Commands name their sender in one way, and clicks and forms in another. */
function actorOf(body: ReceiverEvent['body']): Actor {
  return { who: body?.user_id ?? body?.user?.id ?? ASKROWS.who, channelId: body?.channel_id ?? body?.channel?.id };
}
