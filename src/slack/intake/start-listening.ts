import { App, type BlockAction, type ReceiverEvent, SocketModeReceiver } from '@slack/bolt';
import { asMember } from '../../app/access.ts';
import { endsWithin } from '../../core/async.ts';
import { commandNames } from '../../core/command-names.ts';
import { UserError } from '../../core/errors.ts';
import { type Actor, ASKROWS, actAs } from '../../store/audit.ts';
import { isStoreAway } from '../../store/backends/store-away.ts';
import { GRACE_MS } from '../../worker/background.ts';
import { adminCommand } from '../admin/command.ts';
import { queuedNotices } from '../delivery/tell-asker.ts';
import { publishHome, SCHEDULE_ACTION } from '../home/home.ts';
import { DRAFT_ACTION } from '../home/inbox-section.ts';
import { REVIEW_ACTION } from '../home/review-section.ts';
import { askCommand, saveEvent } from '../listeners/ask.ts';
import type { Click } from '../listeners/click.ts';
import { decideClick, stopClick, suggestionClick } from '../listeners/decide-click.ts';
import { repeatClick, repeatSubmission, scheduleClick, setUpClick } from '../listeners/schedule-click.ts';
import { shareClick } from '../listeners/share-click.ts';
import { voteClick } from '../listeners/vote-click.ts';
import {
  DECIDE_ACTION,
  EVIDENCE_ACTION,
  EVIDENCE_FILE_ACTION,
  REPEAT_ACTION,
  SET_UP_ACTION,
  SHARE_ACTION,
  STOP_ACTION,
  SUGGESTION_ACTION,
  VOTE_ACTION,
} from '../messages/buttons.ts';
import { unknownCommand } from '../messages/notices.ts';
import { REPEAT_FORM } from '../messages/schedules.ts';
import { CORRECTION_FORM, RELATED_FORM, submitCorrection, submitRelated } from '../review/correction-form.ts';
import { draftClick } from '../review/draft-click.ts';
import { EVIDENCE_FORM, evidenceClick, evidenceFileClick, submitEvidence } from '../review/evidence-form.ts';
import { EDIT_FORM, reviewClick, submitEdit } from '../review/example-review.ts';
import { replyToForm } from '../review/forms.ts';
import { loggable } from '../slack-errors.ts';
import type { ListenerParts } from '../slack-parts.ts';
import { boltLogger } from '../workspace.ts';
import { createChannelMessages, isChannelMessage } from './channel-messages.ts';
import { type Ack, createIntake, type Receipt } from './intake.ts';
import { openReceiver, type Transport } from './receiver.ts';

const PAGED_FORMS = new Map([
  [CORRECTION_FORM, submitCorrection],
  [EDIT_FORM, submitEdit],
  [EVIDENCE_FORM, submitEvidence],
  [RELATED_FORM, submitRelated],
]);

/** Resolves once Slack can reach this process. `stop` takes nothing new, and lets what is in hand finish. */
export async function startListening(parts: ListenerParts, transport: Transport, inboxFolder: string) {
  const { workspace, logger } = parts;
  const inHand = new Set<Promise<void>>();
  const notices = queuedNotices(parts);

  const intake = createIntake(inboxFolder, (...request) => app.handle(...request), logger);
  const channelMessages = createChannelMessages(parts, notices.watch);

  class SavingApp extends App {
    override processEvent(event: ReceiverEvent): Promise<void> {
      const handling = this.receive(event);
      inHand.add(handling);
      return handling.finally(() => inHand.delete(handling));
    }

    receive(event: ReceiverEvent): Promise<void> {
      if (isChannelMessage(event.body?.event)) return channelMessages.receive(event.body.event, () => event.ack());
      const start = performance.now();
      const ack: Ack = (reply) => event.ack(reply).then(() => parts.onAck(performance.now() - start));
      // A paged form bypasses the inbox. Its ack is its next page, and it stays open with all that was typed until then.
      const isPaged = event.body?.type === 'view_submission' && PAGED_FORMS.has(event.body.view?.callback_id);
      return isPaged
        ? this.handle(event.body, ack, { receivedAt: Date.now(), isDelayed: false })
        : intake.receive(event.body, ack);
    }

    handle(body: ReceiverEvent['body'], ack: Ack, receipt: Receipt): Promise<void> {
      return actAs(actorOf(body), async () => {
        // Bolt acks an event before any listener runs, so a listener would be too late to save it.
        await saveEvent(parts, body?.event, receipt.receivedAt);
        await super.processEvent({ body, ack, customProperties: { receipt } });
      }).finally(notices.watch);
    }
  }

  const receiver = await openReceiver(transport, workspace, logger);
  const app: SavingApp = new SavingApp({
    receiver,
    token: workspace.botToken,
    botId: workspace.botId,
    botUserId: workspace.botUserId,
    clientOptions: workspace.clientOptions(),
    logger: boltLogger(logger),
    convoStore: false,
  });
  const onClick = (action: string | RegExp, listener: (parts: ListenerParts, click: Click) => Promise<void>) =>
    app.action<BlockAction>(action, (args) => {
      const value = ('value' in args.action && args.action.value) || '';
      return listener(parts, { ...args, ...args.context.receipt, member: asMember(args.body.user.id), value });
    });
  app.command(commandNames.ask, (args) => askCommand(parts, args, args.context.receipt));
  app.command(commandNames.admin, (args) => adminCommand(parts, args));
  // Slack sends only this app's commands, so any other name was changed in the app and not in the settings.
  app.command(/./, async ({ command: { command }, ack }) => {
    if (!Object.values(commandNames).includes(command)) await ack(unknownCommand(command));
  });
  onClick(VOTE_ACTION, voteClick);
  onClick(DECIDE_ACTION, decideClick);
  onClick(STOP_ACTION, stopClick);
  onClick(SUGGESTION_ACTION, suggestionClick);
  onClick(REPEAT_ACTION, repeatClick);
  onClick(SET_UP_ACTION, setUpClick);
  onClick(SHARE_ACTION, shareClick);
  onClick(EVIDENCE_ACTION, evidenceClick);
  onClick(EVIDENCE_FILE_ACTION, evidenceFileClick);
  onClick(SCHEDULE_ACTION, scheduleClick);
  onClick(REVIEW_ACTION, reviewClick);
  onClick(DRAFT_ACTION, draftClick);
  app.view(REPEAT_FORM, (args) => repeatSubmission(parts, args));
  for (const [form, submit] of PAGED_FORMS) app.view(form, (args) => replyToForm(parts, args, submit));
  app.event('app_home_opened', async ({ event }) => {
    if (event.tab === 'home') await publishHome(parts, event.user);
  });
  app.error(async (error) => {
    // Bolt wraps an error that has no code.
    const thrown = error.original ?? error;
    if (isStoreAway(thrown)) throw thrown;
    logger.error({ error: loggable(error) }, 'A Slack listener failed');
  });

  await intake.resume();
  await app.start().catch((error: NodeJS.ErrnoException) => {
    if (!('port' in transport) || error.syscall !== 'listen') throw error;
    throw new UserError(`Cannot listen on port ${transport.port} (${error.code}). Set PORT to a free one.`);
  });
  // The listener before this one may have stopped while it still owed a notice.
  notices.watch();

  return {
    isConnected: () => !(receiver instanceof SocketModeReceiver) || receiver.client.websocket?.isActive() === true,
    async stop() {
      const drained = app
        .stop()
        .then(() => Promise.allSettled(inHand))
        .then(() => Promise.all([intake.stop(), channelMessages.stop()]))
        .then(() => notices.stop());
      await endsWithin(drained, GRACE_MS);
    },
  };
}

/** Commands name their sender in one way, and clicks and forms in another. */
function actorOf(body: ReceiverEvent['body']): Actor {
  return { who: body?.user_id ?? body?.user?.id ?? ASKROWS.who, channelId: body?.channel_id ?? body?.channel?.id };
}
